package engine

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/vault"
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
	for _, unopened := range prog.Unopened {
		warning := *unopened
		warning.Detail = "What depends on it was not checked."
		s.report.Warn(&warning)
	}
	r, err := s.planRound(ctx)
	if r != nil {
		err = errors.Join(err, checkSamples(ctx, r))
	}
	if err == nil {
		warnOfUnexpanded(r)
	}
	return s.finish(ctx, err)
}

// MakeGraph returns a program's graph. A late module is one node in it.
func MakeGraph(prog *program.Program) (*plan.Graph, error) {
	g, err := graph.Build(prog, nil, steps.NewTable(nil))
	if err != nil {
		secrets, _ := vault.New(record.NewTable(), prog.Variables, prog.Secrets...) // an empty table holds nothing to misread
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
	s.secrets.UseDrafts()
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
	warnOfUnmatched(s)
	warnOfLacks(r)
	p := describePlan(ctx, r)
	if s.options.Live {
		describeLive(r, p)
	} else {
		p.HostsUnseen = p.Empty() && !s.options.Destroy && hasRemoteSteps(r)
	}
	if err := judgePlan(ctx, r, p); err != nil {
		return nil, nil, err
	}
	if !s.hasActed && s.options.filters() {
		p.LeftOut = countLeftOut(ctx, r)
	}
	p.Warnings = warnings()
	return r, p, ctx.Err()
}
