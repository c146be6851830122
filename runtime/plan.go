package runtime

import (
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/state"
)

// maxExpansions bounds how deep late modules may declare late modules.
const maxExpansions = 100

// Check reports all the errors that can be found in a program with no state, credentials or hosts.
// Warnings go to options.Events.
func Check(ctx context.Context, program *Program, options Options) error {
	s, err := newSession(program, &state.Snapshot{}, options)
	if err != nil {
		return err
	}
	s.offline = true
	_, err = s.planRound(ctx)
	return s.finish(ctx, err)
}

// MakePlan says what [Apply] would do. It runs no command, contacts no host, takes no lock and
// writes nothing; it only reads local files and asks providers.
func MakePlan(ctx context.Context, program *Program, store state.Store, options Options) (*Plan, error) {
	s, err := openSession(ctx, program, store, options)
	if err != nil {
		return nil, err
	}
	_, plan, err := s.plan(ctx)
	return plan, s.finish(ctx, err)
}

func (s *session) plan(ctx context.Context) (*round, *Plan, error) {
	warnings := s.report.gatherWarnings()
	r, err := s.planRound(ctx)
	if err != nil {
		return nil, nil, err
	}
	plan := r.describePlan()
	plan.Warnings = warnings()
	return r, plan, nil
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
	return nil, diagnose(Pos{}, "late modules are nested more than %d deep", maxExpansions)
}

func (s *session) newRound(ctx context.Context) (*round, error) {
	all := allDeclarations(s.program, s.expansions)
	g, err := buildGraph(all, s.expansions)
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
func (r *round) describePlan() *Plan {
	plan := &Plan{FollowUp: r.acted}
	var deletions []*Change
	for _, v := range r.Order(nil) {
		switch n := r.nodes[v].(type) {
		case *resourceNode:
			plan.Changes = append(r.appendChange(plan.Changes, n), r.forgottenTasks(n)...)
		case *taskNode, *moduleNode:
			plan.Changes = r.appendChange(plan.Changes, n)
		case *removal:
			if n.change != nil {
				deletions = r.appendChange(deletions, n)
			}
		}
	}
	plan.Changes = append(plan.Changes, deletions...)
	for _, n := range r.outputs {
		if n.planned != nil {
			plan.Outputs = append(plan.Outputs, *n.planned)
		}
	}
	for _, output := range r.staleOutputs() {
		plan.Outputs = append(plan.Outputs, AttributeChange{Path: output.Key, Before: output.Value})
	}
	r.maskAttributes(plan.Outputs)
	for _, waves := range r.groups {
		if slices.ContainsFunc(slices.Concat(waves...), func(n *taskNode) bool { return n.change != nil }) {
			plan.Groups = append(plan.Groups, describeGroup(waves))
		}
	}
	plan.binding = r.bind(plan)
	return plan
}

func (r *round) appendChange(changes []*Change, n node) []*Change {
	own := n.base()
	change := own.change
	if from := r.movedFrom[own.address]; from != "" && change == nil && !isRemoval(n) {
		change = &Change{Address: own.address, Action: Rename, Reason: "it moved from " + from, Pos: own.pos}
	} else if change == nil {
		return changes
	}
	change.MovedFrom = r.movedFrom[own.address]
	change.Reason, change.ImportID = r.vault.masker.Text(change.Reason), r.vault.masker.Text(change.ImportID)
	r.maskAttributes(change.Attributes)
	switch n := n.(type) {
	case *taskNode:
		if d := n.planned; own.change != nil {
			var before []stepRecord
			if d.record != nil && change.Action != Update {
				before = d.record.Steps
			}
			if change.Steps = r.stepChanges(slices.Concat(d.steps, d.destroySteps), before); change.Action == Update {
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

func (r *round) destroyStepChanges(rm *removal) []StepChange {
	if rm == nil || rm.postponed {
		return nil
	}
	var changes []StepChange
	for _, task := range rm.tasks {
		for _, st := range task.steps {
			changes = append(changes, r.stepChange(st))
		}
	}
	return changes
}

func (r *round) forgottenTasks(n *resourceNode) []*Change {
	if n.planned == nil || n.planned.life == nil || n.removal != nil {
		return nil
	}
	var changes []*Change
	for _, name := range r.undeclaredTasks(n, n.planned.life) {
		change := &Change{Address: n.address + ":" + name, Action: Delete, Reason: "the script no longer declares it; it is forgotten, and nothing runs"}
		if len(n.planned.life.tasks[name].Destroy) > 0 {
			change.Reason += ", not even its destroy steps"
		}
		changes = append(changes, change)
	}
	return changes
}

func (s *session) maskAttributes(changes []AttributeChange) {
	for i, change := range changes {
		changes[i].Before, changes[i].After = s.shown(change.Before), s.shown(change.After)
	}
}
