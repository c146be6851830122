package engine

import (
	"context"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/owned"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
)

// describe gives a node that has work its change. What only stays is told under the change that drops it.
func (p *prunePlanner) describe(ctx context.Context, n *pruneNode) {
	r := p.round
	change := &plan.Change{Address: n.Address.String(), Action: plan.Prune, Pos: n.Pos, Uncertain: true}
	for _, v := range n.goes {
		removal := p.describeRemoval(n, v)
		change.Uncertain = change.Uncertain && removal.Uncertain
		change.Removals = append(change.Removals, removal)
	}
	for _, v := range n.stays {
		change.Removals = append(change.Removals, plan.Removal{Key: shownKey(r.session, v.Verdict), Host: v.Holding.Route.Label(), Stays: true, Reason: v.reason})
	}
	dropping := p.droppingChange(n)
	switch {
	case n.releases && slices.ContainsFunc(n.holdings, (*owned.Holding).Owns):
		change.Action = plan.Forget
		change.Uncertain = false
		change.Reason = "it no longer has prune, so what it made stays, and is owned no more"
	case len(n.goes) > 0:
		change.Reason = "the script no longer declares what it made"
		if change.Uncertain {
			change.Reason = "the script may no longer declare what it made"
		}
		change.Steps = n.reactionChanges(ctx, r)
		if dropping != nil {
			dropping.Reason = strings.Replace(dropping.Reason, madeStays, "; what it owns is pruned, and nothing else runs", 1)
		}
	case slices.ContainsFunc(n.stays, func(v staying) bool { return v.Heir == nil && v.Thing.Made != 0 }):
		change.Action = plan.Forget
		change.Uncertain = false
		change.Reason = "what it made cannot be removed, and is owned no more"
	default:
		if dropping != nil {
			dropping.Removals = append(dropping.Removals, change.Removals...)
		}
		return
	}
	n.change = change
}

// droppingChange returns the plan's entry in which a task's steps leave the script, or nil.
func (p *prunePlanner) droppingChange(n *pruneNode) *plan.Change {
	if n.task != nil {
		return n.task.change
	}
	resource, name, _ := n.Address.CutTask()
	if e := p.endings[p.round.session.records.Current(resource)]; e != nil && e.change != nil {
		return e.change
	}
	if declared := p.round.declared(resource); declared != nil {
		if at := slices.IndexFunc(declared.dropped, func(t droppedTask) bool { return t.name == name }); at >= 0 {
			return declared.dropped[at].change
		}
	}
	return nil
}

func shownKey(s *session, v *owned.Verdict) string {
	key := v.Key.AsString()
	masked := s.secrets.Masker.Text(key)
	if v.Stale || v.Key.IsSecret() && masked == key {
		return "(secret)"
	}
	return masked
}

// describeRemoval also notes what the node must wait for.
func (p *prunePlanner) describeRemoval(n *pruneNode, v *owned.Verdict) plan.Removal {
	r, s := p.round, p.round.session
	removal := plan.Removal{Key: shownKey(s, v), Host: n.routeTo(r, v.Holding).Label()}
	undo, _ := v.Undo(s.lives, s.script()) // apply says why it cannot be read
	for _, st := range undo {
		change := s.describer.Change(st)
		change.OnDestroy = false
		if st.Standard != "" {
			change.Options = nil // they are the library's own business
		}
		removal.Steps = append(removal.Steps, change)
	}
	var unless []string
	for _, source := range v.Doubts {
		task := p.ownership.taskOf[source]
		unless = append(unless, task.Address.String())
		if task.change != nil || task.heldBack {
			n.await(task)
		}
	}
	for _, late := range r.late {
		if !s.options.Destroy {
			unless = append(unless, late.Address.String())
		}
	}
	switch kind, _, _ := strings.Cut(v.Key.AsString(), " "); {
	case v.Thing.Undone:
		removal.Reason = "it is removed, and what that notified is still owed"
	case len(unless) > 0:
		slices.Sort(unless)
		removal.Uncertain, removal.Reason = true, "unless it is still declared by "+values.ListPaths(slices.Compact(unless))
	case kind == "folder" && len(undo) == 0:
		removal.Reason = "unless it holds others' files"
	}
	for _, id := range v.Holding.Machine.Lives {
		if e := p.endings[s.records.Find(id)]; e != nil && e.successor != nil {
			removal.Uncertain, removal.Reason = true, "unless "+e.Address.String()+" is replaced"
		}
		if l := s.records.Find(id); l != nil && r.declared(l.Address) != nil && r.declared(l.Address).isChosen() {
			n.await(r.declared(l.Address))
		}
	}
	return removal
}

func (n *pruneNode) await(other node) {
	if !slices.Contains(n.awaits, other) {
		n.awaits = append(n.awaits, other)
	}
}

// markPruned tells a plan's reader which of a task's dropped steps have their things listed.
func (n *taskNode) markPruned(r *round, changes []plan.StepChange) {
	if r.ownership == nil || !n.Spec.Prune || n.planned.record == nil {
		return
	}
	declaring := r.ownership.book.StepsWithThings(n.Address)
	for i, change := range changes {
		changes[i].Pruned = change.Removed && slices.ContainsFunc(n.planned.record.Steps, func(old record.Step) bool {
			return declaring[old.Digest] && r.session.secrets.Masker.Text(old.Title) == change.Title
		})
	}
}
