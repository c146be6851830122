package jinja

import (
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
)

// owner is what has adopted a list or a dict. A run has one for its variables, and one for all else.
type owner struct{ run *run }

func (r *run) adopt(v value) value { return r.ofCalls.adopt(v) }

// adoptResult also turns a range into a list, as Ansible does with what a filter or a call returns.
func (r *run) adoptResult(v value) value {
	if numbers, ok := v.(*list); ok && numbers.kind == numberRange {
		v = newList(numbers.items)
	}
	return r.adopt(v)
}

// adopt gives a value as Ansible hands it to a filter or a call, or takes it from one or from a
// variable. A list or dict that was not adopted before is copied, and what is in the copy is
// adopted when it is read. This decides which changes a template sees, and keeps its inputs whole.
func (o *owner) adopt(v value) value {
	switch v := v.(type) {
	case starlark.NoneType, starlark.Bool, starlark.Int, starlark.Float, starlark.String,
		*undefined, blank, omitted, markup, *object, *namespace, *macro, *loop:
		return v
	case *list:
		if v.owner != nil || v.kind == numberRange {
			return v
		}
		o.run.charge(len(v.items) / 8)
		return &list{items: slices.Clone(v.items), kind: v.kind, owner: o}
	case *dict:
		if v.owner != nil {
			return v
		}
		o.run.charge(len(v.keys))
		copied := v.clone()
		copied.owner = o
		return copied
	case starlark.Bytes:
		return starlark.String(v)
	case starlark.Tuple:
		return &list{items: slices.Clone(v), kind: tuple, owner: o}
	case starlark.IterableMapping:
		return &dict{source: v, owner: o}
	case *starlarkstruct.Struct:
		fields := &dict{owner: o}
		for _, name := range v.AttrNames() {
			fields.set(starlark.String(name), provided(v.Attr(name)))
		}
		return fields
	case starlark.Iterable:
		return &list{items: slices.Collect(starlark.Elements(v)), owner: o}
	}
	fail("a template cannot use a %s", v.Type())
	return nil
}
