package engine

import (
	"cmp"
	"errors"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
)

// applyMoves renames in state what the script says has moved.
func applyMoves(s *session, g *graph.Graph) error {
	settleOffered(s, g)
	if len(g.Moves) == 0 {
		return nil
	}
	list := make([]address.Move, len(g.Moves))
	var errs []error
	for i, move := range g.Moves {
		list[i] = address.Move{From: address.Address(move.From), To: address.Address(move.To)}
		n := g.Find(list[i].From)
		_, isModule := n.(*graph.Module)
		movesIntoItself := isModule && list[i].To.IsInside(list[i].From)
		if n != nil && !movesIntoItself {
			errs = append(errs, problem.New(move.Pos, "%s cannot have moved, since it is still declared", move.From).
				WithNote(n.At().Pos, "it is declared here").WithHint("remove one of the two"))
		}
	}
	if len(errs) > 0 {
		return errors.Join(errs...)
	}
	// A module that moves into itself may have resources of its own. Those of a late one are not known yet.
	moves := address.NewMoves(list, func(addr address.Address) bool { return g.Find(addr) != nil || g.LateModuleAround(addr) != nil })
	renames := s.records.Renames(moves.Rename)
	if err := checkDestinations(g, moves, renames); err != nil {
		return err
	}
	if refused, err := s.records.CheckRenames(renames, moves.Rename); err != nil {
		_, taken := moves.Follow(refused.From)
		return problem.Locate(err, "", g.Moves[taken[0]].Pos, nil)
	}
	for _, move := range renames {
		s.movedFrom[move.To] = cmp.Or(s.movedFrom[move.From], move.From)
		delete(s.movedFrom, move.From)
	}
	return s.records.Rename(renames, moves.Rename)
}

// checkDestinations refuses a move that ends a chain at an address that the script does not declare.
func checkDestinations(g *graph.Graph, moves address.Moves, renames []address.Move) error {
	var errs []error
	checked := map[int]bool{}
	for _, rename := range renames {
		_, taken := moves.Follow(rename.From)
		for _, i := range taken {
			if checked[i] {
				continue
			}
			checked[i] = true
			move, to := g.Moves[i], address.Address(g.Moves[i].To)
			end, further := moves.Follow(to)
			mayBeDeclared := g.Find(to) != nil || g.LateModuleAround(to) != nil || to.IsTask() && len(g.Late) > 0
			if !mayBeDeclared && (len(further) == 0 || end == to) && len(errs) < maxRefusedMoves {
				errs = append(errs, problem.New(move.Pos, "%s would move to %s, which is not declared", move.From, move.To).
					WithHint(cmp.Or(diag.DidYouMean(move.To, address.Strings(g.Addresses())), "declare it, or remove this moved(...)")))
			}
		}
	}
	return errors.Join(errs...)
}

// maxRefusedMoves bounds the search for hints, each of which goes through every address.
const maxRefusedMoves = 20

// settleOffered puts the moves that the offered ones come to in their place.
func settleOffered(s *session, g *graph.Graph) {
	var offered []address.Move
	var sure []program.Move
	var pos diag.Pos
	for _, move := range g.Moves {
		if move.Offered {
			offered = append(offered, address.Move{From: address.Address(move.From), To: address.Address(move.To)})
			pos = cmp.Or(pos, move.Pos)
		} else {
			sure = append(sure, move)
		}
	}
	if len(offered) == 0 {
		return
	}
	stays := func(addr address.Address) bool { return g.Find(addr) != nil || g.LateModuleAround(addr) != nil }
	ordered := make(map[string]bool, len(sure))
	for _, move := range sure {
		ordered[move.From] = true
	}
	for _, move := range address.Settle(offered, s.records.Addresses(), stays) {
		if !ordered[move.From.String()] {
			sure = append(sure, program.Move{Pos: pos, From: move.From.String(), To: move.To.String()})
		}
	}
	g.Moves = sure
}
