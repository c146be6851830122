package runtime

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/starprov/starprov/runtime/state"
)

const unlockLimit = time.Minute

// Apply locks the state, plans, asks options.Approve, and acts. Each effect is committed to the
// store as it happens.
//
// The Result is not nil once acting has begun. The error is then [ErrIncomplete] if work failed or
// was left over, the context's if that ended, or the store's. When ctx ends, Apply stops running
// commands, records what was done, and returns.
func Apply(ctx context.Context, program *Program, store state.Store, options Options) (result *Result, err error) {
	command := "apply"
	if options = options.Saved.adjust(options); options.Destroy {
		command = "destroy"
	}
	err = withLock(ctx, store, command, options.LockTimeout, func(lock state.Lock) error {
		s, err := openSession(ctx, program, store, options)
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

func (s *session) apply(ctx context.Context, lock state.Lock) (*Result, error) {
	r, plan, err := s.approvedPlan(ctx)
	if err != nil {
		return nil, err
	}
	s.records.beginWriting(lock)
	leftOver, err := s.applyRounds(ctx, r, plan)
	if s.records.failure() == nil {
		s.records.sweep()
	}
	storeErr := s.records.endWriting(ctx)
	result := s.report.result()
	result.LeftOver, result.Outputs = leftOver, s.storedOutputs()
	for i, output := range result.Outputs {
		result.Outputs[i].Value = s.shown(output.Value)
	}
	switch {
	case storeErr != nil || err != nil:
		return result, errors.Join(storeErr, err)
	case len(result.Failed)+len(result.LeftOver)+len(result.NotStarted) > 0:
		return result, ErrIncomplete
	}
	return result, nil
}

func (s *session) approvedPlan(ctx context.Context) (*round, *Plan, error) {
	if err := s.options.Saved.checkStart(s); err != nil {
		return nil, nil, err
	}
	r, plan, err := s.planAroundCrashes(ctx)
	if err == nil {
		err = s.options.Saved.checkPlan(plan)
	}
	if err == nil && s.options.Approve != nil {
		err = s.options.Approve(ctx, plan)
	}
	if err == nil {
		err = ctx.Err()
	}
	return r, plan, err
}

// applyRounds acts on a plan, and then plans and acts on what that had to postpone.
func (s *session) applyRounds(ctx context.Context, r *round, plan *Plan) (leftOver []*Change, err error) {
	for {
		before := len(s.report.ended)
		if err := r.act(ctx, plan); err != nil {
			return leftOver, err
		}
		postponed := r.postponedWork()
		if len(postponed) == 0 {
			return leftOver, nil
		}
		if s.records.failure() != nil {
			for _, change := range postponed {
				s.report.holdBack(change.Address, change.Action, interrupted)
			}
			return leftOver, nil
		}
		if plan.FollowUp && before == len(s.report.ended) {
			// Another round would come out the same. What a failure holds up is reported with that.
			if len(s.report.failures) == 0 {
				leftOver = append(leftOver, postponed...)
			}
			return leftOver, nil
		}
		var declined []*Change
		r, plan, declined, err = s.followUp(ctx, postponed)
		if leftOver = append(leftOver, declined...); err != nil {
			return leftOver, err
		}
	}
}

func (r *round) act(ctx context.Context, plan *Plan) error {
	r.acted = true
	r.report.emit(Event{Kind: Planned, Plan: plan})
	r.reportCrashes()
	for _, address := range slices.Sorted(maps.Keys(r.movedFrom)) {
		r.report.start(address, Rename).finish()
	}
	clear(r.movedFrom)
	for _, output := range r.staleOutputs() {
		r.records.put(outputPrefix+output.Key, nil)
	}
	for _, rm := range r.removals {
		rm.life.approvedToEnd = rm.life.approvedToEnd || !rm.postponed
	}
	r.noteWaits()
	return r.walk(ctx, true)
}

// postponedWork lists what the round has left for the next one.
func (r *round) postponedWork() []*Change {
	var work []*Change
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
func (s *session) followUp(ctx context.Context, postponed []*Change) (r *round, plan *Plan, declined []*Change, err error) {
	for {
		if r, plan, err = s.planAroundCrashes(ctx); err != nil {
			for _, change := range postponed {
				s.report.holdBack(change.Address, change.Action, interrupted)
			}
			return nil, nil, declined, err
		}
		destructive := r.unapproved(plan)
		if len(destructive) == 0 {
			return r, plan, declined, nil
		}
		if err = ErrDeclined; s.options.Approve != nil && s.options.Saved == nil {
			err = s.options.Approve(ctx, plan)
		}
		if !errors.Is(err, ErrDeclined) {
			return r, plan, declined, err
		}
		for _, change := range destructive {
			s.withheld[change.Address] = true
		}
		declined = append(declined, destructive...)
	}
}

// unapproved returns the replacements and deletions that no earlier plan of this run showed.
func (r *round) unapproved(plan *Plan) []*Change {
	approved := map[*Change]bool{}
	for _, rm := range r.removals {
		if rm.successor != nil {
			approved[rm.successor.change] = rm.life.approvedToEnd
		} else {
			approved[rm.change] = rm.life.approvedToEnd
		}
	}
	return slices.DeleteFunc(slices.Clone(plan.Changes), func(change *Change) bool {
		return change.Action != Replace && change.Action != Delete || strings.Contains(change.Address, ":") || approved[change]
	})
}
