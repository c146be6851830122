package jinja

import (
	"cmp"
	"math"
	"math/big"
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

func (r *run) relation(operator string, left, right value) bool {
	switch operator {
	case "==":
		return r.equal(left, right)
	case "!=":
		return !r.equal(left, right)
	case "in":
		return r.contains(right, left)
	case "not in":
		return !r.contains(right, left)
	}
	return satisfies(operator, r.compare(left, right))
}

// satisfies reports whether an order, as cmp.Compare gives it, is one that the operator accepts.
func satisfies(operator string, order int) bool {
	if operator == "!=" {
		return order != 0
	}
	return strings.Contains(operator, "<=>"[order+1:order+2])
}

func (r *run) equal(a, b value) bool {
	defined(a)
	defined(b)
	if isNumber(a) && isNumber(b) {
		return compareNumbers(a, b) == 0
	}
	switch a := a.(type) {
	case starlark.String, markup:
		own, _ := asText(a)
		other, isText := asText(b)
		r.charge(1 + min(len(own), len(other))/256)
		return isText && own == other
	case *list:
		other, ok := b.(*list)
		if !ok || !a.sameKind(other) || len(a.items) != len(other.items) {
			return false
		}
		r.descend()
		defer r.ascend()
		r.charge(len(a.items))
		return slices.EqualFunc(a.all(), other.all(), r.equal)
	case *dict:
		other, ok := b.(*dict)
		return ok && a.len() == other.len() && r.includes(other, a)
	case *object:
		if other, ok := b.(*object); ok && a != other && a.name == other.name {
			fail("cannot compare functions")
		}
	}
	return a == b
}

// includes reports whether whole has each key of part, with an equal value.
func (r *run) includes(whole, part *dict) bool {
	r.descend()
	defer r.ascend()
	for key, item := range part.entries() {
		r.charge(4)
		if other := whole.get(key); other == nil || !r.equal(item, other) {
			return false
		}
	}
	return true
}

func compareNumbers(a, b value) int {
	x, aIsInt := asInt(a)
	y, bIsInt := asInt(b)
	if aIsInt && bIsInt {
		order, _ := x.Cmp(y, 1)
		return cmp.Compare(order, 0)
	}
	return exact(a).Cmp(exact(b))
}

func exact(number value) *big.Float {
	if whole, ok := asInt(number); ok {
		return new(big.Float).SetInt(whole.BigInt())
	}
	float, _ := asFloat(number)
	if math.IsNaN(float) {
		fail("cannot compare nan")
	}
	return big.NewFloat(float)
}

// compare orders two values as Python's < does.
func (r *run) compare(a, b value) int {
	r.charge(2)
	if isNumber(a) && isNumber(b) {
		return compareNumbers(a, b)
	}
	aText, aIsText := asText(a)
	bText, bIsText := asText(b)
	if aIsText && bIsText {
		r.charge(min(len(aText), len(bText)) / 256)
		return strings.Compare(aText, bText)
	}
	x, aIsList := a.(*list)
	y, bIsList := b.(*list)
	if !aIsList || !bIsList || !x.sameKind(y) || x.kind == numberRange {
		fail("cannot order %s and %s", aType(a), aType(b))
	}
	r.descend()
	defer r.ascend()
	for i := range min(len(x.items), len(y.items)) {
		r.charge(1)
		if !r.equal(x.at(i), y.at(i)) {
			return r.compare(x.at(i), y.at(i))
		}
	}
	return cmp.Compare(len(x.items), len(y.items))
}

func (r *run) contains(container, item value) bool {
	if d, ok := container.(*dict); ok {
		return d.get(item) != nil
	}
	text, isText := asText(container)
	if !isText {
		return r.indexOf(r.elements(container), item) >= 0
	}
	part, ok := asText(item)
	if !ok {
		fail("only a string can be in a string, not %s", aType(item))
	}
	r.chargeText(text)
	return strings.Contains(text, part)
}

func (r *run) indexOf(items []value, wanted value) int {
	r.charge(len(items))
	return slices.IndexFunc(items, func(item value) bool { return r.equal(item, wanted) })
}

// sortBy sorts items in place by a key of each, and keeps the order of equal ones.
func (r *run) sortBy(items []value, key func(value) value, reverse bool) {
	type keyed struct{ item, key value }
	pairs := make([]keyed, len(items))
	for i, item := range items {
		pairs[i] = keyed{item, key(item)}
	}
	slices.SortStableFunc(pairs, func(a, b keyed) int {
		if reverse {
			a, b = b, a
		}
		return r.compare(a.key, b.key)
	})
	for i, pair := range pairs {
		items[i] = pair.item
	}
}

func itself(v value) value { return v }
