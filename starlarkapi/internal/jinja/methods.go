package jinja

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// methodOf returns a method of a string, a list or a dict, or nil.
func methodOf(subject value, name string) value {
	var methods functions
	switch subject := subject.(type) {
	case starlark.String:
		methods = builtins().textMethods
	case *dict:
		methods = builtins().dictMethods
	case *list:
		if subject.kind == plainList || name == "count" || name == "index" {
			methods = builtins().listMethods
		}
	case markup:
		fail("%s has no methods here", aType(subject))
	case starlark.Int, starlark.Bool, starlark.Float:
		const ofNumbers = " real imag numerator denominator conjugate bit_length bit_count to_bytes from_bytes as_integer_ratio is_integer hex fromhex from_number "
		if strings.Contains(ofNumbers, " "+name+" ") {
			fail("a number's %v is not supported", name)
		}
	}
	if f, ok := methods[name]; ok {
		return method(name, subject, f)
	}
	return nil
}

// unsupported stands for a method that Python has, so that it still hides a key of that name.
func unsupported(_ *run, c *call) value {
	c.fail("this method is not supported")
	return nil
}

// changesList makes a method that returns None.
func changesList(change func(r *run, c *call, l *list)) func(*run, *call) value {
	return func(r *run, c *call) value {
		change(r, c, c.subject.(*list))
		return starlark.None
	}
}

func listMethods() functions {
	return functions{
		"append": {"item /", changesList(func(r *run, c *call, l *list) { l.items = r.grown(l.items, c.get("item")) })},
		"extend": {"items /", changesList(func(r *run, c *call, l *list) { l.items = r.grown(l.items, r.items(c.get("items"))...) })},
		"clear":  {"", changesList(func(_ *run, _ *call, l *list) { l.items = nil })},
		"insert": {"index item /", changesList(func(r *run, c *call, l *list) {
			index, _ := resolveIndex(c.int("index", 0), len(l.items))
			r.reserveItems(len(l.items) + 1)
			l.items = slices.Insert(l.items, min(max(index, 0), len(l.items)), c.get("item"))
		})},
		"remove": {"item /", changesList(func(r *run, c *call, l *list) {
			index := r.mustFind(c, l)
			l.items = slices.Delete(l.items, index, index+1)
		})},
		"reverse": {"", changesList(func(r *run, _ *call, l *list) {
			r.charge(len(l.items))
			slices.Reverse(l.items)
		})},
		"sort":  {"| reverse?", changesList(func(r *run, c *call, l *list) { r.sortBy(l.all(), itself, c.flag("reverse", false)) })},
		"pop":   {"index? /", popItem},
		"index": {"item /", func(r *run, c *call) value { return starlark.MakeInt(r.mustFind(c, c.subject.(*list))) }},
		"count": {"item /", failingOnUndefined(func(r *run, c *call) value {
			r.checkDefined(c.get("item"))
			others := slices.DeleteFunc(r.items(c.subject), func(item value) bool { return r.equal(item, c.get("item")) })
			return starlark.MakeInt(r.length(c.subject) - len(others))
		})},
		"copy": {"", func(r *run, c *call) value {
			l := c.subject.(*list)
			r.charge(len(l.items))
			return l.derived(slices.Clone(l.items))
		}},
	}
}

func (r *run) mustFind(c *call, l *list) int {
	index := r.indexOf(l.all(), c.get("item"))
	if index < 0 {
		c.fail("the item is not in the list")
	}
	return index
}

func popItem(r *run, c *call) value {
	l := c.subject.(*list)
	index, inside := resolveIndex(c.int("index", -1), len(l.items))
	if !inside {
		c.fail("the list has no item at that index")
	}
	item := l.at(index)
	r.charge((len(l.items) - index) / 16)
	l.items = slices.Delete(l.items, index, index+1)
	return item
}

func dictMethods() functions {
	subject := func(c *call) *dict { return c.subject.(*dict) }
	return functions{
		"keys":  {"", func(r *run, c *call) value { return newList(r.items(c.subject)) }},
		"items": {"", failingOnUndefined(func(r *run, c *call) value { return newList(r.pairs(subject(c))) })},
		"values": {"", failingOnUndefined(func(r *run, c *call) value {
			var values []value
			for _, item := range subject(c).entries() {
				values = r.grown(values, defined(item))
			}
			return newList(values)
		})},
		"get": {"key default? /", func(_ *run, c *call) value {
			if item := subject(c).get(c.get("key")); item != nil {
				return item
			}
			return c.or("default", starlark.None)
		}},
		"setdefault": {"key default? /", func(_ *run, c *call) value {
			if subject(c).get(c.get("key")) == nil {
				subject(c).set(c.get("key"), c.or("default", starlark.None))
			}
			return subject(c).get(c.get("key"))
		}},
		"update": {"items? / **", func(r *run, c *call) value {
			r.update(subject(c), r.newDict(c))
			return starlark.None
		}},
		"pop": {"key default? /", func(r *run, c *call) value {
			if item := r.take(subject(c), c.get("key")); item != nil {
				return item
			}
			if len(c.positional) < 2 {
				c.fail("the dict has no key %v", r.brief(c.get("key")))
			}
			return c.get("default")
		}},
		"popitem": {"", func(r *run, c *call) value {
			keys := r.elements(c.subject)
			if len(keys) == 0 {
				c.fail("the dict is empty")
			}
			return newTuple(keys[len(keys)-1], r.take(subject(c), keys[len(keys)-1]))
		}},
		"copy": {"", func(r *run, c *call) value {
			r.charge(len(subject(c).values))
			return subject(c).clone()
		}},
		"clear": {"", func(_ *run, c *call) value {
			*subject(c) = dict{owner: subject(c).owner}
			return starlark.None
		}},
		"fromkeys": {"* **", unsupported},
	}
}

// take removes a key and returns its value, or nil.
func (r *run) take(d *dict, key value) value {
	item := d.get(key)
	if item != nil {
		r.charge(d.len())
		d.remove(key)
	}
	return item
}
