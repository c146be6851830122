package engine

import (
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// unadopted returns a problem for each project of which a round may create what another tool has made already.
func unadopted(r *round) (problems []error) {
	s := r.session
	if len(s.program.Unadopted) == 0 || s.mode.isOffline() || s.options.Destroy || !mayCreateFromTerraform(r) {
		return nil
	}
	isInState := func(r *program.Resource) bool { return s.records.Current(address.Address(r.Address())) != nil }
	for _, project := range s.program.Unadopted {
		isAdopted := slices.ContainsFunc(project.Resources, isInState) || len(project.Resources) == 0 && len(s.records.Filter(nil)) > 0
		if !isAdopted {
			problems = append(problems, project.Warning)
		}
	}
	return problems
}

func mayCreateFromTerraform(r *round) bool {
	return slices.ContainsFunc(r.resources, func(n *resourceNode) bool {
		return n.Spec.Keyed != "" && !n.Spec.Data && n.will(plan.Create, plan.Deferred)
	}) || slices.ContainsFunc(r.late, func(n *moduleNode) bool {
		return n.isChosen() && strings.HasSuffix(n.Spec.Name, program.SpreadSuffix)
	})
}

func warnOfUnadopted(r *round) {
	for _, problem := range unadopted(r) {
		r.session.report.Warn(problem)
	}
}

// checkAdopted refuses an apply, where nobody may be there to read a warning.
func checkAdopted(r *round) error { return errors.Join(unadopted(r)...) }
