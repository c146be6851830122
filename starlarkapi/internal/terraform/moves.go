package terraform

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// declareMoves declares the module's moved and removed blocks.
func (s *scope) declareMoves() {
	declared := &s.into.Declared
	offer := func(at hcl.Range, from, to string) {
		if from != to {
			declared.Moves = append(declared.Moves, runtime.Move{Pos: config.Pos(at), From: s.address + from, To: s.address + to, Offered: true})
		}
	}
	for _, move := range s.config.Moves {
		from, to := s.config.Address(move.From), s.config.Address(move.To)
		if s.isStillDeclared(move) && !strings.HasPrefix(to, from+"/") {
			s.report(config.Problem(move.From.At, "remove one of the two", "%s cannot have moved, since it is still declared", s.address+from))
		}
		offer(move.From.At, from, to)
		if move.From.Last().Key == cty.NilVal && move.To.Last().Key == cty.NilVal {
			offer(move.From.At, from+program.SpreadSuffix, to+program.SpreadSuffix)
		}
	}
	// A block that gains a count becomes its first instance, and the other way round.
	imply := func(block *config.Repeated, stem string) {
		switch {
		case block.Count != nil:
			offer(block.At, stem, stem+"-0")
		case block.ForEach == nil:
			offer(block.At, stem+"-0", stem)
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
	for _, target := range s.config.Forgotten {
		if s.config.HasBlock(target) {
			s.report(config.Problem(target.At, "remove one of the two", "%s cannot be removed, since it is still declared", s.address+s.config.Address(target)))
			continue
		}
		// Offered, since web-* also matches a block that is named web-db.
		for _, glob := range s.instanceGlobs(target) {
			declared.Forgotten = append(declared.Forgotten, runtime.Forgotten{Pos: config.Pos(target.At), Address: glob, Offered: true})
		}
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

// instanceGlobs returns globs for all the instances that a target with no keys can have had.
func (s *scope) instanceGlobs(target config.Target) []string {
	globs := []string{strings.TrimSuffix(s.address, "/")}
	for name := range strings.SplitSeq(s.config.Address(target), "/") {
		var longer []string
		for _, glob := range globs {
			glob = strings.TrimPrefix(glob+"/"+name, "/")
			longer = append(longer, glob, glob+program.SpreadSuffix)
		}
		const most = 1024
		globs = longer[:min(len(longer), most)]
	}
	return globs
}

// imported is what an import block says of one resource.
type imported struct {
	id     *runtime.Expr
	at     hcl.Range
	isUsed bool
}

// readImports notes the import blocks of the module that the script calls, before any resource is filled in.
func (s *scope) readImports() {
	for _, block := range s.config.Imports {
		for _, at := range s.importSites(block) {
			target := block.To
			if block.Key != nil {
				key, _ := at.evaluate(block.Key).Static.Unmark()
				if !key.IsKnown() || key.IsNull() || key.Type() != cty.String && key.Type() != cty.Number {
					s.report(config.Problem(block.Key.At, "", "this key must be a string or a number that is known before the plan"))
					continue
				}
				target.Parts = slices.Clone(target.Parts)
				target.Parts[len(target.Parts)-1].Key = key
			}
			address := s.address + s.config.Address(target)
			if s.imports[address] != nil {
				s.report(config.Problem(target.At, "keep one of them", "%s is imported twice", address))
			}
			s.imports[address] = &imported{id: at.as(block.ID, cty.String, "id").Expr(), at: target.At}
		}
	}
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
func (u *unit) checkImports() {
	for address, i := range u.imports {
		if !i.isUsed && !u.mayBeLate(address) {
			u.report(config.Problem(i.at, "declare it, or correct its key", "this imports %s, which is not declared", address))
		}
	}
}
