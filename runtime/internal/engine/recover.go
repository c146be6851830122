package engine

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/internal/record"
)

// recoverUnanswered deals with the creations that an earlier run began and never saw the end of.
func (r *round) recoverUnanswered(ctx context.Context) error {
	s := r.session
	var errs []error
	for _, l := range s.records.Filter(func(l *record.Life) bool { return l.Status == record.StatusCreating && !l.Refreshed }) {
		bound, err := r.providerOf(ctx, l)
		if err != nil {
			bound = nil // the user is told what to look for
		}
		errs = append(errs, s.lives.Recover(ctx, l, bound))
	}
	return errors.Join(errs...)
}
