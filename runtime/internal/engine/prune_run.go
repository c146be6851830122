package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/owned"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/plan"
)

// maxPathsInStep keeps the script of one removal small.
const maxPathsInStep = 500

// pruneRun is one node's removals as they run. Each step is committed as it ends, so that none runs twice.
type pruneRun struct {
	node       *pruneNode
	round      *round
	done, left int
	lastLines  []string
	// missed holds the notified steps that were given up.
	missed map[removalReaction]bool
}

// removalReaction is a step that removals on one machine notify.
type removalReaction struct {
	holding *owned.Holding
	key     string
}

// removalStep is one step of a run, and the things that it takes a step further.
type removalStep struct {
	step     *steps.Step
	verdicts []*owned.Verdict
	// paths has one for each verdict, if they are a file step's. reaction is the key of a notified step.
	paths    []*steps.Path
	reaction string
	// follows has the keys of the steps before that one in its notify list.
	follows []string
}

func (p *pruneRun) removeAll(ctx context.Context, verdicts []*owned.Verdict) error {
	r, s := p.round, p.round.session
	list, err := p.node.removalSteps(ctx, r, verdicts)
	if err != nil || len(list) == 0 {
		return err
	}
	if task := p.node.task; task != nil {
		for _, watcher := range r.watchersOf(task) {
			s.records.AddCause(watcher, task.Address)
		}
	}
	p.left = len(list)
	p.missed = map[removalReaction]bool{}
	for _, one := range list {
		if err := s.records.Commit(ctx); err != nil {
			return fmt.Errorf("not started: %w", err)
		}
		if err := p.run(ctx, one); err != nil {
			return err
		}
	}
	_ = s.records.Commit(ctx) // if this fails, nothing more starts
	return nil
}

func (p *pruneRun) run(ctx context.Context, one removalStep) error {
	n, s, book := p.node, p.round.session, p.round.ownership.book
	h := one.verdicts[0].Holding
	p.left--
	var err error
	isMissed := true
	switch {
	case one.step == nil:
		s.warn(n.At(), h.Reactions[one.reaction].Heading+" is notified by what was removed, and the script no longer has it", "if it is still needed, run it by hand")
	case slices.ContainsFunc(one.follows, func(key string) bool { return p.missed[removalReaction{h, key}] }):
		s.warn(n.At(), h.Reactions[one.reaction].Heading+" is not run, since a step before it in its notify list did not succeed", "if it is still needed, run it by hand")
	default:
		task := taskrun.Task{Address: n.Address, Action: plan.Prune, Steps: []*steps.Step{one.step}, Before: p.done, After: p.left, Holder: n.holder()}
		n.wrote = max(n.wrote, one.step.Rank())
		var result taskrun.Result
		result, err = p.round.runSteps(ctx, task)
		p.lastLines = result.LastLines
		isMissed = err != nil
	}
	p.done++
	switch {
	case err != nil && one.reaction != "" && ctx.Err() == nil && n.declaredReaction(s, one.reaction) == nil:
		// What it acted on has most likely left the script with it.
		s.warn(n.At(), "after a removal, "+diag.Diagnostics(err)[0].Summary, "it is not tried again, since the script no longer has that step")
	case err != nil:
		return err
	}
	if one.reaction != "" {
		p.missed[removalReaction{h, one.reaction}] = isMissed
		book.Reacted(h, one.reaction)
		return nil
	}
	for i, path := range one.paths {
		if path.Stays != "" {
			s.warn(n.At(), shownKey(s, one.verdicts[i])+" stays: "+path.Stays, "")
		}
	}
	book.Advance(h, one.verdicts...)
	return nil
}

// removalSteps returns the steps that remove things in their order. A notified step follows the last of those
// that notify it, and comes sooner as well if it is listed before a step that does.
func (n *pruneNode) removalSteps(ctx context.Context, r *round, verdicts []*owned.Verdict) ([]removalStep, error) {
	s := r.session
	last := map[removalReaction]*owned.Verdict{}
	for _, v := range verdicts {
		for _, key := range v.Reactions() {
			last[removalReaction{v.Holding, key}] = v
		}
	}
	var list []removalStep
	routes := map[*owned.Holding]*connect.Endpoint{}
	for _, v := range verdicts {
		h := v.Holding
		if routes[h] == nil {
			routes[h] = n.routeTo(r, h)
		}
		route := routes[h]
		if route == nil {
			return nil, h.Err
		}
		undo, err := v.Undo(s.lives, s.script())
		if err != nil {
			return nil, err
		}
		for _, st := range undo {
			if !st.Kind.Local {
				st.Endpoint = route
			}
			list = append(list, removalStep{step: st, verdicts: []*owned.Verdict{v}})
		}
		if len(undo) == 0 && !v.Thing.Undone {
			list = withPath(list, v, route)
		}
		keys := v.Reactions()
		for len(keys) > 0 && last[removalReaction{h, keys[len(keys)-1]}] != v {
			keys = keys[:len(keys)-1]
		}
		for i, key := range keys {
			list = append(list, removalStep{step: n.reactionStep(ctx, r, h, key), verdicts: []*owned.Verdict{v}, reaction: key, follows: keys[:i]})
		}
	}
	return list, nil
}

// withPath adds the removal of a path to the last of list, if that can take it, or else as a step of its own.
func withPath(list []removalStep, v *owned.Verdict, route *connect.Endpoint) []removalStep {
	canJoin := func(one removalStep) bool {
		return len(one.paths) > 0 && len(one.paths) < maxPathsInStep && one.verdicts[0].Holding == v.Holding && one.verdicts[0].Thing.Sudo == v.Thing.Sudo
	}
	if len(list) == 0 || !canJoin(list[len(list)-1]) {
		list = append(list, removalStep{})
	}
	one := &list[len(list)-1]
	one.verdicts = append(one.verdicts, v)
	one.paths = append(one.paths, &steps.Path{Key: v.Key, Namesakes: v.Namesakes})
	one.step = steps.ForRemoval(one.paths, v.Thing.Sudo, route)
	return list
}

// declaredReaction returns the step with that key that the task still notifies, or nil.
func (n *pruneNode) declaredReaction(s *session, key string) *steps.Step {
	if n.task == nil || n.task.planned == nil {
		return nil
	}
	for _, st := range n.task.planned.notified {
		if st.Known() && st.Key(s.secrets) == key {
			return st
		}
	}
	return nil
}

// reactionStep returns a step that a removal notifies, or nil if neither the script nor state can give it.
func (n *pruneNode) reactionStep(ctx context.Context, r *round, h *owned.Holding, key string) *steps.Step {
	s := r.session
	if st := n.declaredReaction(s, key); st != nil {
		return st
	}
	rec := h.Reactions[key].Step
	if rec == nil {
		return nil
	}
	st, err := s.lives.NotifiedStep(rec, s.script(), r.ownership.book.StepsOn(h))
	if err != nil || st == nil || s.machineIsGone(st.Endpoint) && !h.Reactions[key].IsHere {
		return nil
	}
	if h.Reactions[key].IsHere {
		st.Endpoint = n.routeTo(r, h)
	} else if st.Operation == nil {
		s.keeping.RLock()
		defer s.keeping.RUnlock()
		r.follow(ctx, st.Endpoint)
	}
	return st
}

// reactionChanges describes the steps that the node's removals notify.
func (n *pruneNode) reactionChanges(ctx context.Context, r *round) []plan.StepChange {
	var changes []plan.StepChange
	var listed []string
	for _, v := range n.goes {
		for _, key := range v.Reactions() {
			if slices.Contains(listed, key) {
				continue
			}
			listed = append(listed, key)
			change := lostChange(taskrun.Reaction{Heading: r.session.secrets.Masker.Text(v.Holding.Reactions[key].Heading)})
			if st := n.reactionStep(ctx, r, v.Holding, key); st != nil {
				change = r.session.describer.Change(st)
				if st.Standard != "" {
					change.Options = nil
				}
			}
			change.Role, change.Owed = plan.Notified, v.Thing.Undone
			changes = append(changes, change)
		}
	}
	return changes
}
