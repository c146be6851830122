package address

import (
	"iter"
	"strings"

	"github.com/starprov/starprov/runtime/program"
)

// stem returns what the addresses of the things in the module a start with.
func (a Address) stem() string {
	if strings.HasSuffix(string(a), program.SpreadSuffix) {
		return strings.TrimSuffix(string(a), "*")
	}
	return string(a) + "/"
}

// Holders yields what [Address.Outward] does, and after each the spread modules that could have declared it.
func (a Address) Holders() iter.Seq[Address] {
	return func(yield func(Address) bool) {
		for around := range a.Outward() {
			if !yield(around) {
				return
			}
			for end := len(around) - 1; end > 0 && around[end] != '/'; end-- {
				if around[end] == '-' && !yield(around[:end]+program.SpreadSuffix) {
					return
				}
			}
		}
	}
}

// Settle returns the moves that offered ones come to, for the resources that a state holds. An offered move
// may be from one spread module to another. It is passed over if what it names stays, or its place is taken.
func Settle(offered []Move, held []Address, stays func(Address) bool) []Move {
	byFrom := make(map[Address]Address, len(offered))
	for _, move := range offered {
		if byFrom[move.From] == "" {
			byFrom[move.From] = move.To
		}
	}
	taken := make(map[Address]bool, len(held))
	for _, a := range held {
		taken[a] = true
	}
	var settled []Move
	for _, a := range held {
		if a.IsTask() {
			continue
		}
		end := followOffered(byFrom, a, stays)
		if !taken[end] && stays(end) {
			taken[end] = true
			settled = append(settled, Move{From: a, To: end})
		}
	}
	return settled
}

func followOffered(byFrom map[Address]Address, a Address, stays func(Address) bool) Address {
	var used map[Address]bool
	for !stays(a) {
		var from Address
		for holder := range a.Holders() {
			if byFrom[holder] != "" && !used[holder] {
				from = holder
				break
			}
		}
		if from == "" {
			break
		}
		if used == nil {
			used = map[Address]bool{}
		}
		used[from] = true
		a = Address(strings.TrimSuffix(string(byFrom[from]), "*")) + a[len(strings.TrimSuffix(string(from), "*")):]
	}
	return a
}
