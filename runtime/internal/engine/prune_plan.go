package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/owned"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
)

// pruneNode removes what one task has made, and nothing declares any more. It has that task's address.
type pruneNode struct {
	graph.Place
	nodeState
	// task is nil if the script no longer declares it.
	task     *taskNode
	module   address.Address
	holdings []*owned.Holding
	// ownRoutes has the connections of their machines.
	ownRoutes map[*owned.Holding]*connect.Endpoint
	// goes lists what is to be removed, or may be, and stays what is only forgotten.
	goes  []*owned.Verdict
	stays []staying
	// awaits lists what has to be done before it is known that all of goes does.
	awaits []node
	// releases says that the task no longer has prune, and so only ceases to own things.
	releases bool
}

type staying struct {
	*owned.Verdict
	reason string
}

// pruneWork stands in a ledger's key where a life does for other removals.
const pruneWork = "prune"

func (n *pruneNode) key() ledger.Key { return ledger.Key{Address: n.Address, Life: pruneWork} }

func approvalOf(v *owned.Verdict) string { return v.Holding.ID + " " + v.ID }

// planPruning decides what is removed in this round, or may be.
func planPruning(ctx context.Context, w *walk) {
	r := w.round
	if w.mode != planning || !usesPrune(r) {
		return
	}
	o := openOwnership(ctx, w)
	r.ownership = o
	p := &prunePlanner{round: r, ownership: o, endings: map[*record.Life]*ending{}}
	for _, e := range r.endings {
		p.endings[e.life] = e
	}
	var nodes []*pruneNode
	for _, h := range o.book.Holdings() {
		if !p.takesUp(ctx, h) {
			continue
		}
		if len(nodes) == 0 || nodes[len(nodes)-1].Address != h.Task {
			nodes = append(nodes, p.newNode(h))
		}
		last := nodes[len(nodes)-1]
		last.holdings = append(last.holdings, h)
	}
	for _, n := range nodes {
		p.decide(n)
		if len(n.goes) > 0 {
			n.findRoutes(ctx, r)
		}
		p.describe(ctx, n)
		if n.change != nil {
			o.prunes = append(o.prunes, n)
		}
	}
	if !r.isFollowUp {
		warnOfIdlePrune(r, nodes)
	}
}

// warnOfIdlePrune warns of each new task whose prune can own nothing.
func warnOfIdlePrune(r *round, holding []*pruneNode) {
	hasHolding := map[*taskNode]bool{}
	for _, n := range holding {
		hasHolding[n.task] = true
	}
	for _, resource := range r.resources {
		for _, n := range resource.tasks {
			isNew := n.mayRun() && n.planned.record == nil && len(n.planned.steps) > 0
			if isNew && n.Spec.Prune && len(r.ownership.sources[n]) == 0 && !hasHolding[n] {
				r.session.warn(n.At(), "prune has no effect on "+n.Address.String()+": only files and operations make things that a task can own",
					"to have what a command makes removed, run it in an operation that calls host.own")
			}
		}
	}
}

type prunePlanner struct {
	round     *round
	ownership *ownership
	endings   map[*record.Life]*ending
}

// takesUp reports whether the round may remove things of a holding. It freezes one that must count as it is recorded.
func (p *prunePlanner) takesUp(ctx context.Context, h *owned.Holding) bool {
	r, book := p.round, p.ownership.book
	task, _ := r.find(h.Task).(*taskNode)
	isChosen := p.isChosen(h, task)
	if !isChosen || p.ownership.unread[task] || !r.session.options.Destroy && hiderOf(r, h.Task, h.Module) != nil {
		book.Freeze(h)
	}
	if !isChosen {
		r.leavesOut = r.leavesOut || h.Owns()
		return false
	}
	if r.session.ledger.IsWithheld(ledger.Key{Address: h.Task, Life: pruneWork}) {
		return false
	}
	if owner, _, _ := h.Task.CutTask(); r.removed.Covering(owner) != nil {
		if e := p.endings[r.session.records.Current(owner)]; e != nil {
			e.holdings = append(e.holdings, h)
		}
		return false
	}
	if p.isDisplaced(ctx, h) {
		book.Freeze(h)
		return false
	}
	return !book.InDoubt(h) && !slices.ContainsFunc(h.Machine.Lives, func(id string) bool { return p.takesItsThings(id, h) })
}

// isDisplaced reports whether a holding's instance has left the script, and one with another identity has
// its address. Whether that is a new machine or a new name, a removal there could take what it declares.
func (p *prunePlanner) isDisplaced(ctx context.Context, h *owned.Holding) bool {
	r := p.round
	e := p.endings[r.session.records.Find(h.Machine.Life)]
	if e == nil || e.successor != nil || h.Machine.Identity == "" || r.session.options.Destroy {
		return false
	}
	isIt := func(t trigger.Trigger) bool { return t.Path == record.IdentityPath && t.Digest == h.Machine.Identity }
	for _, n := range r.resources {
		if n.Spec.Identity == nil {
			continue
		}
		declared := r.declaredAddress(ctx, n)
		if slices.ContainsFunc(declared, isIt) || !trigger.AllKnown(declared) || !evaluate.IsAt(h.Route, declared) {
			continue
		}
		note := "; " + n.Address.String() + " has its address now, so what its tasks made stays"
		if h.Owns() && e.change != nil && !strings.Contains(e.change.Reason, note) {
			e.change.Reason += note
		}
		return true
	}
	return false
}

// hiderOf returns the late module, not expanded, that may declare a task that was in module; or nil.
func hiderOf(r *round, task, module address.Address) *moduleNode {
	if r.find(task) != nil {
		return nil
	}
	return r.lateModuleAround(module)
}

func (p *prunePlanner) isChosen(h *owned.Holding, task *taskNode) bool {
	r, s := p.round, p.round.session
	resource, _, _ := h.Task.CutTask()
	l := s.records.Current(resource)
	switch {
	case task != nil && !s.options.Destroy:
		return task.isChosen()
	case hiderOf(r, h.Task, h.Module) != nil && !s.options.Destroy:
		return hiderOf(r, h.Task, h.Module).isChosen()
	case l != nil && (s.options.Destroy || r.declared(resource) == nil):
		return p.endings[l] != nil
	}
	return s.chooses(h.Task, h.Module)
}

// takesItsThings reports whether a life that a holding's machine rests on is sure to be deleted or replaced.
// Nothing is then removed from it.
func (p *prunePlanner) takesItsThings(id string, h *owned.Holding) bool {
	e := p.endings[p.round.session.records.Find(id)]
	switch {
	case e == nil:
		return false
	case e.isForgotten:
		return true
	case e.successor == nil:
		return isReal(e.life) && e.undecidedBy == nil
	case !e.successor.isSurelyNew():
		return false
	}
	const note = "; what its tasks made stays, and is owned no more"
	change := e.successor.change
	hasMoved := slices.ContainsFunc(change.Attributes, func(c plan.AttributeChange) bool { return isAddress(c.Path) })
	if graph.IsInstance(e.successor.Spec) && h.Owns() && (h.HostKey == "" || hasMoved) && !strings.Contains(change.Reason, note) {
		change.Reason += note
	}
	return true
}

func (p *prunePlanner) newNode(h *owned.Holding) *pruneNode {
	n := &pruneNode{Place: graph.Place{Address: h.Task, Vertex: dag.None}, module: h.Module}
	if task, isDeclared := p.round.find(h.Task).(*taskNode); isDeclared {
		n.Pos, n.releases = task.Pos, !task.Spec.Prune
		if !p.round.session.options.Destroy {
			n.task = task
		}
	}
	return n
}

// decide sorts the things that a task no longer declares.
func (p *prunePlanner) decide(n *pruneNode) {
	s := p.round.session
	if _, ended := s.ledger.Ended(n.key()); ended || n.releases || n.task != nil && n.task.heldBack {
		return
	}
	var leftOut []string
	for _, h := range n.holdings {
		if !h.Prunes {
			continue
		}
		p.ownership.judged[h] = true
		hasMoved := p.hasMoved(n, h)
		for _, v := range p.ownership.book.Judge(h) {
			if v.Presumed || p.round.isForeseen(v) || v.Heir != nil && v.Heir.Task.Address == h.Task {
				continue
			}
			if v.Heir != nil && v.Thing.Made != 0 && v.Heir.Step == nil && p.isCalledLater(v.Heir.Task) {
				v.Heir = nil // only the call says whether it still declares it
			}
			p.ownership.noticed[approvalOf(v)] = v.Heir == nil
			reason := whyItStays(v, hasMoved)
			switch {
			case v.Thing.Made == 0 && slices.ContainsFunc(v.Doubts, v.IsLikeItsStep):
			case reason != "":
				n.stays = append(n.stays, staying{v, reason})
			case p.leftOutDoubt(v) != "":
				leftOut = append(leftOut, p.leftOutDoubt(v).String())
			default:
				n.goes = append(n.goes, v)
			}
		}
	}
	if len(leftOut) > 0 {
		p.round.leavesOut = true
		slices.Sort(leftOut)
		s.warn(n.At(), fmt.Sprintf("what %s no longer declares is kept for now, since it may be declared by %s", n.Address, values.ListPaths(slices.Compact(leftOut))),
			"an apply that leaves that in removes it")
	}
}

// isCalledLater reports whether a task was in a late module that this apply is still to call.
func (p *prunePlanner) isCalledLater(task owned.Task) bool {
	late := hiderOf(p.round, task.Address, task.Module)
	return late != nil && late.isChosen() && !p.round.session.options.Destroy
}

func whyItStays(v *owned.Verdict, hasMoved bool) string {
	switch {
	case v.Heir != nil:
		return v.Heir.Task.Address.String() + " declares it"
	case v.Thing.Made == 0:
		return "it was there before"
	case v.Stale:
		return "to remove it would take an earlier value of a secret variable"
	case hasMoved && !v.Thing.Undone:
		return "its task now connects to another address, which may be the same machine"
	}
	return ""
}

// hasMoved reports whether a task has left a machine that is only an address, for one that is new to it.
func (p *prunePlanner) hasMoved(n *pruneNode, h *owned.Holding) bool {
	isNew := false
	for _, source := range p.ownership.sources[n.task] {
		if source.Anywhere || source.Machine.Same(h.Machine) {
			return false
		}
		isKnown := slices.ContainsFunc(n.holdings, func(other *owned.Holding) bool { return other.Machine.Same(source.Machine) })
		isNew = isNew || !isKnown && (h.Machine.Life == "" || !source.Step.Endpoint.Direct)
	}
	return isNew
}

// leftOutDoubt names what a flag leaves out, and may declare a verdict's thing; or returns "".
func (p *prunePlanner) leftOutDoubt(v *owned.Verdict) address.Address {
	options := p.round.session.options
	for _, source := range v.Doubts {
		task := p.ownership.taskOf[source]
		if !task.isChosen() && (!options.Destroy || matchesAny(options.Excludes, task.Address, task.module())) {
			return task.Address
		}
	}
	for _, late := range p.round.late {
		if !late.isChosen() && !options.Destroy {
			return late.Address
		}
	}
	return ""
}
