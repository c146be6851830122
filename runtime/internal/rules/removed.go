package rules

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
)

// Removed tells which resources are to be forgotten, and not deleted.
type Removed struct {
	exact map[address.Address]*program.Forgotten
	globs []*program.Forgotten
}

// FindRemoved returns what a graph says to forget. It refuses what is still declared.
func FindRemoved(g *graph.Graph) (Removed, error) {
	if len(g.Forgotten) == 0 {
		return Removed{}, nil
	}
	all := Removed{exact: map[address.Address]*program.Forgotten{}}
	for i := range g.Forgotten {
		if removed := &g.Forgotten[i]; strings.ContainsAny(removed.Address, "*?[") {
			all.globs = append(all.globs, removed)
		} else {
			all.exact[address.Address(removed.Address)] = removed
		}
	}
	var errs []error
	refused := map[*program.Forgotten]bool{}
	for _, n := range g.Resources {
		if removed := all.Covering(n.Address); removed != nil && !n.Spec.Data && !refused[removed] {
			refused[removed] = true
			errs = append(errs, problem.New(removed.Pos, "%s cannot be removed, since it is still declared", n.Address).
				WithNote(n.Pos, "it is declared here").WithHint("remove one of the two"))
		}
	}
	return all, errors.Join(errs...)
}

// Covering returns the declaration that has the resource at addr forgotten, or nil.
func (r Removed) Covering(addr address.Address) *program.Forgotten {
	if r.exact == nil {
		return nil
	}
	for around := range addr.Outward() {
		if removed := r.exact[around]; removed != nil {
			return removed
		}
	}
	for _, removed := range r.globs {
		if addr.Matches(removed.Address) {
			return removed
		}
	}
	return nil
}

// NearMisses warns of each address that state lacks, and that is like one of those that the plan deletes.
func (r Removed) NearMisses(records *record.Records, deleted []address.Address) (warnings []*diag.Diagnostic) {
	if len(deleted) == 0 || len(r.exact) == 0 {
		return nil
	}
	texts := address.Strings(deleted)
	isUsed := map[*program.Forgotten]bool{}
	for _, l := range records.Filter(nil) {
		isUsed[r.Covering(l.Address)] = true
	}
	for _, addr := range slices.Sorted(maps.Keys(r.exact)) {
		removed := r.exact[addr]
		if isUsed[removed] {
			continue
		}
		if near := cmp.Or(hint.WholeAddress(removed.Address, texts), diag.DidYouMean(removed.Address, texts)); near != "" {
			warnings = append(warnings, &diag.Diagnostic{Pos: removed.Pos, Summary: "state has no " + removed.Address + ", and the plan deletes something like it", Hint: near})
		}
	}
	return warnings
}
