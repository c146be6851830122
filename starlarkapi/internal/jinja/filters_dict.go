package jinja

import (
	"slices"

	"go.starlark.net/starlark"
)

func dictFilters() functions {
	return functions{
		"items":           {"", func(r *run, c *call) value { return newList(r.pairs(c.dict(subjectName))) }},
		"dictsort":        {"case_sensitive? by? reverse?", dictSort},
		"dict2items":      {"key_name? value_name?", dictToItems},
		"items2dict":      {"key_name? value_name?", itemsToDict},
		"combine":         {"* recursive? list_merge?", combine},
		"extract":         {"container morekeys?", extract},
		"subelements":     {"subelements skip_missing?", subelements},
		"rekey_on_member": {"key duplicates?", rekey},
	}
}

func dictSort(r *run, c *call) value {
	part := 0
	if c.choice("by", "key", "value") == "value" {
		part = 1
	}
	pairs := r.pairs(c.dict(subjectName))
	r.sortBy(pairs, r.sortKey(c, starlark.MakeInt(part)), c.int("reverse", 0) != 0)
	return newList(pairs)
}

func (c *call) itemNames() (key, item value) {
	return c.or("key_name", starlark.String("key")), c.or("value_name", starlark.String("value"))
}

func dictToItems(r *run, c *call) value {
	keyName, valueName := c.itemNames()
	var items []value
	for key, item := range c.dict(subjectName).entries() {
		r.charge(10)
		items = append(items, dictOf(keyName, key, valueName, defined(item)))
	}
	return newList(items)
}

func itemsToDict(r *run, c *call) value {
	if !is[*list](c.subject) {
		c.wrongType(subjectName, "a list")
	}
	keyName, valueName := c.itemNames()
	result := &dict{}
	for _, item := range r.items(c.subject) {
		result.set(r.member(c, item, keyName), r.member(c, item, valueName))
	}
	return result
}

// member returns what an item must have.
func (r *run) member(c *call, item, key value) value {
	found := r.item(item, key)
	if found == nil {
		c.fail("an item has no %v", r.brief(key))
	}
	return defined(found)
}

func combine(r *run, c *call) value {
	m := merger{r, c.flag("recursive", false), c.choice("list_merge", "replace", "keep", "append", "prepend", "append_rp", "prepend_rp")}
	all := r.flatten(nil, newList(append([]value{c.subject}, c.positional...)), 1, true)
	if len(all) == 0 {
		return &dict{}
	}
	for _, item := range all {
		if !is[*dict](item) {
			c.fail("it takes dicts, not %s", aType(item))
		}
		r.checkDefined(item)
	}
	result := all[len(all)-1].(*dict)
	for _, lower := range slices.Backward(all[:len(all)-1]) {
		result = m.dicts(lower.(*dict), result)
	}
	return result
}

// checkDefined fails if any part of v is undefined. It reads copies, so that nothing in v is adopted.
func (r *run) checkDefined(v value) {
	r.descend()
	defer r.ascend()
	switch v := defined(v).(type) {
	case *list:
		for _, item := range v.derived(slices.Clone(v.items)).all() {
			r.checkDefined(item)
		}
	case *dict:
		for _, item := range v.clone().entries() {
			r.checkDefined(item)
		}
	}
}

type merger struct {
	run       *run
	recursive bool
	listMerge string
}

// dicts merges two, of which high wins.
func (m merger) dicts(low, high *dict) *dict {
	r := m.run
	r.descend()
	defer r.ascend()
	r.charge(low.len() + high.len())
	if low.len() > 0 {
		// Ansible compares the two, which adopts what they hold, so that the result shares it.
		r.pairs(low)
		r.pairs(high)
	}
	if low.len() == 0 || r.equal(low, high) {
		return high.clone()
	}
	if high.len() == 0 {
		return low
	}
	result := low.clone()
	for key, item := range high.entries() {
		switch old := result.get(key).(type) {
		case *dict:
			if inner, ok := item.(*dict); ok && m.recursive {
				item = m.dicts(old, inner)
			}
		case *list:
			if inner, ok := item.(*list); ok && old.kind != numberRange && inner.kind != numberRange {
				item = m.lists(old, inner)
			}
		}
		result.set(key, item)
	}
	return result
}

func (m merger) lists(low, high *list) value {
	r := m.run
	switch {
	case m.listMerge == "replace" || low.isTuple() || high.isTuple():
		return high
	case m.listMerge == "keep":
		return low
	case m.listMerge == "append_rp" || m.listMerge == "prepend_rp":
		low = newList(slices.DeleteFunc(r.items(low), r.newSet(high.all()).has))
	}
	if m.listMerge == "append" || m.listMerge == "append_rp" {
		return r.add(low, high)
	}
	return r.add(high, low)
}

func extract(r *run, c *call) value {
	keys := []value{c.subject}
	if more, ok := c.get("morekeys").(*list); ok && more.kind == plainList {
		keys = append(keys, r.items(more)...)
	} else if c.optional("morekeys") != nil {
		keys = append(keys, c.get("morekeys"))
	}
	result := c.get("container")
	for _, key := range keys {
		result = r.index(result, key)
	}
	return result
}

// members returns a list's items, or a dict's values.
func (r *run) members(c *call) []value {
	if is[*dict](c.subject) {
		return r.items(r.call(methodOf(c.subject, "values"), arguments{}))
	}
	if l, ok := c.subject.(*list); !ok || l.kind != plainList {
		c.wrongType(subjectName, "a list or a dict")
	}
	return r.items(c.subject)
}

func subelements(r *run, c *call) value {
	keys, ok := c.get("subelements").(*list)
	if !ok || keys.kind != plainList {
		keys = r.textList(r.splitAt(c.text("subelements"), "."))
	}
	var pairs []value
	for _, member := range r.members(c) {
		found := member
		for _, key := range r.items(keys) {
			if d, ok := found.(*dict); ok && d.get(key) == nil && c.flag("skip_missing", false) {
				found = &list{}
				break
			}
			found = r.member(c, found, key)
		}
		if l, ok := found.(*list); !ok || l.kind != plainList {
			c.fail("the key must lead to a list, not %s", aType(found))
		}
		for _, item := range r.items(found) {
			pairs = r.grown(pairs, newTuple(member, item))
		}
	}
	return newList(pairs)
}

func rekey(r *run, c *call) value {
	overwrite := c.choice("duplicates", "error", "overwrite") == "overwrite"
	result := &dict{}
	for _, member := range r.members(c) {
		if !is[*dict](member) {
			c.fail("it takes dicts, not %s", aType(member))
		}
		key := r.member(c, member, c.get("key"))
		if result.get(key) != nil && !overwrite {
			c.fail("two items have the key %v", r.brief(key))
		}
		result.set(key, member)
	}
	return result
}
