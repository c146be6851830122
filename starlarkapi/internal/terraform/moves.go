package terraform

import (
	"maps"
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/internal/tfaddress"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// declareRemovals declares the removed blocks of the module that the script calls, and of all below it.
func (s *scope) declareRemovals() {
	declared := &s.into.Declared
	for _, block := range s.config.Forgotten {
		declared.Forgotten = append(declared.Forgotten, runtime.Forgotten{Pos: config.Pos(block.At), Address: s.address + block.Address, Offered: true})
	}
}

// declareMoves declares the module's moved blocks.
func (s *scope) declareMoves() {
	declared := &s.into.Declared
	offer := func(at hcl.Range, from, to string) {
		if from != to {
			declared.Moves = append(declared.Moves, runtime.Move{Pos: config.Pos(at), From: s.keyed + from, To: s.keyed + to, Offered: true})
		}
	}
	destinations := map[string]string{}
	for _, move := range s.config.Moves {
		from, to := s.config.KeyedAddress(move.From), s.config.KeyedAddress(move.To)
		if other := destinations[from]; other != "" && other != to {
			s.report(config.Problem(move.From.At, "keep one of them", "%s moves both to %s and to %s", from, other, to))
		}
		if from != to {
			destinations[from] = to
		}
		if s.isStillDeclared(move) && !strings.HasPrefix(to, from+"/") {
			s.report(config.Problem(move.From.At, "remove one of the two", "%s cannot have moved, since it is still declared", tfaddress.Flat(s.keyed+from)))
		}
		offer(move.From.At, from, to)
		if move.From.Last().Key == cty.NilVal && move.To.Last().Key == cty.NilVal {
			offer(move.From.At, from+tfaddress.AnyKey, to+tfaddress.AnyKey)
		}
	}
	// A block that gains a count becomes its first instance, and the other way round.
	imply := func(block *config.Repeated, stem string) {
		switch {
		case block.Count != nil:
			offer(block.At, stem, config.Keyed(stem, cty.Zero))
		case block.ForEach == nil:
			offer(block.At, config.Keyed(stem, cty.Zero), stem)
		}
	}
	for _, address := range s.config.Resources.Names {
		if block := s.config.Resources.Get(address); !block.IsData {
			imply(&block.Repeated, stemOf(block))
		}
	}
	for _, name := range s.config.Calls.Names {
		imply(&s.config.Calls.Get(name).Repeated, name)
	}
}

// isStillDeclared reports whether what a move starts from is declared, as far as that is known before the plan.
func (s *scope) isStillDeclared(move config.Move) bool {
	isWholeBlock := move.From.Last().Key == cty.NilVal && move.To.Last().Key == cty.NilVal
	var node term.Node = s
	for i, part := range move.From.Parts {
		in, ok := node.(*scope)
		if !ok {
			return false
		}
		g := in.groupOf(part)
		if g == nil {
			return false
		}
		if isWholeBlock && i == len(move.From.Parts)-1 {
			return true
		}
		node = g.instance(part.Key)
	}
	return node != nil
}

// imported is what an import block says of one resource.
type imported struct {
	id *runtime.Expr
	at hcl.Range
	// provider is nil unless the block names one.
	provider *runtime.ProviderConfig
	isUsed   bool
}

// readImports notes the import blocks of the module that the script calls, before any resource is filled in.
func (s *scope) readImports() {
	for _, block := range s.config.Imports {
		for _, at := range s.importSites(block) {
			target, ok := at.importTarget(block)
			if !ok {
				continue
			}
			address := s.keyed + s.config.KeyedAddress(target)
			if s.imports[address] != nil {
				s.report(config.Problem(target.At, "keep one of them", "%s is imported twice", tfaddress.Flat(address)))
			}
			s.imports[address] = &imported{id: at.as(block.ID, cty.String, "id").Expr(), at: target.At}
			if block.Provider.Source != "" && config.BuiltInAs(target.Last().Type) != config.TypeNull {
				s.imports[address].provider = s.provider(block.Provider, target.At)
			}
		}
	}
}

// importTarget returns the address that an import block has at s, with its keys computed.
func (s *site) importTarget(block *config.Import) (target config.Target, ok bool) {
	target, keys := config.Target{At: block.To.At, Parts: slices.Clone(block.To.Parts)}, block.Keys
	for i, part := range target.Parts {
		if part.Key == cty.NilVal || part.Key.IsKnown() {
			continue
		}
		key, _ := s.evaluate(keys[0]).Static.Unmark()
		if !key.IsKnown() || key.IsNull() || key.Type() != cty.String && key.Type() != cty.Number {
			s.report(config.Problem(keys[0].At, "", "this key must be a string or a number that is known before the plan"))
			return target, false
		}
		target.Parts[i].Key, keys = key, keys[1:]
	}
	return target, true
}

func (s *scope) importSites(block *config.Import) (sites []*site) {
	if block.ForEach == nil {
		return []*site{&s.site}
	}
	over := s.evaluate(block.ForEach)
	if over.Static.IsMarked() || !over.Static.IsWhollyKnown() || over.Static.IsNull() || !over.Static.CanIterateElements() {
		s.report(config.Problem(block.ForEach.At, "", "the for_each of an import block must be a collection that is known before the plan, and not sensitive"))
		return nil
	}
	for key, element := range over.Static.Elements() {
		sites = append(sites, &site{unit: s.unit, scope: s, key: key, value: term.Constant(element)})
	}
	return sites
}

// checkImports refuses an import into nothing, since the resource that was meant would be made anew.
// It looks at those whose keyed addresses start with stem.
func (u *unit) checkImports(stem string) {
	for _, address := range slices.Sorted(maps.Keys(u.imports)) {
		isBelow := func(stem string) bool { return strings.HasPrefix(address, stem) }
		if i := u.imports[address]; !i.isUsed && isBelow(stem) && !slices.ContainsFunc(u.lateStems, isBelow) {
			u.report(config.Problem(i.at, "declare it, or correct its key", "this imports %s, which is not declared", address))
		}
	}
}
