package owned

import "slices"

// Machine says where a holding is, or a step runs. Any of its names may be missing.
type Machine struct {
	// Lives lists the lives that the way to it rests on.
	Lives []string
	// Life is that of the resource which it is. Distinct says that no other life is the same machine, but
	// for one with the same Identity.
	Life, Identity string
	Distinct       bool
	// Place is its address, with that of each bastion.
	Place string
}

// Same reports whether two are known to be one machine.
func (m Machine) Same(other Machine) bool {
	switch {
	case m.Life != "" && m.Life == other.Life, m.Identity != "" && m.Identity == other.Identity:
		return true
	case m.Distinct && other.Distinct:
		return false
	}
	return m.Place != "" && m.Place == other.Place
}

func (m Machine) keys() []string {
	return slices.DeleteFunc([]string{m.Life, m.Identity, m.Place}, func(key string) bool { return key == "" })
}

// index finds what is on a machine.
type index[T comparable] struct {
	byKey map[string][]located[T]
}

type located[T any] struct {
	machine Machine
	item    T
}

func (x *index[T]) add(m Machine, item T) {
	if x.byKey == nil {
		x.byKey = map[string][]located[T]{}
	}
	for _, key := range m.keys() {
		x.byKey[key] = append(x.byKey[key], located[T]{m, item})
	}
}

func (x *index[T]) on(m Machine) []T {
	var found []T
	seen := map[T]bool{}
	for _, key := range m.keys() {
		for _, candidate := range x.byKey[key] {
			if !seen[candidate.item] && m.Same(candidate.machine) {
				seen[candidate.item] = true
				found = append(found, candidate.item)
			}
		}
	}
	return found
}

// Group sorts items by the machines of their holdings. One with several machines is in several groups.
func Group[T comparable](items []T, holdingsOf func(T) []*Holding) [][]T {
	var groups [][]T
	var known index[int]
	for _, item := range items {
		for _, h := range holdingsOf(item) {
			at := append(known.on(h.Machine), len(groups))[0]
			if at == len(groups) {
				groups = append(groups, nil)
				known.add(h.Machine, at)
			}
			if !slices.Contains(groups[at], item) {
				groups[at] = append(groups[at], item)
			}
		}
	}
	return groups
}
