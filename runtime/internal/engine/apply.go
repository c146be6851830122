package engine

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/report"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/state"
)

const unlockLimit = time.Minute

// Apply locks the state, plans, asks options.Approve, and acts.
func Apply(ctx context.Context, prog *program.Program, store state.Store, options Options) (result *event.Result, err error) {
	options = adjustToSaved(options)
	command := "apply"
	if options.Destroy {
		command = "destroy"
	}
	err = withLock(ctx, store, command, options.LockTimeout, func(lock state.Lock) error {
		s, err := openSession(ctx, prog, store, options)
		if err != nil {
			return err
		}
		if db, ok := store.(*state.DB); ok {
			s.lives.Encrypts = db.Encrypts
		}
		result, err = s.apply(ctx, lock)
		return s.finish(ctx, err)
	})
	return result, err
}

func withLock(ctx context.Context, store state.Store, command string, wait time.Duration, work func(state.Lock) error) error {
	lock, err := store.Lock(ctx, state.ThisProcess(command), wait)
	if err != nil {
		return err
	}
	err = work(lock)
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), unlockLimit)
	defer cancel()
	if unlockErr := lock.Unlock(ctx); err == nil {
		return unlockErr
	}
	return err
}

func (s *session) apply(ctx context.Context, lock state.Lock) (*event.Result, error) {
	r, p, err := s.firstPlan(ctx)
	if err != nil {
		return nil, err
	}
	s.records.Expect(len(r.resources))
	s.records.BeginWriting(lock)
	s.guard.Begin(ctx, &s.files, candidateFiles(ctx, s))
	declined, err := s.applyRounds(ctx, r, p)
	if err != nil || s.records.Failure() != nil {
		for _, entry := range s.ledger.Open() {
			s.report.HoldBack(entry.Key.Address, entry.Action, report.Interrupted)
			s.ledger.Drop(entry.Key)
		}
	}
	if s.options.Destroy {
		forgetDestroyedDebts(s)
	}
	if s.records.Failure() == nil {
		s.secrets.SaveCache(s.options.filters() || err != nil)
		s.records.Sweep()
	}
	storeErr := s.records.EndWriting(ctx)
	result := s.report.Result()
	result.LeftOver = append(declined, leftOver(s)...) //nolint:gocritic // declined is not used again
	result.Outputs = s.lives.Outputs()
	for i, output := range result.Outputs {
		result.Outputs[i].Value = s.secrets.Shown(output.Value)
	}
	switch {
	case storeErr != nil || err != nil:
		return result, errors.Join(storeErr, err)
	case len(result.Failed)+len(result.LeftOver)+len(result.NotStarted) > 0:
		return result, ErrIncomplete
	}
	return result, nil
}

// firstPlan plans, and has that approved.
func (s *session) firstPlan(ctx context.Context) (*round, *plan.Plan, error) {
	if err := followSaved(s); err != nil {
		return nil, nil, err
	}
	r, p, err := s.planWithoutCrashes(ctx)
	if err == nil {
		err = cmp.Or(checkSavedPlan(r, p), checkAdopted(r))
	}
	if err == nil && s.options.Approve != nil {
		err = s.options.Approve(ctx, p)
	}
	return r, p, cmp.Or(err, ctx.Err())
}

// applyRounds acts on a plan, and then plans and acts on what that had to postpone, for as long as any
// work ends. It returns the work that later rounds came to and that was not approved.
func (s *session) applyRounds(ctx context.Context, r *round, p *plan.Plan) (declined []*plan.Change, err error) {
	for {
		before := s.ledger.Progress()
		if err := act(ctx, r, p); err != nil {
			return declined, err
		}
		isStuck := p.FollowUp && before == s.ledger.Progress()
		if isStuck || len(s.ledger.Open()) == 0 || s.records.Failure() != nil {
			return append(declined, heldForLacks(r)...), nil
		}
		settle(r)
		s.files.Touched()
		var more []*plan.Change
		r, p, more, err = s.followUp(ctx)
		declined = append(declined, more...)
		if err != nil {
			return declined, err
		}
	}
}

func act(ctx context.Context, r *round, p *plan.Plan) error {
	s := r.session
	s.report.Emit(event.Event{Kind: event.Planned, Plan: p})
	approve(r)
	dropHeldForLacks(r)
	s.hasActed = true
	s.tunnels.Patience = 0
	for _, crash := range s.crashes {
		s.report.Start(address.Address(crash.Address), plan.Read).Fail(crash, nil)
	}
	s.crashes = nil
	failUnseen(r)
	for _, addr := range slices.Sorted(maps.Keys(s.movedFrom)) {
		s.report.Start(addr, plan.Rename).Finish()
	}
	clear(s.movedFrom)
	for _, output := range staleOutputs(r) {
		s.records.Put(record.OutputPrefix+output.Key, nil)
	}
	closeStaleTurns(r)
	handDownCauses(r)
	forgetStaleDebts(r)
	r.listWaits()
	r.stopObservingProviders()
	w := newWalk(r, acting)
	defer settleOwnership(w)
	return w.run(ctx)
}

// followUp plans what was postponed. Work that no approval covers needs a new one; what does not get
// it is returned as declined, and left out of the plan with all that waits for it.
func (s *session) followUp(ctx context.Context) (r *round, p *plan.Plan, declined []*plan.Change, err error) {
	for {
		r, p, err = s.planWithoutCrashes(ctx)
		if err != nil {
			return nil, nil, declined, err
		}
		unapproved := slices.DeleteFunc(entriesOf(r), s.ledger.Covers)
		if len(unapproved) == 0 {
			return r, p, declined, nil
		}
		err = ErrDeclined
		if s.options.Approve != nil && s.options.Saved == nil {
			err = s.options.Approve(ctx, p)
		}
		if !errors.Is(err, ErrDeclined) {
			return r, p, declined, err
		}
		declined = append(declined, withholdUnapproved(s, unapproved)...)
	}
}

// planWithoutCrashes plans for an apply. If a provider crashes over a resource, it plans again without
// that resource and all that waits for it, so that unrelated work goes on. The resource fails once acting begins.
func (s *session) planWithoutCrashes(ctx context.Context) (*round, *plan.Plan, error) {
	isOtherError := func(d *diag.Diagnostic) bool {
		return !errors.Is(d, provider.ErrNoAnswer) || d.Address == "" || s.ledger.IsWithheld(ledger.Key{Address: address.Address(d.Address)})
	}
	r, p, err := s.plan(ctx)
	for err != nil {
		problems := diag.Diagnostics(err)
		if s.options.Saved != nil || slices.ContainsFunc(problems, isOtherError) {
			return nil, nil, err
		}
		for _, crash := range problems {
			s.withholdCrashed(crash)
		}
		r, p, err = s.plan(ctx)
	}
	for _, crash := range s.crashes {
		summary := crash.Address + " cannot be planned, and is left out with all that waits for it"
		p.Warnings = append(p.Warnings, s.presenter.Present(&diag.Diagnostic{Pos: crash.Pos, Address: crash.Address, Summary: summary, Detail: crash.Summary}))
	}
	return r, p, nil
}

func (s *session) withholdCrashed(crash *diag.Diagnostic) {
	key := ledger.Key{Address: address.Address(crash.Address)}
	if s.ledger.IsWithheld(key) {
		return
	}
	s.crashes = append(s.crashes, crash)
	s.ledger.Withhold(key)
	s.ledger.Drop(key)
	for _, l := range s.records.Lives(key.Address) {
		s.ledger.Withhold(lifeKey(l))
		s.ledger.Drop(lifeKey(l))
	}
}
