package engine

import (
	"cmp"
	"fmt"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/rules"
	"github.com/starprov/starprov/runtime/program"
)

// offers settles the moves of Terraform's modules, which hold only where state and the script let them.
type offers struct {
	address.Offers
	session *session
	graph   *graph.Graph
	removed rules.Removed
	// pos is that of the first.
	pos diag.Pos
	// arrivals maps each address that something moves to, to its keyed form or to "" if that is not known.
	arrivals map[address.Address]address.Address
}

// settleOffered puts the moves that the offered ones come to in their place, and returns their arrivals.
func settleOffered(s *session, g *graph.Graph, removed rules.Removed) (map[address.Address]address.Address, error) {
	o := &offers{session: s, graph: g, removed: removed, arrivals: map[address.Address]address.Address{}}
	var offered []address.Move
	var sure []program.Move
	isSettled := map[address.Address]bool{}
	for _, move := range g.Moves {
		if move.Offered {
			offered = append(offered, address.Move{From: address.Address(move.From), To: address.Address(move.To)})
			o.pos = cmp.Or(o.pos, move.Pos)
		} else {
			sure = append(sure, move)
			isSettled[address.Address(move.From)] = true
		}
	}
	if len(offered) == 0 {
		return o.arrivals, nil
	}
	o.Offers = address.NewOffers(offered)
	for _, l := range s.records.Filter(nil) {
		if isSettled[l.Address] {
			continue
		}
		isSettled[l.Address] = true
		to, err := o.settle(l)
		if err != nil {
			return nil, err
		}
		if to != l.Address {
			sure = append(sure, program.Move{Pos: o.pos, From: l.Address.String(), To: to.String(), Offered: true})
		}
	}
	g.Moves = sure
	return o.arrivals, nil
}

// settle returns the address that a life is to have. It goes only to one that is free, and declared or removed.
func (o *offers) settle(l *record.Life) (address.Address, error) {
	start, isKnown := l.KeyedAddress()
	var end, keyed address.Address
	if isKnown {
		end = o.Follow(start, o.isDeclared)
		keyed = end
	} else {
		end = o.Guess(start, o.mayBeDeclared)
	}
	if end == start {
		return l.Address, nil
	}
	to, late := end.Flat(), o.graph.LateModuleAround(l.Address)
	switch {
	case late != nil && late == o.graph.LateModuleAround(to): // it moves once it is clear what that declares
		return l.Address, nil
	case to == l.Address:
	case !o.mayBeDeclared(to) && !o.removed.MayCover(to):
		return l.Address, nil
	case o.isTaken(to):
		return l.Address, o.reportTaken(start, end)
	}
	o.arrivals[to] = keyed
	return to, nil
}

func (o *offers) isDeclared(keyed address.Address) bool {
	n, found := o.graph.Find(keyed.Flat()).(*graph.Resource)
	return found && (n.Spec.Keyed == "" || n.Spec.Keyed == keyed.String())
}

func (o *offers) mayBeDeclared(addr address.Address) bool {
	return o.graph.Find(addr) != nil || o.graph.LateModuleAround(addr) != nil
}

func (o *offers) isTaken(addr address.Address) bool {
	_, hasArrival := o.arrivals[addr]
	return hasArrival || len(o.session.records.Lives(addr)) > 0
}

// reportTaken warns of a move whose place is taken. It refuses one whose place Terraform would find free.
func (o *offers) reportTaken(start, end address.Address) error {
	to := end.Flat()
	for _, holder := range o.session.records.Lives(to) {
		if holder.Keyed != "" && holder.Keyed != end {
			return problem.New(diag.Pos{}, "%s cannot move to %s while state has %s: both are %s here", start, end, holder.Keyed, to).
				WithHint("put each where it belongs with `starprov state mv`")
		}
	}
	if !o.session.hasActed {
		o.session.report.Warn(&diag.Diagnostic{
			Summary: fmt.Sprintf("%s does not move to %s, which is taken", start.Flat(), to),
			Hint:    "to keep it, give it another address with `starprov state mv`",
		})
	}
	return nil
}
