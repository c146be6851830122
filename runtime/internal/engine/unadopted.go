package engine

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/program"
)

// warnOfUnadopted warns where a plan may create what another tool has made already.
func (s *session) warnOfUnadopted() {
	if s.mode.isOffline() || s.options.Destroy {
		return
	}
	isInState := func(r *program.Resource) bool { return s.records.Current(address.Address(r.Address())) != nil }
	for _, project := range s.program.Unadopted {
		isAdopted := slices.ContainsFunc(project.Resources, isInState) || len(project.Resources) == 0 && len(s.records.Filter(nil)) > 0
		if !isAdopted {
			s.report.Warn(project.Warning)
		}
	}
}
