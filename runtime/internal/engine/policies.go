package engine

import (
	"context"
	"slices"

	"github.com/starprov/starprov/internal/quiet"
	"github.com/starprov/starprov/runtime/internal/rules"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// judgePlan has the policies judge each change of a round's plan.
func judgePlan(ctx context.Context, r *round, p *plan.Plan) error {
	s := r.session
	if s.judge == nil {
		return nil
	}
	owners := map[*plan.Change]node{}
	for _, n := range r.nodes {
		if n != nil && n.state().change != nil {
			owners[n.state().change] = n
		}
	}
	subjects := make([]rules.Subject, len(p.Changes))
	for i, change := range p.Changes {
		subjects[i] = subjectOf(s, owners[change], change)
	}
	warnings, err := s.judge.Judge(ctx, subjects...)
	for _, warning := range warnings {
		if !s.hasActed {
			s.report.Warn(warning)
		}
	}
	return err
}

// subjectOf returns a planned change as policies judge it. n is nil for a move and for a dropped task.
func subjectOf(s *session, n node, change *plan.Change) rules.Subject {
	subject := rules.Subject{Change: change, CanWait: change.Action == plan.Deferred}
	switch n := n.(type) {
	case *resourceNode:
		d := n.planned
		subject.Steps = n.ending.destroySteps()
		subject.CanWait = subject.CanWait || n.postponed || !d.arguments.IsKnown() || !trigger.AllKnown(d.triggers)
		if s.mode == simulating && !n.Spec.Data {
			change.After = trigger.AddTo(n.view.Attributes, d.triggers) // with the mocks
		}
	case *taskNode:
		subject.Steps, subject.CanWait = n.planned.stepsToJudge(), true
	case *ending:
		subject.Steps = n.destroySteps()
	}
	return subject
}

// destroySteps returns the steps that the ending runs. e may be nil.
func (e *ending) destroySteps() (all []*steps.Step) {
	if e == nil || e.will(plan.Deferred) {
		return nil
	}
	for _, task := range e.tasks {
		all = append(all, task.Steps...)
	}
	return all
}

func (d *taskDecision) stepsToJudge() []*steps.Step {
	if d.action == plan.Update {
		return d.destroySteps
	}
	all := slices.Concat(d.allSteps(), d.destroySteps)
	for _, reaction := range d.owed {
		if reaction.Step != nil {
			all = append(all, reaction.Step)
		}
	}
	return all
}

// judgeAgain has the policies judge a resource's change with the values that apply has found.
func (n *resourceNode) judgeAgain(ctx context.Context, s *session, d *resourceDecision) error {
	if s.judge == nil {
		return nil
	}
	change := *n.change
	change.Uncertain = false
	if d.action == plan.Update {
		change.Action, change.Attributes = d.action, n.describe(s, d).Attributes
	}
	change.After = d.arguments
	if !n.Spec.Data {
		change.After = trigger.AddTo(d.proposal.Attributes, d.triggers)
	}
	canWait := !d.arguments.IsKnown() || !trigger.AllKnown(d.triggers)
	_, err := s.judge.Judge(quiet.With(ctx), rules.Subject{Change: &change, Steps: n.ending.destroySteps(), CanWait: canWait})
	return err
}

// judgeAgain does the same for a task.
func (n *taskNode) judgeAgain(ctx context.Context, s *session, d *taskDecision) error {
	if s.judge == nil {
		return nil
	}
	change := *n.change
	change.Action, change.After = d.action, trigger.AddTo(value.Map(), d.triggers)
	_, err := s.judge.Judge(quiet.With(ctx), rules.Subject{Change: &change, Steps: d.stepsToJudge()})
	return err
}
