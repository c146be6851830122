package record

import "github.com/starprov/starprov/runtime/internal/address"

// NeedsOf returns what an address or a waits record needs directly.
func (r *Records) NeedsOf(item address.Address) []address.Address {
	if IsWaitsKey(item) {
		return r.waitsIn(item)
	}
	var needs []address.Address
	for _, l := range r.Lives(item) {
		needs = append(needs, l.Needs...)
	}
	return needs
}

// NeededBy returns the addresses of lives, and all that they and their destroy steps need.
func (r *Records) NeededBy(lives []*Life) map[address.Address]bool {
	return closure(lives, func(item address.Address) []address.Address {
		needs := r.NeedsOf(item)
		for _, l := range r.Lives(item) {
			if l.hasDestroySteps() {
				needs = append(needs, l.Uses...)
			}
		}
		return needs
	})
}

// Needing returns the addresses of lives, and of all that needs them.
func (r *Records) Needing(lives []*Life) map[address.Address]bool {
	dependents := map[address.Address][]address.Address{}
	for item := range r.NeededBy(r.Filter(nil)) {
		for _, needed := range r.NeedsOf(item) {
			dependents[needed] = append(dependents[needed], item)
		}
	}
	return closure(lives, func(item address.Address) []address.Address { return dependents[item] })
}

func closure(lives []*Life, next func(address.Address) []address.Address) map[address.Address]bool {
	found := map[address.Address]bool{}
	var stack []address.Address
	for _, l := range lives {
		stack = append(stack, l.Address)
	}
	for len(stack) > 0 {
		item := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; !found[item] {
			found[item], stack = true, append(stack, next(item)...)
		}
	}
	return found
}
