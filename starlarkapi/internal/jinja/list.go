package jinja

import (
	"cmp"
	"slices"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

type listKind int

const (
	plainList listKind = iota
	tuple
	group // a pair from groupby
	numberRange
)

// list is any sequence but a string.
type list struct {
	internal
	items []value
	kind  listKind
	owner *owner // nil until it is adopted
	// kept has the items that came from a list which was not adopted. Ansible leaves those as they are.
	kept map[value]bool
	// bounds are a range's start, stop and step.
	bounds *[3]int
}

func newList(items []value) *list { return &list{items: items} }

func newTuple(items ...value) *list { return &list{items: items, kind: tuple} }

func (l *list) Type() string { return [...]string{"list", "tuple", "_GroupTuple", "range"}[l.kind] }

func (l *list) isTuple() bool { return l.kind == tuple || l.kind == group }

// sameKind reports whether Python compares the two.
func (l *list) sameKind(other *list) bool {
	return l.kind == other.kind || l.isTuple() && other.isTuple()
}

func (l *list) at(i int) value {
	if l.owner != nil && (l.kept == nil || !isContainer(l.items[i]) || !l.kept[l.items[i]]) {
		l.items[i] = l.owner.adopt(l.items[i])
	}
	return l.items[i]
}

// all returns the items, which the caller must not change.
func (l *list) all() []value {
	for i := range l.items {
		l.at(i)
	}
	return l.items
}

// derived returns a sequence like l, for items taken from it.
func (l *list) derived(items []value) *list {
	if l.isTuple() {
		return &list{items: items, kind: tuple, owner: l.owner}
	}
	return &list{items: items, owner: l.owner, kept: l.kept}
}

// joined is l + other.
func (l *list) joined(other *list) *list {
	if l.owner != nil && other.owner != nil && l.owner != other.owner {
		l.all()
		other.all()
	}
	sum := l.derived(slices.Concat(l.items, other.items))
	sum.owner, sum.kept = cmp.Or(l.owner, other.owner), map[value]bool{}
	for _, part := range []*list{l, other} {
		for _, item := range part.items {
			if sum.owner != nil && isContainer(item) && (part.owner == nil || part.kept[item]) {
				sum.kept[item] = true
			}
		}
	}
	return sum
}

func (r *run) newRange(start, stop, step int) *list {
	count := stepCount(start, stop, step)
	r.reserveItems(count)
	items := make([]value, count)
	for i := range items {
		items[i] = starlark.MakeInt(start + i*step)
	}
	return &list{items: items, kind: numberRange, bounds: &[3]int{start, stop, step}}
}

func stepCount(start, stop, step int) int {
	if step < 0 {
		return max(0, (start-stop-step-1)/-step)
	}
	return max(0, (stop-start+step-1)/step)
}

func (r *run) textList(texts []string) *list {
	r.reserveItems(len(texts))
	items := make([]value, len(texts))
	for i, text := range texts {
		items[i] = starlark.String(text)
	}
	return newList(items)
}

// elements returns what a loop over v gives, in a slice that the caller must not change.
func (r *run) elements(v value) []value {
	switch v := defined(v).(type) {
	case *list:
		r.charge(len(v.items))
		return v.all()
	case *dict:
		r.charge(v.len())
		return v.keys
	case blank:
		return nil
	}
	text, ok := asText(v)
	if !ok {
		fail("cannot loop over %s", aType(v))
	}
	r.reserveItems(utf8.RuneCountInString(text))
	var items []value
	for _, character := range text {
		items = append(items, starlark.String(string(character)))
	}
	return items
}

// items is like elements, but returns a copy, and fails if one is undefined.
func (r *run) items(v value) []value {
	items := slices.Clone(r.elements(v))
	for _, item := range items {
		defined(item)
	}
	return items
}

// length is Python's len, or -1.
func (r *run) length(v value) int {
	switch v := defined(v).(type) {
	case *list:
		return len(v.items)
	case *dict:
		return v.len()
	case *loop:
		return v.length()
	case blank:
		return 0
	}
	text, ok := asText(v)
	if !ok {
		return -1
	}
	r.chargeText(text)
	return utf8.RuneCountInString(text)
}
