package address

import (
	"iter"
	"strings"

	"github.com/starprov/starprov/internal/tfaddress"
)

// Flat returns the address that a keyed one stands for.
func (a Address) Flat() Address { return Address(tfaddress.Flat(string(a))) }

// Offers follows addresses through the moves of Terraform's modules, which are written in keyed form.
type Offers struct{ keyed, flat map[Address]Address }

// NewOffers indexes moves. Of two from one address, the first counts.
func NewOffers(moves []Move) Offers {
	o := Offers{make(map[Address]Address, len(moves)), make(map[Address]Address, len(moves))}
	for _, move := range moves {
		if o.keyed[move.From] == "" {
			o.keyed[move.From] = move.To
		}
		if from := move.From.Flat(); o.flat[from] == "" {
			o.flat[from] = move.To.Flat()
		}
	}
	return o
}

// Follow returns where a keyed address ends up, in keyed form. It goes no further than one that stays.
func (o Offers) Follow(keyed Address, stays func(Address) bool) Address {
	return followOffered(o.keyed, keyed, keyedHolders, stays)
}

// Guess is [Offers.Follow] for an address of which any dash may start a key.
func (o Offers) Guess(a Address, stays func(Address) bool) Address {
	return followOffered(o.flat, a, Address.Holders, stays)
}

// keyedHolders yields what [Address.Outward] does, and after each instance all those of its block.
func keyedHolders(keyed Address) iter.Seq[Address] {
	return func(yield func(Address) bool) {
		for around := range keyed.Outward() {
			if !yield(around) {
				return
			}
			key := strings.LastIndexAny(string(around), "[/")
			if key > 0 && around[key] == '[' && !yield(around[:key]+tfaddress.AnyKey) {
				return
			}
		}
	}
}

func followOffered(byFrom map[Address]Address, a Address, holders func(Address) iter.Seq[Address], stays func(Address) bool) Address {
	var used map[Address]bool
	for !stays(a) {
		var from Address
		for holder := range holders(a) {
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
		a = byFrom[from].beforeGlob() + a[len(from.beforeGlob()):]
	}
	return a
}

func (a Address) beforeGlob() Address {
	before, _, _ := strings.Cut(string(a), "*")
	return Address(before)
}
