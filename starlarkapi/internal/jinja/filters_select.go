package jinja

import (
	"slices"
	"strings"
)

func selectFilters() functions {
	return functions{
		"map":        {"* **", mapItems},
		"select":     {"* **", selectItems},
		"reject":     {"* **", selectItems},
		"selectattr": {"attribute / * **", selectItems},
		"rejectattr": {"attribute / * **", selectItems},
	}
}

// candidates returns the subject's items, undefined ones too. Whatever is false, as None is, has none.
func (r *run) candidates(c *call) []value {
	if !truth(c.subject) {
		return nil
	}
	return slices.Clone(r.elements(c.subject))
}

// named splits arguments into the name of a filter or test, and what that is given.
func (c *call) named(positional []value) (string, arguments) {
	name, ok := asText(positional[0])
	if !ok {
		c.fail("a filter or test is named by a string, not %s", aType(positional[0]))
	}
	return name, arguments{positional[1:], c.keywords}
}

func mapItems(r *run, c *call) value {
	items := r.candidates(c)
	if len(items) == 0 {
		return &list{}
	}
	var change func(value) value
	if len(c.positional) == 0 {
		c.bind("| attribute default?")
		change = r.getter(c.optional("attribute"), c.optional("default"))
	} else {
		name, given := c.named(c.positional)
		change = func(item value) value {
			r.descend()
			defer r.ascend()
			return r.filter(name, item, given)
		}
	}
	for i, item := range items {
		items[i] = change(item)
	}
	return newList(items)
}

func selectItems(r *run, c *call) value {
	items, positional := r.candidates(c), c.positional
	get, test := itself, itself
	if strings.HasSuffix(c.name, "attr") {
		get, positional = r.getter(c.optional("attribute"), nil), positional[1:]
	}
	if len(positional) > 0 {
		name, given := c.named(positional)
		test = func(v value) value { return r.test(name, v, given) }
	}
	rejects := strings.HasPrefix(c.name, "reject")
	return newList(slices.DeleteFunc(items, func(item value) bool { return truth(test(get(item))) == rejects }))
}
