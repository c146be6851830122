package engine

import (
	"cmp"
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/review"
	"github.com/starprov/starprov/runtime/internal/saved"
	"github.com/starprov/starprov/runtime/plan"
)

// describePlan puts a round's decisions in order, and masks them now that every secret is known.
func describePlan(ctx context.Context, r *round) *plan.Plan {
	s := r.session
	p := &plan.Plan{FollowUp: s.hasActed}
	var deletions []*plan.Change
	for _, v := range r.graph.Order(nil) {
		switch n := r.nodeAt(v).(type) {
		case *resourceNode:
			p.Changes = appendChange(p.Changes, s, n)
			for _, task := range n.dropped {
				p.Changes = append(p.Changes, task.change)
			}
		case *taskNode:
			p.Changes = appendChange(p.Changes, s, n)
			if n.change != nil {
				n.markPruned(r, n.change.Steps)
			}
		case *moduleNode:
			p.Changes = appendChange(p.Changes, s, n)
		case *pruneNode:
			deletions = append(deletions, n.change)
		case *ending:
			if n.change != nil {
				deletions = appendChange(deletions, s, n)
			}
		}
	}
	p.Changes = append(p.Changes, deletions...)
	for _, change := range p.Changes {
		change.Type = cmp.Or(change.Type, review.TypeAt(address.Address(change.Address)))
	}
	for _, n := range r.outputs {
		if n.planned != nil {
			p.Outputs = append(p.Outputs, *n.planned)
		}
	}
	for _, output := range staleOutputs(r) {
		p.Outputs = append(p.Outputs, plan.AttributeChange{Path: output.Key, Before: output.Value})
	}
	p.Outputs = review.Conceal(p.Outputs, s.secrets)
	hasChange := func(task *graph.Task) bool { return r.nodes[task.Vertex].state().change != nil }
	for _, waves := range r.graph.Groups {
		if slices.ContainsFunc(slices.Concat(waves...), hasChange) {
			p.Groups = append(p.Groups, graph.DescribeGroup(waves))
		}
	}
	plan.Bind(p, func() saved.Binding { return bindPlan(context.WithoutCancel(ctx), r, p) })
	return p
}

func appendChange(changes []*plan.Change, s *session, n node) []*plan.Change {
	change, from := n.state().change, s.movedFrom[n.At().Address]
	if change == nil && from == "" {
		return changes
	}
	if change == nil {
		change = &plan.Change{Address: n.At().Address.String(), Action: plan.Rename, Reason: "it moved from " + from.String(), Pos: n.At().Pos}
	}
	change.MovedFrom = from.String()
	change.Reason = s.secrets.Masker.Text(change.Reason)
	change.ImportID = s.secrets.Masker.Text(change.ImportID)
	change.Attributes = review.Conceal(change.Attributes, s.secrets)
	addWholeValues(s, n, change)
	switch n := n.(type) {
	case *taskNode:
		if n.change != nil {
			change.Steps = n.stepChanges(s)
			n.addForecasts(s, change)
		}
	case *resourceNode:
		change.Steps = n.ending.stepChanges(s)
	case *ending:
		change.Steps = n.stepChanges(s)
	}
	return append(changes, change)
}

func (n *taskNode) stepChanges(s *session) []plan.StepChange {
	d := n.planned
	if d.action == plan.Update {
		return s.describer.Changes(d.destroySteps, nil)
	}
	var lastRun []record.Step
	if d.record != nil {
		lastRun = d.record.Steps
	}
	if d.onlyOwed {
		return d.reactionChanges(s)
	}
	return append(s.describer.Changes(slices.Concat(d.steps, d.destroySteps), lastRun), d.reactionChanges(s)...)
}

// stepChanges describes the destroy steps that the ending runs. e may be nil.
func (e *ending) stepChanges(s *session) []plan.StepChange {
	if e == nil || e.will(plan.Deferred) {
		return nil
	}
	var changes []plan.StepChange
	for _, task := range e.tasks {
		for _, st := range task.Steps {
			if !e.skips[st] {
				changes = append(changes, s.describer.Change(st))
			}
		}
	}
	return changes
}
