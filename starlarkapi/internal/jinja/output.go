package jinja

import (
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/capped"
)

// buffer builds a string within the limit.
type buffer struct {
	run  *run
	text strings.Builder
}

func (r *run) newBuffer() *buffer { return &buffer{run: r} }

func (b *buffer) write(texts ...string) {
	const between = 1 << 20
	for _, text := range texts {
		if size := b.text.Len() + len(text); size/between != b.text.Len()/between {
			b.run.reserve(size)
		}
		b.run.charge(1 + len(text)/bytesPerStep)
		b.text.WriteString(text)
	}
}

func (b *buffer) String() string { return b.text.String() }

func (b *buffer) value() value { return starlark.String(b.String()) }

// repeat is strings.Repeat within the limit.
func (r *run) repeat(text string, count int) string {
	r.reserve(capped.Product(len(text), count))
	return strings.Repeat(text, max(count, 0))
}

// replace is strings.Replace within the limit.
func (r *run) replace(text, old, replacement string, count int) string {
	found := strings.Count(text, old)
	if count >= 0 {
		found = min(found, count)
	}
	r.reserve(len(text) + capped.Product(found, len(replacement)-len(old)))
	r.charge(found)
	return strings.Replace(text, old, replacement, count)
}

// output collects what a template, a macro or a block prints. Ansible leaves None out, keeps a
// single value as it is, and turns lists and dicts into text only at the end.
type output struct {
	buffer
	count      int
	first      value
	firstPlace Place
	containers []printedContainer
}

type printedContainer struct {
	offset int // in the text
	place  Place
	value  value
}

func (r *run) newOutput() *output { return &output{buffer: buffer{run: r}} }

func (o *output) print(v value) {
	r := o.run
	if defined(v) == starlark.None {
		return
	}
	if o.count == 0 {
		o.first, o.firstPlace = v, r.place
	}
	o.count++
	switch v.(type) {
	case *list, *dict:
		o.containers = append(o.containers, printedContainer{o.text.Len(), r.place, v})
	case omitted:
	default:
		o.write(r.str(v))
	}
}

func (o *output) result() value {
	switch {
	case o.count == 0:
		return starlark.None
	case o.count == 1:
		return o.first
	case len(o.containers) == 0:
		return o.value()
	}
	r := o.run
	text, joined, start, place := o.String(), r.newBuffer(), 0, r.place
	for _, container := range o.containers {
		r.place = container.place
		joined.write(text[start:container.offset], r.str(r.finalize(container.value, false)))
		start = container.offset
	}
	r.place = place
	joined.write(text[start:])
	return joined.value()
}

// finalize copies a value as Ansible prints it: tuples become lists, and omit is dropped.
// The result of a whole template must also be plain data.
func (r *run) finalize(v value, whole bool) value {
	r.descend()
	defer r.ascend()
	switch v := defined(v).(type) {
	case *list:
		if v.kind == plainList || v.kind == tuple {
			result := &list{}
			for _, item := range v.all() {
				if item != omit {
					result.items = r.grown(result.items, r.finalize(item, whole))
				}
			}
			return result
		}
	case *dict:
		result := &dict{}
		for key, item := range v.entries() {
			if is[*list](key) {
				fail("cannot print a dict that has a tuple as a key")
			}
			if item != omit {
				result.set(key, r.finalize(item, whole))
			}
		}
		return result
	case starlark.NoneType, starlark.Bool, starlark.Int, starlark.Float, starlark.String, markup:
		return v
	}
	if whole {
		fail("a template's whole result cannot be %s", aType(v))
	}
	return v
}

// export turns a finalized value into Starlark's.
func (r *run) export(v value) starlark.Value {
	switch v := v.(type) {
	case markup:
		return starlark.String(v.text)
	case *list:
		items := make([]starlark.Value, len(v.items))
		for i, item := range v.items {
			items[i] = r.export(item)
		}
		return starlark.NewList(items)
	case *dict:
		result := starlark.NewDict(v.len())
		for key, item := range v.entries() {
			check(result.SetKey(r.export(key), r.export(item)))
		}
		return result
	}
	return v
}
