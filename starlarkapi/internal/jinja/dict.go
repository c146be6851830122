package jinja

import (
	"iter"
	"maps"
	"math"
	"slices"
	"strconv"

	"go.starlark.net/starlark"
)

// dict keeps its keys in order. One that comes from outside reads its source only as far as it must,
// so that a template which wants one host of thousands pays for one.
type dict struct {
	internal
	keys   []value
	values map[hashKey]value // nil for a key of source that has not been read
	owner  *owner            // nil until it is adopted
	source starlark.IterableMapping
	listed bool // keys has those of source
}

func (*dict) Type() string { return "dict" }

// dictOf takes names and values in turn.
func dictOf(pairs ...value) *dict {
	d := &dict{}
	for pair := range slices.Chunk(pairs, 2) {
		d.set(pair[0], pair[1])
	}
	return d
}

// hashKey is equal for keys that Python takes for equal.
type hashKey struct {
	kind byte
	text string
}

// keyOf also reports whether v can be a key.
func keyOf(v value) (hashKey, bool) {
	const longestTuple = 1 << 16
	switch v := defined(v).(type) {
	case starlark.String, markup:
		text, _ := asText(v)
		return hashKey{'s', text}, true
	case starlark.NoneType:
		return hashKey{kind: 'n'}, true
	case starlark.Bool, starlark.Int:
		number, _ := asInt(v)
		return hashKey{'i', number.String()}, true
	case starlark.Float:
		if whole, err := starlark.NumberToInt(v); err == nil && math.Trunc(float64(v)) == float64(v) {
			return keyOf(whole)
		}
		return hashKey{'f', v.String()}, true
	case *list:
		if v.kind == plainList {
			return hashKey{}, false
		}
		if v.isTuple() {
			return tupleKey(v, longestTuple, maxNesting)
		}
	case *dict:
		return hashKey{}, false
	}
	fail("%s cannot be a key", aType(v))
	return hashKey{}, false
}

func tupleKey(l *list, room, depth int) (hashKey, bool) {
	var text []byte
	for _, item := range l.all() {
		if depth == 0 || len(text) > room {
			fail("this tuple is too large for a key")
		}
		var key hashKey
		var ok bool
		if inner, isList := item.(*list); isList && inner.isTuple() {
			key, ok = tupleKey(inner, room-len(text), depth-1)
		} else {
			key, ok = keyOf(item)
		}
		if !ok {
			return hashKey{}, false
		}
		text = append(strconv.AppendInt(text, int64(len(key.text)), 10), key.kind)
		text = append(text, key.text...)
	}
	return hashKey{'t', string(text)}, true
}

func mustKey(v value) hashKey {
	key, ok := keyOf(v)
	if !ok {
		fail("%s cannot be a key", aType(v))
	}
	return key
}

// list reads the keys of the source.
func (d *dict) list() {
	if d.values == nil {
		d.values = map[hashKey]value{}
	}
	if d.source == nil || d.listed {
		return
	}
	d.listed = true
	early := d.values
	d.values = map[hashKey]value{}
	for key := range starlark.Elements(d.source) {
		hash := mustKey(d.owner.adopt(key))
		if _, twice := d.values[hash]; twice {
			fail("a dict has both a bool and the number that Jinja takes it for as keys")
		}
		d.keys, d.values[hash] = append(d.keys, d.owner.adopt(key)), early[hash]
		if !is[starlark.String](key) {
			d.values[hash] = d.read(key)
		}
	}
}

func (d *dict) read(key starlark.Value) value {
	item, found, err := d.source.Get(key)
	if err == nil && !found {
		return nil
	}
	return provided(item, err)
}

func (d *dict) len() int {
	d.list()
	return len(d.keys)
}

// get returns nil for a key that is not there.
func (d *dict) get(key value) value {
	hash := mustKey(key)
	if hash.kind != 's' {
		d.list()
	}
	item, isKey := d.values[hash]
	if item == nil && d.source != nil && (isKey || !d.listed) {
		item = d.read(starlark.String(hash.text))
	}
	if item == nil || d.owner == nil {
		return item
	}
	if d.values == nil {
		d.values = map[hashKey]value{}
	}
	item = d.owner.adopt(item)
	d.values[hash] = item
	return item
}

func (d *dict) field(name string) value { return d.get(starlark.String(name)) }

func (d *dict) set(key, item value) {
	d.list()
	hash := mustKey(key)
	if _, isKey := d.values[hash]; !isKey {
		d.keys = append(d.keys, key)
	}
	d.values[hash] = item
}

// remove takes time in proportion to the dict's size.
func (d *dict) remove(key value) {
	d.list()
	hash := mustKey(key)
	delete(d.values, hash)
	d.keys = slices.DeleteFunc(slices.Clone(d.keys), func(other value) bool { return mustKey(other) == hash })
}

func (d *dict) entries() iter.Seq2[value, value] {
	return func(yield func(value, value) bool) {
		d.list()
		for _, key := range d.keys {
			if !yield(key, d.get(key)) {
				return
			}
		}
	}
}

func (d *dict) clone() *dict {
	copied := *d
	copied.keys, copied.values = slices.Clone(d.keys), maps.Clone(d.values)
	return &copied
}

// pairs returns the keys and values as tuples.
func (r *run) pairs(d *dict) []value {
	r.reserveItems(d.len())
	items := make([]value, 0, d.len())
	for key, item := range d.entries() {
		items = append(items, newTuple(key, defined(item)))
	}
	return items
}

// update adds to d from a dict, or from pairs.
func (r *run) update(d *dict, from value) {
	if is[blank](from) {
		fail("a dict cannot be made from %s", aType(from))
	}
	if other, ok := from.(*dict); ok {
		from = newList(r.pairs(other))
	}
	for _, pair := range r.items(from) {
		parts := r.items(pair)
		if len(parts) != 2 {
			fail("a dict is made from pairs")
		}
		d.set(parts[0], parts[1])
	}
}
