package jinja

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

// attributeOrItem is of.name, or nil. A method comes before a key.
func (r *run) attributeOrItem(of value, name string) value {
	if result := r.attribute(of, name); result != nil {
		return result
	}
	return r.item(of, starlark.String(name))
}

// index is of[key]. A key comes before a method.
func (r *run) index(of, key value) value {
	if isUndefined(of) {
		return of
	}
	if result := r.item(of, key); result != nil {
		return result
	}
	if name, ok := asText(key); ok {
		if result := r.attribute(of, name); result != nil {
			return result
		}
	}
	r.checkDefined(key)
	return r.missing("%s has no item %v", aType(of), r.brief(key))
}

// attribute returns what Python's getattr does, or nil.
func (r *run) attribute(of value, name string) value {
	if strings.HasPrefix(name, "__") && strings.HasSuffix(name, "__") && !isUndefined(of) {
		fail("Python's special attributes, such as %q, are not supported", name)
	}
	switch of := of.(type) {
	case *undefined:
		return of
	case blank:
		fail("%s has no attributes", aType(of))
	case *namespace:
		return of.fields.field(name)
	case *loop:
		return of.attribute(name)
	case *macro:
		return of.attribute(name)
	case *object:
		if of.attribute != nil {
			return of.attribute(name)
		}
	case *list:
		if i := slices.Index([]string{"grouper", "list"}, name); i >= 0 && of.kind == group {
			return of.at(i)
		}
		if i := slices.Index([]string{"start", "stop", "step"}, name); i >= 0 && of.kind == numberRange {
			return starlark.MakeInt(of.bounds[i])
		}
	}
	return methodOf(of, name)
}

// item returns what Python's [] does, or nil.
func (r *run) item(of, key value) value {
	index, isIndex := asIndex(defined(key))
	switch of := of.(type) {
	case *dict:
		if _, ok := keyOf(key); ok {
			return of.get(key)
		}
	case *list:
		if i, inside := resolveIndex(index, len(of.items)); isIndex && inside {
			return of.at(i)
		}
	case starlark.String, markup:
		if !isIndex {
			return nil
		}
		characters := r.characters(of)
		if i, inside := resolveIndex(index, len(characters)); inside {
			return like(of, string(characters[i]))
		}
	case blank:
		fail("%s has no items", aType(of))
	}
	return nil
}

// resolveIndex resolves an index that may count from the end.
func resolveIndex(index, length int) (resolved int, inside bool) {
	if index < 0 {
		index += length
	}
	return index, 0 <= index && index < length
}

func (r *run) characters(v value) []rune {
	text, _ := asText(v)
	r.charge(len(text) / 4)
	return []rune(text)
}

// like returns text as the same kind of string as v.
func like(v value, text string) value {
	if original, ok := v.(markup); ok {
		return markup{text: text, doubtful: original.doubtful}
	}
	return starlark.String(text)
}

func (r *run) slice(of, startValue, stopValue, stepValue value) value {
	switch of := of.(type) {
	case *undefined:
		return of
	case starlark.String, markup:
		characters := r.characters(of)
		start, stop, step := sliceBounds(len(characters), startValue, stopValue, stepValue)
		return like(of, string(sliced(characters, start, stop, step)))
	case *list:
		start, stop, step := sliceBounds(len(of.items), startValue, stopValue, stepValue)
		if of.kind == numberRange {
			first, stride := of.bounds[0], of.bounds[2]
			return r.newRange(first+start*stride, first+stop*stride, step*stride)
		}
		r.charge(stepCount(start, stop, step))
		return of.derived(sliced(of.items, start, stop, step))
	}
	fail("cannot take a slice of %s", aType(of))
	return nil
}

func sliceBounds(length int, startValue, stopValue, stepValue value) (start, stop, step int) {
	number := func(v value) int {
		index, ok := asIndex(v)
		if !ok {
			fail("a slice takes ints, not %s", typeName(v))
		}
		return index
	}
	step = 1
	if stepValue != starlark.None {
		step = number(stepValue)
	}
	if step == 0 {
		fail("a slice's step cannot be 0")
	}
	lowest, highest := 0, length
	start, stop = lowest, highest
	if step < 0 {
		lowest, highest = -1, length-1
		start, stop = highest, lowest
	}
	bound := func(v value, fallback int) int {
		if v == starlark.None {
			return fallback
		}
		index, _ := resolveIndex(number(v), length)
		return min(max(index, lowest), highest)
	}
	return bound(startValue, start), bound(stopValue, stop), step
}

func sliced[T any](items []T, start, stop, step int) []T {
	result := make([]T, stepCount(start, stop, step))
	for i := range result {
		result[i] = items[start+i*step]
	}
	return result
}

// strictGetter is like getter, but fails on what is undefined, as all filters but map and select do.
func (r *run) strictGetter(attribute value) func(value) value {
	get := r.getter(attribute, nil)
	return func(item value) value { return defined(get(item)) }
}

// getter returns a function that follows a filter's attribute argument, such as "a.b.0".
// What is undefined becomes fallback, unless that is nil.
func (r *run) getter(attribute, fallback value) func(value) value {
	var keys []value
	if text, ok := asText(attribute); ok {
		for part := range strings.SplitSeq(text, ".") {
			key := value(starlark.String(part))
			if isDigits(part) {
				key = parseInt(part, 10)
			}
			keys = r.grown(keys, key)
		}
	} else if attribute != nil {
		keys = []value{attribute}
	}
	return func(item value) value {
		r.charge(4 * len(keys))
		for _, key := range keys {
			item = r.index(item, key)
			if fallback != nil && (isUndefined(item) || is[blank](item)) {
				item = fallback
			}
		}
		return item
	}
}
