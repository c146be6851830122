package term

import (
	"math"
	"math/big"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/value"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/functions"
)

// native carries a value with its exact type from one computation of a module to the next.
type native struct{ value cty.Value }

// Type implements [value.Native].
func (native) Type() string { return "terraform" }

// Plain returns v as the runtime's data, in which what is marked is secret.
func Plain(v cty.Value) runtime.Value {
	if v.IsMarked() {
		unmarked, _ := v.Unmark()
		if unmarked.IsNull() {
			return runtime.Value{} // it has nothing to hide, and stays an argument that is left out
		}
		return Plain(unmarked).Secret()
	}
	switch t := v.Type(); {
	case !v.IsKnown():
		return runtime.Unknown()
	case v.IsNull():
		return runtime.Value{}
	case t == cty.String:
		return runtime.String(v.AsString())
	case t == cty.Bool:
		return runtime.Bool(v.True())
	case t == cty.Number:
		return plainNumber(v.AsBigFloat())
	}
	var keys []string
	items := make([]runtime.Value, 0, v.LengthInt())
	isKeyed := v.Type().IsMapType() || v.Type().IsObjectType()
	for key, element := range v.Elements() {
		if isKeyed {
			keys = append(keys, key.AsString())
		}
		items = append(items, Plain(element))
	}
	if isKeyed {
		return value.MapFrom(keys, items)
	}
	return runtime.List(items...)
}

func plainNumber(number *big.Float) runtime.Value {
	const longest = 65536 // bits; 1e999999999 is an integer too
	if number.IsInt() && number.MantExp(nil) <= longest {
		integer, _ := number.Int(nil)
		return runtime.BigInt(integer)
	}
	nearest, _ := number.Float64()
	return runtime.Float(nearest)
}

// Typed returns v as a value of type t. What does not fit t, or has no type in it, becomes a tuple or an object.
func Typed(v runtime.Value, t cty.Type) cty.Value {
	if v.IsSecret() {
		return Typed(value.Unmarked(v), t).Mark(functions.Sensitive)
	}
	var natural cty.Value
	switch v.Kind() {
	case runtime.KindNull:
		return cty.NullVal(t)
	case runtime.KindUnknown:
		return cty.UnknownVal(t)
	case runtime.KindList:
		return typedList(v, t)
	case runtime.KindMap:
		return typedMap(v, t)
	case runtime.KindBool:
		natural = cty.BoolVal(v.AsBool())
	case runtime.KindInt:
		natural = cty.NumberVal(new(big.Float).SetPrec(512).SetInt(v.AsInt()))
	case runtime.KindFloat:
		natural = typedFloat(v.AsFloat())
	default:
		natural = cty.StringVal(v.AsString())
	}
	if t == cty.DynamicPseudoType || t == natural.Type() {
		return natural
	}
	converted, err := convert.Convert(natural, t)
	if err != nil {
		return natural
	}
	return converted
}

// typedFloat returns the number that was written, 0.1, rather than the float nearest to it.
func typedFloat(f float64) cty.Value {
	switch {
	case math.IsNaN(f):
		return cty.NullVal(cty.Number)
	case math.IsInf(f, 0):
		return cty.NumberFloatVal(f)
	}
	return cty.MustParseNumberVal(strconv.FormatFloat(f, 'g', -1, 64))
}

func typedList(v runtime.Value, t cty.Type) cty.Value {
	items := make([]cty.Value, v.Len())
	fits := t.IsListType() || t.IsSetType()
	for i := range items {
		of := cty.DynamicPseudoType
		if t.IsListType() || t.IsSetType() {
			of = t.ElementType()
		} else if t.IsTupleType() && i < t.Length() {
			of = t.TupleElementType(i)
		}
		items[i] = Typed(v.Index(i), of)
		fits = fits && items[i].Type().Equals(items[0].Type())
	}
	switch {
	case !fits:
		return cty.TupleVal(items)
	case t.IsSetType() && len(items) == 0:
		return cty.SetValEmpty(t.ElementType())
	case t.IsSetType():
		return cty.SetVal(items)
	case len(items) == 0:
		return cty.ListValEmpty(t.ElementType())
	}
	return cty.ListVal(items)
}

func typedMap(v runtime.Value, t cty.Type) cty.Value {
	entries := make(map[string]cty.Value, v.Len())
	fits := t.IsMapType()
	if t.IsObjectType() {
		for name, of := range t.AttributeTypes() {
			entries[name] = cty.NullVal(of) // state that an older provider wrote may lack it
		}
	}
	first := cty.NilType
	for key, item := range v.Fields() {
		of := cty.DynamicPseudoType
		if t.IsMapType() {
			of = t.ElementType()
		} else if t.IsObjectType() && t.HasAttribute(key) {
			of = t.AttributeType(key)
		}
		entry := Typed(item, of)
		if first == cty.NilType {
			first = entry.Type()
		}
		entries[key] = entry
		fits = fits && entry.Type().Equals(first)
	}
	switch {
	case !fits:
		return cty.ObjectVal(entries)
	case len(entries) == 0:
		return cty.MapValEmpty(t.ElementType())
	}
	return cty.MapVal(entries)
}

// The limits on a value that has a name.
const (
	maxItems = 1_000_000
	maxBytes = 32 << 20
)

// IsTooLarge reports whether v has more than a million items or 32 MiB of text. It stops counting there,
// so values that double from one local to the next cost no more than that.
func IsTooLarge(v cty.Value) bool {
	items, bytes := 0, 0
	var exceeds func(cty.Value) bool
	exceeds = func(v cty.Value) bool {
		v, _ = v.Unmark()
		items++
		switch {
		case !v.IsKnown() || v.IsNull():
		case v.Type() == cty.String:
			bytes += len(v.AsString())
		case v.CanIterateElements():
			for _, element := range v.Elements() {
				if exceeds(element) {
					return true
				}
			}
		}
		return items > maxItems || bytes > maxBytes
	}
	return exceeds(v)
}
