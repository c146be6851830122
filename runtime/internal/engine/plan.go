package engine

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
)

// Check reports all the errors that can be found in a program with no state, credentials or hosts.
func Check(ctx context.Context, prog *program.Program, options Options) error {
	s, err := newSession(prog, &state.Snapshot{}, options, checking)
	if err != nil {
		return err
	}
	_, err = s.planRound(ctx)
	return s.finish(ctx, err)
}

// MakeGraph returns a program's graph. A late module is one node in it.
func MakeGraph(prog *program.Program) (*plan.Graph, error) {
	g, err := graph.Build(prog, nil, steps.NewTable(nil))
	if err != nil {
		secrets, _ := newVault(prog, record.NewTable()) // an empty table holds nothing to misread
		return nil, problem.Presenter{Sources: prog.Sources, Masker: &secrets.Masker}.PresentAll(err)
	}
	return g.Export(g.WithLateWaits()), nil
}

// MakePlan says what [Apply] would do.
func MakePlan(ctx context.Context, prog *program.Program, store state.Store, options Options) (*plan.Plan, error) {
	s, err := openSession(ctx, prog, store, options)
	if err != nil {
		return nil, err
	}
	_, p, err := s.plan(ctx)
	if err == nil && len(p.Errors) > 0 {
		err = ErrIncomplete
	}
	return p, s.finish(ctx, err)
}

func (s *session) plan(ctx context.Context) (*round, *plan.Plan, error) {
	warnings := s.report.GatherWarnings()
	planRound := s.planRound
	if s.options.Live && !s.options.Destroy {
		planRound = s.planLive
	}
	r, err := planRound(ctx)
	if err != nil {
		return nil, nil, err
	}
	p := describePlan(ctx, r)
	if s.options.Live {
		describeLive(r, p)
	} else {
		p.HostsUnseen = p.Empty() && !s.options.Destroy && hasRemoteSteps(r)
	}
	if !s.hasActed && s.options.filters() {
		p.LeftOut = countLeftOut(ctx, r)
	}
	p.Warnings = warnings()
	return r, p, ctx.Err()
}

// planRound decides what each node needs, what ends, and in which order. Beside an error it returns
// the round as far as it got, or nil.
func (s *session) planRound(ctx context.Context) (*round, error) {
	w, err := s.decideNodes(ctx)
	if w == nil {
		return nil, err
	}
	r := w.round
	err = errors.Join(err, planEndings(ctx, r), ctx.Err())
	if err != nil {
		return r, err
	}
	if !s.hasActed {
		warnOfIgnored(r)
	}
	planPruning(ctx, w)
	order := newOrdering(w)
	order.lateTasksInPlace(ctx)
	order.failedEndings()
	order.addPruning(ctx)
	order.endings(ctx)
	order.orderPruning()
	return r, orderRollouts(ctx, r)
}

// decideNodes walks a round. Whenever that finds the inputs of late modules, it expands them and starts over.
func (s *session) decideNodes(ctx context.Context) (*walk, error) {
	if s.options.Destroy {
		r, err := s.observedRound(ctx)
		if r == nil {
			return nil, err
		}
		return newWalk(r, s.mode), nil // a module that fails does not keep what it made from being destroyed
	}
	guesses := newGuesses(s)
	var createFirst map[address.Address]bool
	for passes := 1; ; passes++ {
		r, err := s.newRound(ctx)
		if err != nil && guesses.giveUp() {
			continue
		}
		if err != nil {
			return nil, err
		}
		r.createFirst = createFirst
		w := newWalk(r, s.mode)
		err = errors.Join(w.run(ctx), r.claims.checkAll(r.resources))
		if ctx.Err() != nil {
			return nil, ctx.Err()
		}
		if guesses.dropWrong(ctx, w) {
			continue
		}
		expanded, expandErr := expandReady(ctx, r)
		if expandErr != nil {
			return nil, errors.Join(err, expandErr)
		}
		if expanded {
			if passes >= passesBeforeGuessing {
				guesses.add(ctx)
			}
			continue
		}
		if spreadCreateFirst(r) && createFirst == nil {
			createFirst = r.createFirst
			continue
		}
		return w, err
	}
}
