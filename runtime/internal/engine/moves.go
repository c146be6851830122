package engine

import (
	"cmp"
	"errors"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
)

type move struct {
	pos      diag.Pos
	from, to address.Address
}

// applyMoves renames in state what the script says has moved. Moves may chain, in any order.
func (r *round) applyMoves(declared []program.Move) error {
	moves := make([]move, len(declared))
	for i, m := range declared {
		moves[i] = move{m.Pos, address.Address(m.From), address.Address(m.To)}
	}
	var errs []error
	for _, m := range moves {
		if n := r.byAddress[m.from]; n != nil && (!isModuleNode(n) || !m.to.IsInside(m.from)) {
			errs = append(errs, problem.New(m.pos, "%s cannot have moved, since it is still declared", m.from).
				WithNote(n.base().pos, "it is declared here").WithHint("remove one of the two"))
		}
	}
	applied := make([]bool, len(moves))
	for again := len(errs) == 0; again; {
		again = false
		for i, m := range moves {
			if applied[i] || !r.records.Holds(m.from) {
				continue
			}
			applied[i], again = true, true
			errs = append(errs, problem.Locate(r.applyMove(m, moves), "", m.pos, nil))
		}
	}
	return errors.Join(errs...)
}

func isModuleNode(n node) bool {
	_, ok := n.(*moduleNode)
	return ok
}

func (r *round) applyMove(m move, all []move) error {
	chained := slices.ContainsFunc(all, func(next move) bool { return next.from == m.to || m.to.IsInside(next.from) })
	if r.byAddress[m.to] == nil && !chained && r.lateModuleAround(m.to) == nil {
		var addresses []address.Address
		for addr := range r.byAddress {
			addresses = append(addresses, addr)
		}
		return problem.New(m.pos, "%s would move to %s, which is not declared", m.from, m.to).
			WithHint(cmp.Or(diag.DidYouMean(m.to.String(), address.Strings(addresses)), "declare it, or remove this moved(...)"))
	}
	renamed, err := r.records.Move(m.from, m.to, func(addr address.Address) bool {
		// A module that moves into itself may have resources of its own. Those of a late one are not known yet.
		return m.to.IsInside(m.from) && (r.byAddress[addr] != nil || r.lateModuleAround(addr) != nil)
	})
	for to, from := range renamed {
		r.movedFrom[to] = cmp.Or(r.movedFrom[from], from)
		delete(r.movedFrom, from)
	}
	return err
}
