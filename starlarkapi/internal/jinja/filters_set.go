package jinja

import (
	"slices"
)

func setFilters() functions {
	return functions{
		"unique":               {"case_sensitive? attribute?", failingOnUndefined(unique)},
		"union":                {"b", setOperation},
		"intersect":            {"b", setOperation},
		"difference":           {"b", setOperation},
		"symmetric_difference": {"b", setOperation},
	}
}

// valueSet holds values, also those that cannot be keys.
type valueSet struct {
	run    *run
	keys   map[hashKey]bool
	others []value
}

func (r *run) newSet(items []value) *valueSet {
	s := &valueSet{run: r, keys: map[hashKey]bool{}}
	for _, item := range items {
		s.add(item)
	}
	return s
}

func (s *valueSet) has(v value) bool {
	if key, ok := keyOf(v); ok {
		s.run.charge(4 + len(key.text)/256)
		return s.keys[key]
	}
	return s.run.indexOf(s.others, v) >= 0
}

// add reports whether v is new.
func (s *valueSet) add(v value) bool {
	if s.has(v) {
		return false
	}
	if key, ok := keyOf(v); ok {
		s.keys[key] = true
	} else {
		s.others = append(s.others, v)
	}
	return true
}

// distinct drops each item whose key came before. It also reports whether all keys could be a dict's.
func (r *run) distinct(items []value, key func(value) value) (_ []value, hashable bool) {
	seen := r.newSet(nil)
	items = slices.DeleteFunc(slices.Clone(items), func(item value) bool { return !seen.add(key(item)) })
	return items, len(seen.others) == 0
}

func unique(r *run, c *call) value {
	items := r.items(c.subject)
	result, hashable := r.distinct(items, r.sortKey(c, c.optional("attribute")))
	if !hashable {
		// Ansible then compares the items themselves.
		if c.optional("attribute") != nil || c.optional("case_sensitive") != nil && !c.flag("case_sensitive", false) {
			c.fail("lists and dicts cannot be compared by an attribute, or without case")
		}
		result, _ = r.distinct(items, itself)
	}
	return newList(result)
}

// setOperation keeps the order of the lists. Ansible's is that of a Python set, which for strings
// differs from run to run. For ints it does not, and is followed.
func setOperation(r *run, c *call) value {
	a, b := r.items(c.subject), r.items(c.get("b"))
	if result, ok := intSetOperation(c.name, a, b); ok {
		return newList(result)
	}
	inA, inB := r.newSet(a), r.newSet(b)
	all, hashable := r.distinct(slices.Concat(a, b), itself)
	if !hashable && (!is[*list](c.subject) || !is[*list](c.get("b")) || !c.subject.(*list).sameKind(c.get("b").(*list))) {
		c.fail("it takes two lists")
	}
	return newList(slices.DeleteFunc(all, func(item value) bool {
		switch c.name {
		case "intersect":
			return !inA.has(item) || !inB.has(item)
		case "difference":
			return inB.has(item)
		case "symmetric_difference":
			return inA.has(item) && inB.has(item)
		}
		return false
	}))
}
