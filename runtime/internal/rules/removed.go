package rules

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"regexp"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/tfaddress"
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
	// blocks holds those of Terraform's modules.
	blocks  map[address.Address]*program.Forgotten
	graph   *graph.Graph
	records *record.Records
}

// FindRemoved returns what a graph says to forget. It refuses what is still declared.
func FindRemoved(g *graph.Graph, records *record.Records) (Removed, error) {
	if len(g.Forgotten) == 0 {
		return Removed{}, nil
	}
	all := Removed{
		graph: g, records: records, all: g.Forgotten,
		exact: map[address.Address]*program.Forgotten{}, blocks: map[address.Address]*program.Forgotten{},
	}
	for i := range g.Forgotten {
		switch removed := &g.Forgotten[i]; {
		case removed.Offered:
			all.blocks[address.Address(removed.Address)] = removed
		case strings.ContainsAny(removed.Address, "*?["):
			all.globs = append(all.globs, removed)
		default:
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
			if addr.Matches(removed.Address) && !yield(removed) {
				return
			}
		}
		if len(r.blocks) == 0 || r.graph.Find(addr) != nil {
			return
		}
		for around := range r.blockOf(addr).Outward() {
			if removed := r.blocks[around]; removed != nil && !yield(removed) {
				return
			}
		}
	}
}

// blockOf returns addr without the keys that state knows it to have.
func (r Removed) blockOf(addr address.Address) address.Address {
	lives := r.records.Lives(addr)
	if len(lives) == 0 {
		return addr
	}
	keyed, _ := lives[0].KeyedAddress()
	return address.Address(tfaddress.Block(keyed.String()))
}

// MayCover reports whether a resource would be forgotten at addr, whichever of its dashes start keys.
func (r Removed) MayCover(addr address.Address) bool {
	return r.Covering(addr) != nil || r.possibleBlock(addr) != nil
}

func (r Removed) possibleBlock(addr address.Address) *program.Forgotten {
	for i, removed := range r.all {
		if removed.Offered && addr.MayBeInBlock(address.Address(removed.Address)) {
			return &r.all[i]
		}
	}
	return nil
}

// CheckDoubt refuses to delete what may be an instance of a removed block, if its record does not say.
func (r Removed) CheckDoubt(l *record.Life) error {
	if _, isKnown := l.KeyedAddress(); isKnown {
		return nil
	}
	removed := r.possibleBlock(l.Address)
	if removed == nil || r.graph.Find(l.Address) != nil {
		return nil
	}
	return problem.New(removed.Pos, "state does not say whether %s belongs to %s, which is removed", l.Address, removed.Address).
		WithHint(fmt.Sprintf("to forget it, add removed(%q) to the script;\nto delete it, first give it a name with no dash: starprov state mv", l.Address))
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
func (r Removed) NearMisses(deleted []address.Address) (warnings []*diag.Diagnostic) {
	if len(deleted) == 0 || len(r.all) == 0 {
		return nil
	}
	var withModules, withoutKeys []address.Address
	for _, addr := range deleted {
		withModules = slices.AppendSeq(withModules, addr.Outward())
		withoutKeys = slices.AppendSeq(withoutKeys, r.blockOf(addr).Outward())
	}
	texts, blocks := address.Strings(address.SortedSet(withModules)), address.Strings(address.SortedSet(withoutKeys))
	isUsed := map[string]bool{}
	isSettledAt := map[diag.Pos]bool{} // one block of a module may stand for several addresses
	for _, l := range r.records.Filter(nil) {
		for removed := range r.allCovering(l.Address) {
			isUsed[removed.Address] = true
			isSettledAt[removed.Pos] = true
		}
	}
	for _, removed := range r.all {
		if isUsed[removed.Address] || removed.Offered && isSettledAt[removed.Pos] {
			continue
		}
		if removed.Offered { // state says whose instances they are
			isSettledAt[removed.Pos] = true
			if near := cmp.Or(hint.WholeAddress(removed.Address, blocks), diag.DidYouMean(removed.Address, blocks)); near != "" {
				warnings = append(warnings, nearMiss(removed, near))
			}
			continue
		}
		name := strings.TrimSuffix(fromGlobOn.ReplaceAllString(removed.Address, ""), "/")
		near := cmp.Or(hint.WholeAddress(removed.Address, texts), hint.WholeAddress(name, texts), diag.DidYouMean(name, texts), hint.Instances(name, texts))
		if near != "" {
			warnings = append(warnings, nearMiss(removed, near))
		}
	}
	return warnings
}

func nearMiss(removed program.Forgotten, near string) *diag.Diagnostic {
	return &diag.Diagnostic{Pos: removed.Pos, Summary: "state has no " + removed.Address + ", and the plan deletes something like it", Hint: near}
}

var fromGlobOn = regexp.MustCompile(`[*?[].*`)
