package engine

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/internal/address"
)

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
		warnOfStaleDebts(r)
		warnOfMisspeltRemovals(r)
		warnOfUnadopted(r)
		s.warnOfScript(&s.program.Declarations)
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
		if !s.hasActed {
			if err := checkBeforeDestroy(ctx, r); err != nil {
				return nil, err
			}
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
		err = errors.Join(w.run(ctx), r.claims.checkAll(r.resources), checkIdentities(r.resources))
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
