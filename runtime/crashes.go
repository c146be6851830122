package runtime

import (
	"context"
	"errors"
	"slices"
)

// planAroundCrashes is plan for an apply. A resource that its provider crashes over is left out with
// all that waits for it, and fails once acting begins, so that it does not stop unrelated work.
func (s *session) planAroundCrashes(ctx context.Context) (*round, *Plan, error) {
	for {
		r, plan, err := s.plan(ctx)
		if err == nil {
			for _, crash := range s.crashes {
				plan.Warnings = append(plan.Warnings, s.report.present(&Diagnostic{
					Pos: crash.Pos, Address: crash.Address, Detail: crash.Summary,
					Summary: crash.Address + " cannot be planned, and is left out with all that waits for it",
				}))
			}
			return r, plan, nil
		}
		problems := Diagnostics(err)
		if s.options.Saved != nil || slices.ContainsFunc(problems, func(d *Diagnostic) bool {
			return !errors.Is(d, ErrNoAnswer) || d.Address == "" || s.withheld[d.Address]
		}) {
			return nil, nil, err
		}
		for _, crash := range problems {
			if !s.withheld[crash.Address] {
				s.withheld[crash.Address], s.crashes = true, append(s.crashes, crash)
			}
		}
	}
}

func (s *session) reportCrashes() {
	for _, crash := range s.crashes {
		s.report.start(crash.Address, Read).fail(crash, nil)
	}
	s.crashes = nil
}
