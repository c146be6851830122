package schema

import (
	"errors"
	"fmt"
	"math"
	"math/big"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/starprov/starprov/runtime"
)

// Config converts a script's arguments for owner, such as "aws_instance", and reports all that is
// wrong with them. Paths become relative to dir.
func (o *Object) Config(arguments runtime.Value, owner, dir string) (cty.Value, error) {
	c := converter{owner: owner, dir: dir}
	if arguments.IsNull() {
		arguments = runtime.Map()
	}
	config := c.object(o, arguments, "")
	return config, errors.Join(c.faults...)
}

type converter struct {
	owner, dir string
	faults     []error
}

func (c *converter) fail(path, hint, format string, args ...any) {
	c.faults = append(c.faults, &runtime.Diagnostic{Summary: fmt.Sprintf(format, args...), Hint: hint, Argument: path})
}

// mismatch never quotes the value, which may be secret.
func (c *converter) mismatch(want cty.Type, v runtime.Value, path string) cty.Value {
	c.fail(path, "", "%s must be %s, not %s", path, withArticle(typeName(want)), withArticle(v.Kind().String()))
	return cty.UnknownVal(want)
}

func withArticle(noun string) string {
	if strings.ContainsAny(noun[:1], "aeiou") {
		return "an " + noun
	}
	return "a " + noun
}

func (c *converter) object(o *Object, v runtime.Value, path string) cty.Value {
	if v.Kind() == runtime.KindUnknown {
		return cty.UnknownVal(o.Type)
	}
	if v.Kind() != runtime.KindMap {
		return c.mismatch(o.Type, v, path)
	}
	meant := c.checkNames(o, v, path)
	fields := make(map[string]cty.Value, len(o.Fields))
	for _, f := range o.Fields {
		given := v.Get(f.Name)
		at := join(path, f.Name)
		if !given.IsNull() && f.Settable() {
			fields[f.Name] = c.field(f, given, at)
			continue
		}
		fields[f.Name] = f.absent()
		if !given.IsNull() {
			c.fail(at, "leave it out; it can be read as an attribute", "%s is set by the provider", at)
		} else if f.Required && !slices.Contains(meant, "did you mean "+f.Name+"?") {
			c.fail(path, "", "%s needs the argument %s", c.owner, at)
		}
	}
	return cty.ObjectVal(fields)
}

// checkNames reports the keys that o lacks, and returns the hints that it gave.
func (c *converter) checkNames(o *Object, v runtime.Value, path string) (hints []string) {
	for name := range v.Fields() {
		if o.Field(name) == nil {
			settable := slices.DeleteFunc(o.Names(), func(name string) bool { return !o.Field(name).Settable() })
			hint := runtime.DidYouMean(name, settable)
			if path == "" && (name == "count" || name == "for_each") {
				hint = "declare each in a `for` loop, under a name of its own"
			}
			c.fail(join(path, name), hint, "%s has no argument %s", c.owner, join(path, name))
			hints = append(hints, hint)
		}
	}
	return hints
}

func (c *converter) field(f *Field, v runtime.Value, path string) cty.Value {
	object := func(v runtime.Value, path string) cty.Value { return c.object(f.Nested, v, path) }
	switch {
	case f.Nested == nil || v.Kind() == runtime.KindUnknown:
		return c.value(f.Type, v, path)
	case f.isSingle() && v.Kind() == runtime.KindList && v.Len() == 0:
		return f.absent()
	case f.isSingle() && v.Kind() == runtime.KindList && v.Len() == 1:
		return object(v.Index(0), path)
	case f.isSingle():
		return object(v, path)
	case f.Nesting == Map:
		return c.keyed(f.Type, v, path, object)
	case v.Kind() == runtime.KindMap:
		c.checkCount(f, 1, path)
		return sequence(f.Type, []cty.Value{object(v, path)})
	case v.Kind() != runtime.KindList:
		return c.mismatch(cty.List(f.Nested.Type), v, path)
	}
	var items []cty.Value
	for i := range v.Len() {
		if item := v.Index(i); !item.IsNull() {
			items = append(items, object(item, join(path, strconv.Itoa(i))))
		}
	}
	if !slices.ContainsFunc(items, func(item cty.Value) bool { return !item.IsKnown() }) {
		c.checkCount(f, len(items), path)
	} else if f.Block { // providers expect each block to be known, if the list is
		return cty.UnknownVal(f.Type)
	}
	return c.unify(f.Type, sequence(f.Type, items), path)
}

func (c *converter) checkCount(f *Field, count int, path string) {
	if count < f.MinItems {
		c.fail(path, "", "%s needs at least %d, and has %d", path, f.MinItems, count)
	} else if f.MaxItems > 0 && count > f.MaxItems {
		c.fail(path, "", "%s takes at most %d, and has %d", path, f.MaxItems, count)
	}
}

func (c *converter) value(t cty.Type, v runtime.Value, path string) cty.Value {
	dynamic := t == cty.DynamicPseudoType
	element := func(v runtime.Value, path string) cty.Value {
		if dynamic {
			return c.value(t, v, path)
		}
		return c.value(t.ElementType(), v, path)
	}
	switch kind := v.Kind(); {
	case kind == runtime.KindNull:
		return cty.NullVal(t)
	case kind == runtime.KindUnknown:
		return cty.UnknownVal(t)
	case t.IsObjectType():
		return c.object(objectOf(t, true), v, path)
	case t.IsMapType() || dynamic && kind == runtime.KindMap:
		return c.keyed(t, v, path, element)
	case t.IsCollectionType() && kind == runtime.KindMap && t.ElementType().IsObjectType():
		return sequence(t, []cty.Value{element(v, path)})
	case t.IsPrimitiveType() || dynamic && kind != runtime.KindList:
		return c.primitive(t, v, path)
	case kind != runtime.KindList:
		return c.mismatch(t, v, path)
	case t.IsTupleType() && t.Length() != v.Len():
		c.fail(path, "", "%s must have %d items, not %d", path, t.Length(), v.Len())
		return cty.UnknownVal(t)
	}
	items := make([]cty.Value, v.Len())
	for i := range items {
		if at := join(path, strconv.Itoa(i)); t.IsTupleType() {
			items[i] = c.value(t.TupleElementType(i), v.Index(i), at)
		} else {
			items[i] = element(v.Index(i), at)
		}
	}
	return c.unify(t, sequence(t, items), path)
}

func (c *converter) keyed(t cty.Type, v runtime.Value, path string, element func(runtime.Value, string) cty.Value) cty.Value {
	if v.Kind() != runtime.KindMap {
		return c.mismatch(t, v, path)
	}
	entries := make(map[string]cty.Value, v.Len())
	for key, item := range v.Fields() {
		entries[key] = element(item, join(path, key))
	}
	return c.unify(t, keyed(t, entries), path)
}

// unify gives the elements of a collection of "any" one type.
func (c *converter) unify(t cty.Type, v cty.Value, path string) cty.Value {
	if !t.IsCollectionType() || v.Type().IsCollectionType() {
		return v
	}
	unified, err := convert.Convert(v, t)
	if err != nil {
		c.fail(path, "", "the items of %s must all be of one type", path)
		return cty.UnknownVal(t)
	}
	return unified
}

func (c *converter) primitive(t cty.Type, v runtime.Value, path string) cty.Value {
	var natural cty.Value
	switch v.Kind() {
	case runtime.KindBool:
		natural = cty.BoolVal(v.AsBool())
	case runtime.KindInt:
		natural = cty.NumberVal(new(big.Float).SetInt(v.AsInt()))
	case runtime.KindFloat:
		if math.IsNaN(v.AsFloat()) || math.IsInf(v.AsFloat(), 0) {
			c.fail(path, "", "%s must be a finite number", path)
			return cty.UnknownVal(t)
		}
		natural = decimal(v.AsFloat())
	case runtime.KindPath:
		natural = cty.StringVal(c.relative(v.AsString()))
	case runtime.KindString:
		if !utf8.ValidString(v.AsString()) {
			c.fail(path, "providers take only text; pass binary data through base64.encode", "%s is not valid UTF-8", path)
			return cty.UnknownVal(t)
		}
		natural = cty.StringVal(v.AsString())
	default:
		return c.mismatch(t, v, path)
	}
	converted, err := convert.Convert(natural, t)
	if err != nil {
		return c.mismatch(t, v, path)
	}
	return converted
}

// decimal returns the number that was written, 0.1, rather than the float nearest to it.
func decimal(f float64) cty.Value { return cty.MustParseNumberVal(strconv.FormatFloat(f, 'g', -1, 64)) }

// relative keeps the place of the checkout out of state.
func (c *converter) relative(path string) string {
	if relative, err := filepath.Rel(c.dir, path); err == nil {
		return filepath.ToSlash(relative)
	}
	return path
}
