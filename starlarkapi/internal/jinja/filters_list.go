package jinja

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/capped"
)

func listFilters() functions {
	length := function{"", func(r *run, c *call) value {
		length := r.length(c.subject)
		if length < 0 {
			c.wrongType(subjectName, "a string, a list or a dict")
		}
		return starlark.MakeInt(length)
	}}
	return functions{
		"length":       length,
		"count":        length,
		"list":         {"", func(r *run, c *call) value { return newList(r.items(c.subject)) }},
		"first":        {"", endItem(0)},
		"last":         {"", endItem(-1)},
		"reverse":      {"", reverse},
		"join":         {"d? attribute?", joinItems},
		"sum":          {"attribute? start?", sum},
		"min":          {"case_sensitive? attribute?", extreme(-1)},
		"max":          {"case_sensitive? attribute?", extreme(1)},
		"sort":         {"reverse? case_sensitive? attribute?", sortItems},
		"groupby":      {"attribute default? case_sensitive?", groupBy},
		"batch":        {"linecount fill_with?", batch},
		"slice":        {"slices fill_with?", columns},
		"flatten":      {"levels? skip_nulls?", flatten},
		"zip":          {"*", failingOnUndefined(zip)},
		"zip_longest":  {"* fillvalue?", failingOnUndefined(zip)},
		"product":      {"* repeat?", product},
		"permutations": {"r?", arrangements},
		"combinations": {"r", arrangements},
	}
}

func endItem(index int) func(*run, *call) value {
	return func(r *run, c *call) value {
		items, ok := c.subject.(*list)
		if !ok {
			items = newList(r.elements(c.subject))
		}
		if i, inside := resolveIndex(index, len(items.items)); inside {
			return items.at(i)
		}
		return r.missing("there is no %s item, since %s is empty", c.name, aType(c.subject))
	}
}

func reverse(r *run, c *call) value {
	if text, ok := asText(c.subject); ok {
		return starlark.String(reversedText(text))
	}
	items := r.items(c.subject)
	slices.Reverse(items)
	return newList(items)
}

// attributes returns the subject's items, or their attribute if the call names one.
func (r *run) attributes(c *call) []value {
	items, get := r.items(c.subject), r.strictGetter(c.optional("attribute"))
	for i, item := range items {
		items[i] = get(item)
	}
	return items
}

func joinItems(r *run, c *call) value {
	return r.join(r.attributes(c), r.str(c.or("d", starlark.String(""))))
}

func sum(r *run, c *call) value {
	total := c.or("start", starlark.MakeInt(0))
	if _, isText := asText(total); isText {
		c.fail("it cannot add strings")
	}
	// Python keeps what rounding loses from a sum of floats, and adds that at the end.
	lost := 0.0
	for _, item := range r.attributes(c) {
		if before, ok := total.(starlark.Float); ok && isNumber(item) {
			addend, _ := asFloat(item)
			lost += roundingError(float64(before), finite(addend))
		}
		total = r.binary("+", total, item)
	}
	if lost != 0 {
		return r.binary("+", total, starlark.Float(finite(lost)))
	}
	return total
}

// roundingError is what a + b is short of the exact sum.
func roundingError(a, b float64) float64 {
	sum := a + b
	part := sum - a
	return (a - (sum - part)) + (b - part)
}

// sortKey follows an attribute, and ignores the case of a string unless the call says otherwise.
func (r *run) sortKey(c *call, attribute value) func(value) value {
	get, caseSensitive := r.strictGetter(attribute), c.flag("case_sensitive", false)
	return func(item value) value {
		key := get(item)
		if text, ok := asText(key); ok && !caseSensitive {
			r.chargeText(text)
			return starlark.String(lower(text))
		}
		return key
	}
}

func extreme(sign int) func(*run, *call) value {
	return func(r *run, c *call) value {
		items, key := r.items(c.subject), r.sortKey(c, c.optional("attribute"))
		if len(items) == 0 {
			return r.missing("there is no %s, since %s is empty", c.name, aType(c.subject))
		}
		best := items[0]
		defined(key(best)) // also if it is the only one
		for _, item := range items[1:] {
			if r.compare(key(item), key(best)) == sign {
				best = item
			}
		}
		return best
	}
}

func sortItems(r *run, c *call) value {
	attributes := []value{c.optional("attribute")}
	if text, ok := asText(attributes[0]); ok {
		attributes = r.textList(r.splitAt(text, ",")).items
	}
	var keys []func(value) value
	for _, attribute := range attributes {
		keys = append(keys, r.sortKey(c, attribute))
	}
	items := r.items(c.subject)
	r.sortBy(items, func(item value) value {
		parts := &list{}
		for _, key := range keys {
			parts.items = r.grown(parts.items, key(item))
		}
		return parts
	}, c.int("reverse", 0) != 0)
	return newList(items)
}

// groupBy ignores its default, as Ansible does.
func groupBy(r *run, c *call) value {
	attribute := c.optional("attribute")
	items, key, label := r.items(c.subject), r.sortKey(c, attribute), r.strictGetter(attribute)
	r.sortBy(items, key, false)
	var groups []value
	var members *list
	for i, item := range items {
		if i == 0 || !r.equal(key(item), key(items[i-1])) {
			members = &list{}
			groups = append(groups, &list{items: []value{label(item), members}, kind: group})
		}
		members.items = append(members.items, item)
	}
	return newList(groups)
}

func (c *call) positive(name string) int {
	number := c.int(name, 0)
	if number <= 0 {
		c.fail("%s must be more than 0", name)
	}
	return number
}

func batch(r *run, c *call) value {
	size := c.positive("linecount")
	var rows []value
	for row := range slices.Chunk(r.items(c.subject), size) {
		for len(row) < size && c.optional("fill_with") != nil {
			row = r.grown(row, c.get("fill_with"))
		}
		rows = append(rows, newList(row))
	}
	return newList(rows)
}

func columns(r *run, c *call) value {
	items, count := r.items(c.subject), c.positive("slices")
	r.reserveItems(count)
	size, longer := len(items)/count, len(items)%count
	all := make([]value, count)
	for i := range all {
		start := i*size + min(i, longer)
		column := slices.Clone(items[start : start+size])
		if i < longer {
			column = append(column, items[start+size])
		} else if fill := c.optional("fill_with"); fill != nil {
			column = append(column, fill)
		}
		all[i] = newList(column)
	}
	return newList(all)
}

func flatten(r *run, c *call) value {
	levels := -1
	if c.optional("levels") != nil {
		levels = max(0, c.int("levels", 0))
	}
	return newList(r.flatten(nil, c.subject, levels, c.flag("skip_nulls", true)))
}

// flatten adds the items of v to flat, through that many levels of lists, or all if it is negative.
func (r *run) flatten(flat []value, v value, levels int, skipNulls bool) []value {
	r.descend()
	defer r.ascend()
	for _, item := range r.items(v) {
		text, _ := asText(item)
		switch {
		case skipNulls && (item == starlark.None || text == "None" || text == "null"):
		case is[*list](item) && levels != 0:
			flat = r.flatten(flat, item, levels-1, skipNulls)
		default:
			flat = r.grown(flat, item)
		}
	}
	return flat
}

// sequences returns the items of the subject and of each argument.
func (r *run) sequences(c *call) [][]value {
	all := [][]value{r.items(c.subject)}
	for _, argument := range c.positional {
		all = append(all, r.items(argument))
	}
	return all
}

func zip(r *run, c *call) value {
	all := r.sequences(c)
	byLength := func(a, b []value) int { return len(a) - len(b) }
	count := len(slices.MinFunc(all, byLength))
	if c.name == "zip_longest" {
		count = len(slices.MaxFunc(all, byLength))
	}
	r.reserveItems(capped.Product(count, len(all)))
	rows := make([]value, count)
	for i := range rows {
		row := slices.Repeat([]value{c.or("fillvalue", starlark.None)}, len(all))
		for j, items := range all {
			if i < len(items) {
				row[j] = items[i]
			}
		}
		rows[i] = newTuple(row...)
	}
	return newList(rows)
}

func product(r *run, c *call) value {
	all, repeat := r.sequences(c), c.int("repeat", 1)
	if repeat < 0 {
		c.fail("repeat cannot be negative")
	}
	r.reserveItems(capped.Product(repeat, len(all)))
	rows := []value{newTuple()}
	for width, items := range slices.Repeat(all, repeat) {
		r.reserveItems(capped.Product(capped.Product(len(rows), len(items)), width+1))
		var longer []value
		for _, row := range rows {
			for _, item := range items {
				longer = append(longer, newTuple(append(slices.Clip(row.(*list).items), item)...))
			}
		}
		rows = longer
	}
	return newList(rows)
}

// arrangements is permutations and combinations.
func arrangements(r *run, c *call) value {
	items := r.items(c.subject)
	size := c.int("r", 0)
	if c.name == "permutations" && c.get("r") == nil {
		size = len(items)
	}
	if size < 0 {
		c.fail("r cannot be negative")
	}
	var rows []value
	var extend func(chosen, left []value)
	extend = func(chosen, left []value) {
		r.descend()
		defer r.ascend()
		if len(chosen) == size {
			rows = r.grown(rows, newTuple(chosen...))
			return
		}
		for i := 0; i < len(left) && len(left) >= size-len(chosen); i++ {
			rest := left[i+1:]
			if c.name == "permutations" {
				rest = slices.Concat(left[:i], rest)
			}
			r.charge(len(left))
			extend(append(slices.Clip(chosen), left[i]), rest)
		}
	}
	extend(nil, items)
	return newList(rows)
}
