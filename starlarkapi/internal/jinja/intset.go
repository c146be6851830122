package jinja

import (
	"slices"

	"go.starlark.net/starlark"
)

// intSet holds ints in the order that a Python set does: that of the slots of its hash table.
type intSet struct {
	slots []slot
	// used counts the numbers, and filled also the slots that one was removed from.
	used, filled int
}

type slot struct {
	number          int
	filled, removed bool
}

const smallestTable = 8

// intSetOperation reports false unless both lists hold only small ints.
func intSetOperation(name string, aItems, bItems []value) ([]value, bool) {
	a, b := intSetOf(aItems), intSetOf(bItems)
	if a == nil || b == nil {
		return nil, false
	}
	result := intSetOf(nil)
	switch {
	case name == "union":
		result.merge(a)
		result.merge(b)
	case name == "symmetric_difference":
		result.merge(b)
		for _, number := range a.numbers() {
			if !result.remove(number) {
				result.add(number)
			}
		}
	case name == "difference" && a.used/4 > b.used:
		result.merge(a)
		for _, number := range b.numbers() {
			result.remove(number)
		}
		if result.filled-result.used > (len(result.slots)-1)/4 {
			result.grow()
		}
	default:
		if name == "intersect" && b.used <= a.used {
			a, b = b, a
		}
		for _, number := range a.numbers() {
			if b.find(number).filled == (name == "intersect") {
				result.add(number)
			}
		}
	}
	var items []value
	for _, number := range result.numbers() {
		items = append(items, starlark.MakeInt(number))
	}
	return items, true
}

func intSetOf(items []value) *intSet {
	const largest = 10_000 // numbers that collide take quadratic time
	s := &intSet{slots: make([]slot, smallestTable)}
	for _, item := range items {
		number, err := starlark.AsInt32(item)
		if err != nil || len(items) > largest {
			return nil
		}
		s.add(number)
	}
	return s
}

func (s *intSet) numbers() (numbers []int) {
	for _, slot := range s.slots {
		if slot.filled && !slot.removed {
			numbers = append(numbers, slot.number)
		}
	}
	return numbers
}

// probe visits the slots in which number may be, up to the first that stop accepts.
func (s *intSet) probe(number int, stop func(*slot) bool) *slot {
	const neighbours = 9
	hash, mask := uint64(number), uint64(len(s.slots)-1)
	if number == -1 {
		hash--
	}
	for i := hash & mask; ; i = (5*i + 1 + hash) & mask {
		for j := i; j == i || j <= i+neighbours && i+neighbours <= mask; j++ {
			if stop(&s.slots[j]) {
				return &s.slots[j]
			}
		}
		hash >>= 5
	}
}

// find returns the slot of number, or else an empty one.
func (s *intSet) find(number int) *slot {
	return s.probe(number, func(at *slot) bool { return !at.filled || !at.removed && at.number == number })
}

func (s *intSet) add(number int) {
	var reused *slot
	found := s.probe(number, func(at *slot) bool {
		if at.removed {
			reused = at
		}
		return !at.filled || !at.removed && at.number == number
	})
	if found.filled {
		return
	}
	s.used++
	if reused != nil {
		*reused = slot{number: number, filled: true}
		return
	}
	*found = slot{number: number, filled: true}
	s.filled++
	if s.filled*5 >= (len(s.slots)-1)*3 {
		s.grow()
	}
}

func (s *intSet) remove(number int) bool {
	found := s.find(number)
	if found.filled {
		found.removed = true
		s.used--
	}
	return found.filled
}

func (s *intSet) grow() { s.resize(4 * s.used) }

func (s *intSet) resize(atLeast int) {
	numbers, size := s.numbers(), smallestTable
	for size <= atLeast {
		size *= 2
	}
	s.slots, s.filled = make([]slot, size), s.used
	for _, number := range numbers {
		*s.find(number) = slot{number: number, filled: true}
	}
}

func (s *intSet) merge(other *intSet) {
	if (s.filled+other.used)*5 >= (len(s.slots)-1)*3 {
		s.resize(2 * (s.used + other.used))
	}
	if s.filled == 0 && len(s.slots) == len(other.slots) {
		*s = intSet{slices.Clone(other.slots), other.used, other.filled}
		return
	}
	for _, number := range other.numbers() {
		s.add(number)
	}
}
