package engine

import (
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/provider"
)

// planAroundCrashes is plan for an apply. A resource that its provider crashes over is left out with
// all that waits for it, and fails once acting begins, so that it does not stop unrelated work.
func (s *session) planAroundCrashes(ctx context.Context) (*round, *plan.Plan, error) {
	for {
		r, p, err := s.plan(ctx)
		if err == nil {
			for _, crash := range s.crashes {
				p.Warnings = append(p.Warnings, s.report.Present(&diag.Diagnostic{
					Pos: crash.Pos, Address: crash.Address, Detail: crash.Summary,
					Summary: crash.Address + " cannot be planned, and is left out with all that waits for it",
				}))
			}
			return r, p, nil
		}
		problems := diag.Diagnostics(err)
		if s.options.Saved != nil || slices.ContainsFunc(problems, func(d *diag.Diagnostic) bool {
			return !errors.Is(d, provider.ErrNoAnswer) || d.Address == "" || s.withheld[address.Address(d.Address)]
		}) {
			return nil, nil, err
		}
		for _, crash := range problems {
			if !s.withheld[address.Address(crash.Address)] {
				s.withheld[address.Address(crash.Address)], s.crashes = true, append(s.crashes, crash)
			}
		}
	}
}

func (s *session) reportCrashes() {
	for _, crash := range s.crashes {
		s.report.start(address.Address(crash.Address), plan.Read).fail(crash, nil)
	}
	s.crashes = nil
}
