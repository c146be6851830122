package rules

import (
	"cmp"
	"errors"
	"iter"
	"regexp"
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
	all   []program.Forgotten
	exact map[address.Address]*program.Forgotten
	globs []*program.Forgotten
	graph *graph.Graph
}

// FindRemoved returns what a graph says to forget. It refuses what is still declared.
func FindRemoved(g *graph.Graph) (Removed, error) {
	if len(g.Forgotten) == 0 {
		return Removed{}, nil
	}
	all := Removed{graph: g, all: g.Forgotten, exact: map[address.Address]*program.Forgotten{}}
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
	if len(r.all) == 0 {
		return nil
	}
	for removed := range r.allCovering(addr) {
		return removed
	}
	return nil
}

func (r Removed) allCovering(addr address.Address) iter.Seq[*program.Forgotten] {
	return func(yield func(*program.Forgotten) bool) {
		for around := range addr.Outward() {
			if removed := r.exact[around]; removed != nil && !yield(removed) {
				return
			}
		}
		for _, removed := range r.globs {
			covers := addr.Matches(removed.Address) && (!removed.Offered || r.graph.Find(addr) == nil)
			if covers && !yield(removed) {
				return
			}
		}
	}
}

// CheckMove refuses to delete, under its new address, what is removed under the one that state has.
func (r Removed) CheckMove(from, to address.Address) error {
	removed := r.Covering(from)
	if removed == nil {
		return nil
	}
	return problem.New(removed.Pos, "%s is removed, but it also moves to %s, where it would be deleted", from, to).
		WithHint("give removed(...) the address that it has after the move")
}

// NearMisses warns of each declaration that matches nothing in state, and that is like something which the plan deletes.
func (r Removed) NearMisses(records *record.Records, deleted []address.Address) (warnings []*diag.Diagnostic) {
	if len(deleted) == 0 || len(r.all) == 0 {
		return nil
	}
	var withModules []address.Address
	for _, addr := range deleted {
		withModules = slices.AppendSeq(withModules, addr.Outward())
	}
	texts := address.Strings(address.SortedSet(withModules))
	isUsed := map[string]bool{}
	for _, l := range records.Filter(nil) {
		for removed := range r.allCovering(l.Address) {
			isUsed[removed.Address] = true
		}
	}
	for _, removed := range r.all {
		if isUsed[removed.Address] {
			continue
		}
		name := strings.TrimSuffix(fromGlobOn.ReplaceAllString(removed.Address, ""), "/")
		near := cmp.Or(hint.WholeAddress(removed.Address, texts), hint.WholeAddress(name, texts), diag.DidYouMean(name, texts), firstInstance(name, texts))
		if near != "" {
			warnings = append(warnings, &diag.Diagnostic{Pos: removed.Pos, Summary: "state has no " + removed.Address + ", and the plan deletes something like it", Hint: near})
		}
	}
	return warnings
}

var fromGlobOn = regexp.MustCompile(`[*?[].*`)

// firstInstance is the hint for a block's address, where state has one for each of its keys.
func firstInstance(name string, addresses []string) string {
	at := slices.IndexFunc(addresses, func(addr string) bool { return strings.HasPrefix(addr, name+"-") })
	if at < 0 {
		return ""
	}
	return "did you mean " + addresses[at] + "?"
}
