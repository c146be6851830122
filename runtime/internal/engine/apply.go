package engine

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
)

const unlockLimit = time.Minute

// Apply locks the state, plans, asks and acts.
func Apply(ctx context.Context, prog *program.Program, store state.Store, options Options) (result *event.Result, err error) {
	command := "apply"
	if options = adjustToSaved(options.Saved, options); options.Destroy {
		command = "destroy"
	}
	err = withLock(ctx, store, command, options.LockTimeout, func(lock state.Lock) error {
		s, err := openSession(ctx, prog, store, options)
		if err != nil {
			return err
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
	r, p, err := s.approvedPlan(ctx)
	if err != nil {
		return nil, err
	}
	s.records.BeginWriting(lock)
	leftOver, err := s.applyRounds(ctx, r, p)
	if s.records.Failure() == nil {
		s.records.Sweep()
	}
	storeErr := s.records.EndWriting(ctx)
	result := s.report.result()
	result.LeftOver, result.Outputs = leftOver, s.storedOutputs()
	for i, output := range result.Outputs {
		result.Outputs[i].Value = s.vault.Shown(output.Value)
	}
	switch {
	case storeErr != nil || err != nil:
		return result, errors.Join(storeErr, err)
	case len(result.Failed)+len(result.LeftOver)+len(result.NotStarted) > 0:
		return result, ErrIncomplete
	}
	return result, nil
}

func (s *session) approvedPlan(ctx context.Context) (*round, *plan.Plan, error) {
	if err := checkSavedStart(s.options.Saved, s); err != nil {
		return nil, nil, err
	}
	r, p, err := s.planAroundCrashes(ctx)
	if err == nil {
		err = checkSavedPlan(s.options.Saved, p)
	}
	if err == nil && s.options.Approve != nil {
		err = s.options.Approve(ctx, p)
	}
	if err == nil {
		err = ctx.Err()
	}
	return r, p, err
}

// applyRounds acts on a plan, and then plans and acts on what that had to postpone.
func (s *session) applyRounds(ctx context.Context, r *round, p *plan.Plan) (leftOver []*plan.Change, err error) {
	for {
		before := len(s.report.ended)
		if err := r.act(ctx, p); err != nil {
			return leftOver, err
		}
		postponed := r.postponedWork()
		if len(postponed) == 0 {
			return leftOver, nil
		}
		if s.records.Failure() != nil {
			for _, change := range postponed {
				s.report.holdBack(address.Address(change.Address), change.Action, interrupted)
			}
			return leftOver, nil
		}
		if p.FollowUp && before == len(s.report.ended) {
			// Another round would come out the same. What a failure holds up is reported with that.
			if len(s.report.failures) == 0 {
				leftOver = append(leftOver, postponed...)
			}
			return leftOver, nil
		}
		var declined []*plan.Change
		r, p, declined, err = s.followUp(ctx, postponed)
		if leftOver = append(leftOver, declined...); err != nil {
			return leftOver, err
		}
	}
}

func (r *round) act(ctx context.Context, p *plan.Plan) error {
	r.acted = true
	r.report.emit(event.Event{Kind: event.Planned, Plan: p})
	r.reportCrashes()
	for _, addr := range slices.Sorted(maps.Keys(r.movedFrom)) {
		r.report.start(addr, plan.Rename).finish()
	}
	clear(r.movedFrom)
	for _, output := range r.staleOutputs() {
		r.records.Put(record.OutputPrefix+output.Key, nil)
	}
	for _, rm := range r.removals {
		rm.life.ApprovedToEnd = rm.life.ApprovedToEnd || !rm.postponed
	}
	r.noteWaits()
	return r.walk(ctx, true)
}

// postponedWork lists what the round has left for the next one.
func (r *round) postponedWork() []*plan.Change {
	var work []*plan.Change
	for _, n := range r.nodes {
		if n == nil {
			continue
		} else if own := n.base(); own.postponed && own.change != nil {
			work = append(work, own.change)
		}
	}
	return work
}

// followUp plans what was postponed. Deleting and replacing need approval again; what does not get
// it is returned as declined, and left out of the plan with all that waits for it.
func (s *session) followUp(ctx context.Context, postponed []*plan.Change) (r *round, p *plan.Plan, declined []*plan.Change, err error) {
	for {
		if r, p, err = s.planAroundCrashes(ctx); err != nil {
			for _, change := range postponed {
				s.report.holdBack(address.Address(change.Address), change.Action, interrupted)
			}
			return nil, nil, declined, err
		}
		destructive := r.unapproved(p)
		if len(destructive) == 0 {
			return r, p, declined, nil
		}
		if err = ErrDeclined; s.options.Approve != nil && s.options.Saved == nil {
			err = s.options.Approve(ctx, p)
		}
		if !errors.Is(err, ErrDeclined) {
			return r, p, declined, err
		}
		for _, change := range destructive {
			s.withheld[address.Address(change.Address)] = true
		}
		declined = append(declined, destructive...)
	}
}

// unapproved returns the replacements and deletions that no earlier plan of this run showed.
func (r *round) unapproved(p *plan.Plan) []*plan.Change {
	approved := map[*plan.Change]bool{}
	for _, rm := range r.removals {
		if rm.successor != nil {
			approved[rm.successor.change] = rm.life.ApprovedToEnd
		} else {
			approved[rm.change] = rm.life.ApprovedToEnd
		}
	}
	return slices.DeleteFunc(slices.Clone(p.Changes), func(change *plan.Change) bool {
		return change.Action != plan.Replace && change.Action != plan.Delete || address.Address(change.Address).IsTask() || approved[change]
	})
}
