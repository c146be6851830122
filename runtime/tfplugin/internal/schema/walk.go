package schema

import (
	"strconv"
	"strings"

	"github.com/zclconf/go-cty/cty"
)

// present reports whether v has parts to look into.
func present(v cty.Value) bool { return v.IsKnown() && !v.IsNull() }

// Equal reports whether two values are known to be the same.
func Equal(a, b cty.Value) bool {
	if a.IsNull() || b.IsNull() {
		return a.IsNull() && b.IsNull()
	}
	if !a.IsWhollyKnown() || !b.IsWhollyKnown() {
		return false
	}
	return a.RawEquals(b) || a.Equals(b).RawEquals(cty.True)
}

func isKeyed(t cty.Type) bool { return t.IsMapType() || t.IsObjectType() }

// child returns what v holds under key, or null where there is nothing. A set has no keys.
func child(v, key cty.Value) cty.Value {
	switch t := v.Type(); {
	case !v.IsKnown():
		return cty.DynamicVal
	case v.IsNull() || t.IsSetType() || t.IsPrimitiveType() || isKeyed(t) != (key.Type() == cty.String):
	case t.IsObjectType():
		if t.HasAttribute(key.AsString()) {
			return v.GetAttr(key.AsString())
		}
	case v.HasIndex(key).True():
		return v.Index(key)
	}
	return cty.NullVal(cty.DynamicPseudoType)
}

// attribute returns a field of v, which may itself be null or unknown.
func attribute(v cty.Value, f *Field) cty.Value {
	switch {
	case !v.IsKnown():
		return cty.UnknownVal(f.Type)
	case v.IsNull():
		return cty.NullVal(f.Type)
	}
	return v.GetAttr(f.Name)
}

// mapElements returns a list, set, tuple, map or object with each element replaced.
func mapElements(v cty.Value, replace func(key, element cty.Value) cty.Value) cty.Value {
	if !present(v) || v.LengthInt() == 0 {
		return v
	}
	if isKeyed(v.Type()) {
		entries := map[string]cty.Value{}
		for key, element := range v.Elements() {
			entries[key.AsString()] = replace(key, element)
		}
		return keyed(v.Type(), entries)
	}
	var items []cty.Value
	for key, element := range v.Elements() {
		items = append(items, replace(key, element))
	}
	return sequence(v.Type(), items)
}

// sequence makes a list or a set like t, or a tuple if t is neither or the items differ in type.
func sequence(t cty.Type, items []cty.Value) cty.Value {
	switch {
	case t.IsListType() && len(items) == 0:
		return cty.ListValEmpty(t.ElementType())
	case t.IsSetType() && len(items) == 0:
		return cty.SetValEmpty(t.ElementType())
	case t.IsListType() && cty.CanListVal(items):
		return cty.ListVal(items)
	case t.IsSetType() && cty.CanSetVal(items):
		return cty.SetVal(items)
	}
	return cty.TupleVal(items)
}

// keyed makes a map like t, or an object if t is no map or the entries differ in type.
func keyed(t cty.Type, entries map[string]cty.Value) cty.Value {
	switch {
	case t.IsMapType() && len(entries) == 0:
		return cty.MapValEmpty(t.ElementType())
	case t.IsMapType() && cty.CanMapVal(entries):
		return cty.MapVal(entries)
	}
	return cty.ObjectVal(entries)
}

func (f *Field) isSingle() bool { return f.Nesting == Single || f.Nesting == Group }

// mapFields returns an object with each field replaced, innermost first.
func (o *Object) mapFields(v cty.Value, replace func(*Field, cty.Value) cty.Value) cty.Value {
	if !present(v) {
		return v
	}
	fields := make(map[string]cty.Value, len(o.Fields))
	for _, f := range o.Fields {
		value := v.GetAttr(f.Name)
		if f.isSingle() {
			value = f.Nested.mapFields(value, replace)
		} else if f.Nested != nil {
			value = mapElements(value, func(_, element cty.Value) cty.Value { return f.Nested.mapFields(element, replace) })
		}
		fields[f.Name] = replace(f, value)
	}
	return cty.ObjectVal(fields)
}

// WithoutWriteOnly returns v with every write-only attribute null.
func (o *Object) WithoutWriteOnly(v cty.Value) cty.Value {
	return o.mapFields(v, func(f *Field, value cty.Value) cty.Value {
		if f.WriteOnly {
			return cty.NullVal(f.Type)
		}
		return value
	})
}

// Normalize returns a provider's answer as it is kept: no write-only values, and no null where the
// older SDK means "no blocks".
func (o *Object) Normalize(v cty.Value) cty.Value {
	return o.mapFields(v, func(f *Field, value cty.Value) cty.Value {
		if f.WriteOnly || value.IsNull() && f.Block {
			return f.absent()
		}
		return value
	})
}

// absent returns the value of a field that was left out.
func (f *Field) absent() cty.Value {
	switch {
	case !f.Block || f.Nesting == Single:
		return cty.NullVal(f.Type)
	case f.Nesting == Map:
		return keyed(f.Type, nil)
	case f.Nesting != Group:
		return sequence(f.Type, nil)
	}
	fields := map[string]cty.Value{}
	for _, inner := range f.Nested.Fields {
		fields[inner.Name] = inner.absent()
	}
	return cty.ObjectVal(fields)
}

// keyText spells a key as it stands in a dotted path.
func keyText(key cty.Value) string {
	if key.Type() == cty.String {
		return key.AsString()
	}
	index, _ := key.AsBigFloat().Int64()
	return strconv.FormatInt(index, 10)
}

func join(path, step string) string { return strings.TrimPrefix(path+"."+step, ".") }
