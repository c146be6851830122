package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
)

// maxExpansions bounds how deep late modules may declare late modules.
const maxExpansions = 100

// Check plans with no state and no configured provider, to find errors.
func Check(ctx context.Context, prog *program.Program, options Options) error {
	s, err := newSession(prog, &state.Snapshot{}, options)
	if err != nil {
		return err
	}
	s.offline = true
	_, err = s.planRound(ctx)
	return s.finish(ctx, err)
}

// MakePlan plans, and changes nothing.
func MakePlan(ctx context.Context, prog *program.Program, store state.Store, options Options) (*plan.Plan, error) {
	s, err := openSession(ctx, prog, store, options)
	if err != nil {
		return nil, err
	}
	_, p, err := s.plan(ctx)
	return p, s.finish(ctx, err)
}

func (s *session) plan(ctx context.Context) (*round, *plan.Plan, error) {
	warnings := s.report.gatherWarnings()
	r, err := s.planRound(ctx)
	if err != nil {
		return nil, nil, err
	}
	p := r.describePlan()
	p.Warnings = warnings()
	return r, p, nil
}

// planRound plans a round. Whenever that finds the inputs of late modules, it expands them and starts over.
func (s *session) planRound(ctx context.Context) (*round, error) {
	for range maxExpansions {
		r, err := s.newRound(ctx)
		if err != nil {
			return nil, err
		}
		if s.options.Destroy {
			r.observeLateModules(ctx)
		} else {
			err = errors.Join(r.walk(ctx, false), r.checkClaims())
		}
		if expanded, expandErr := r.expandReady(ctx); expandErr != nil && !s.options.Destroy {
			return nil, errors.Join(err, expandErr)
		} else if expanded && ctx.Err() == nil {
			continue
		}
		if err = errors.Join(err, r.planRemovals(ctx), ctx.Err()); err != nil {
			return nil, err
		}
		r.orderRemovals()
		return r, r.orderRollouts()
	}
	return nil, problem.New(diag.Pos{}, "late modules are nested more than %d deep", maxExpansions)
}

func (s *session) newRound(ctx context.Context) (*round, error) {
	all := allDeclarations(s.program, s.expansions)
	g, err := buildGraph(all, s.expansions, s.stepKinds)
	if err != nil {
		return nil, err
	}
	r := &round{session: s, graph: g}
	r.observed = r.newObserver()
	if err := r.applyMoves(all.Moves); err != nil {
		return nil, err
	}
	if err = r.checkPatterns(); !s.acted {
		err = errors.Join(err, r.recoverUnanswered(ctx))
	}
	if err != nil {
		return nil, err
	}
	if r.selectNodes(); s.options.Destroy {
		for _, n := range r.nodes {
			if n != nil {
				n.base().leftOut = true
			}
		}
	}
	return r, nil
}

// observeLateModules finds the inputs of late modules in state.
func (r *round) observeLateModules(ctx context.Context) {
	for _, n := range r.late {
		inputs, err := r.observed.value(ctx, n.Inputs)
		n.inputs, n.ready = inputs, err == nil && inputs.IsKnown()
	}
}

func (r *round) expandReady(ctx context.Context) (expanded bool, err error) {
	for _, n := range r.late {
		if n.ready {
			failure := r.expand(ctx, n)
			expanded, err = expanded || failure == nil, errors.Join(err, failure)
		}
	}
	return expanded, err
}

// describePlan puts the decisions in order, and masks them now that every secret is known.
func (r *round) describePlan() *plan.Plan {
	p := &plan.Plan{FollowUp: r.acted}
	var deletions []*plan.Change
	for _, v := range r.Order(nil) {
		switch n := r.nodes[v].(type) {
		case *resourceNode:
			p.Changes = append(r.appendChange(p.Changes, n), r.forgottenTasks(n)...)
		case *taskNode, *moduleNode:
			p.Changes = r.appendChange(p.Changes, n)
		case *removal:
			if n.change != nil {
				deletions = r.appendChange(deletions, n)
			}
		}
	}
	p.Changes = append(p.Changes, deletions...)
	for _, n := range r.outputs {
		if n.planned != nil {
			p.Outputs = append(p.Outputs, *n.planned)
		}
	}
	for _, output := range r.staleOutputs() {
		p.Outputs = append(p.Outputs, plan.AttributeChange{Path: output.Key, Before: output.Value})
	}
	r.maskAttributes(p.Outputs)
	for _, waves := range r.groups {
		if slices.ContainsFunc(slices.Concat(waves...), func(n *taskNode) bool { return n.change != nil }) {
			p.Groups = append(p.Groups, describeGroup(waves))
		}
	}
	plan.Bind(p, r.bind(p))
	return p
}

func (r *round) appendChange(changes []*plan.Change, n node) []*plan.Change {
	own := n.base()
	change := own.change
	if from := r.movedFrom[own.address]; from != "" && change == nil && !isRemoval(n) {
		change = &plan.Change{Address: own.address.String(), Action: plan.Rename, Reason: "it moved from " + from.String(), Pos: own.pos}
	} else if change == nil {
		return changes
	}
	change.MovedFrom = r.movedFrom[own.address].String()
	change.Reason, change.ImportID = r.vault.Masker.Text(change.Reason), r.vault.Masker.Text(change.ImportID)
	r.maskAttributes(change.Attributes)
	switch n := n.(type) {
	case *taskNode:
		if d := n.planned; own.change != nil {
			var before []record.Step
			if d.record != nil && change.Action != plan.Update {
				before = d.record.Steps
			}
			if change.Steps = r.describer.Changes(slices.Concat(d.steps, d.destroySteps), before); change.Action == plan.Update {
				change.Steps = change.Steps[len(d.steps):]
			}
		}
	case *resourceNode:
		change.Steps = r.destroyStepChanges(n.removal)
	case *removal:
		change.Steps = r.destroyStepChanges(n)
	}
	return append(changes, change)
}

func (r *round) destroyStepChanges(rm *removal) []plan.StepChange {
	if rm == nil || rm.postponed {
		return nil
	}
	var changes []plan.StepChange
	for _, task := range rm.tasks {
		for _, st := range task.steps {
			changes = append(changes, r.describer.Change(st))
		}
	}
	return changes
}

func (r *round) forgottenTasks(n *resourceNode) []*plan.Change {
	if n.planned == nil || n.planned.life == nil || n.removal != nil {
		return nil
	}
	var changes []*plan.Change
	for _, name := range r.undeclaredTasks(n, n.planned.life) {
		change := &plan.Change{Address: n.address.Task(name).String(), Action: plan.Delete, Reason: "the script no longer declares it; it is forgotten, and nothing runs"}
		if len(n.planned.life.Tasks[name].Destroy) > 0 {
			change.Reason += ", not even its destroy steps"
		}
		changes = append(changes, change)
	}
	return changes
}

func (s *session) maskAttributes(changes []plan.AttributeChange) {
	for i, change := range changes {
		changes[i].Before, changes[i].After = s.vault.Shown(change.Before), s.vault.Shown(change.After)
	}
}
