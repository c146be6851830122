package engine

import (
	"cmp"
	"errors"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/rules"
)

// applyMoves renames in state what the script says has moved.
func applyMoves(s *session, g *graph.Graph, removed rules.Removed) error {
	arrivals, err := settleOffered(s, g, removed)
	if err != nil {
		return err
	}
	if err := renameMoved(s, g, removed); err != nil {
		return err
	}
	for addr, keyed := range arrivals {
		s.records.SaveKeyed(addr, keyed)
	}
	// Also for what the flags leave out: a block's address may stay the same when it becomes an instance.
	for _, n := range g.Resources {
		s.records.SaveKeyed(n.Address, address.Address(n.Spec.Keyed))
	}
	return nil
}

func renameMoved(s *session, g *graph.Graph, removed rules.Removed) error {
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
		// An offered move may be from web[1], whose address web["1"] then takes.
		if n != nil && !movesIntoItself && !move.Offered {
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
	if err := checkDestinations(g, removed, moves, renames); err != nil {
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

// checkDestinations refuses a move that ends a chain at an address that the script neither declares nor removes.
func checkDestinations(g *graph.Graph, removed rules.Removed, moves address.Moves, renames []address.Move) error {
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
			if !mayBeDeclared && !removed.MayCover(to) && (len(further) == 0 || end == to) && len(errs) < maxRefusedMoves {
				errs = append(errs, problem.New(move.Pos, "%s would move to %s, which is not declared", move.From, move.To).
					WithHint(cmp.Or(diag.DidYouMean(move.To, address.Strings(g.Addresses())), "declare it, or remove this moved(...)")))
			}
		}
	}
	return errors.Join(errs...)
}

// maxRefusedMoves bounds the search for hints, each of which goes through every address.
const maxRefusedMoves = 20
