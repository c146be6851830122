package schema

import (
	"bytes"
	"encoding/json"
	"strconv"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/starprov/starprov/runtime"
)

// Extras is what a runtime.Value cannot hold of a provider's value. Its keys are paths, with each
// step quoted.
type Extras struct {
	// Types holds the actual type of each attribute that may have any.
	Types map[string]json.RawMessage `json:"types,omitempty"`
	// Numbers holds the numbers that have more digits than a float.
	Numbers map[string]json.Number `json:"numbers,omitempty"`
}

func newExtras() Extras {
	return Extras{Types: map[string]json.RawMessage{}, Numbers: map[string]json.Number{}}
}

// Attributes converts a provider's value for scripts and for state, with sensitive parts secret.
func (o *Object) Attributes(v cty.Value) (runtime.Value, Extras) {
	extras := newExtras()
	return extras.value(v, &Field{Type: o.Type, Nested: o, Nesting: Single}, ""), extras
}

func (e Extras) value(v cty.Value, f *Field, path string) (result runtime.Value) {
	t := v.Type()
	if f.Type == cty.DynamicPseudoType && t != cty.DynamicPseudoType {
		e.Types[path], _ = ctyjson.MarshalType(t) // it fails only for types that the wire cannot carry
	}
	switch {
	case v.IsNull():
		return runtime.Value{}
	case !v.IsKnown(), t.IsSetType() && !v.IsWhollyKnown() && t.ElementType().IsPrimitiveType():
		result = runtime.Unknown() // of such a set, neither the order nor the length is known
	case t == cty.String:
		result = runtime.String(v.AsString())
	case t == cty.Bool:
		result = runtime.Bool(v.True())
	case t == cty.Number:
		result = e.number(v, path)
	case isKeyed(t):
		var fields []runtime.Field
		for key, element := range v.Elements() {
			name := key.AsString()
			fields = append(fields, runtime.Field{Key: name, Value: e.value(element, f.part(t, name, 0), below(path, name))})
		}
		result = runtime.Map(fields...)
	default:
		items := make([]runtime.Value, v.LengthInt())
		for i, element := range v.AsValueSlice() {
			items[i] = e.value(element, f.part(t, "", i), below(path, strconv.Itoa(i)))
		}
		result = runtime.List(items...)
	}
	if f.Sensitive {
		return result.Secret()
	}
	return result
}

func below(path, step string) string { return path + strconv.Quote(step) }

// part describes one element of a value of f, whose actual type is given.
func (f *Field) part(actual cty.Type, name string, index int) *Field {
	declared := f.Type
	if declared == cty.DynamicPseudoType {
		declared = actual
	}
	var part Field
	switch {
	case declared.IsCollectionType():
		part.Type = declared.ElementType()
	case declared.IsTupleType():
		part.Type = declared.TupleElementType(index)
	default:
		part.Type = declared.AttributeType(name)
	}
	if f.isSingle() {
		if inner := f.Nested.Field(name); inner != nil {
			named := *inner
			named.Type = part.Type
			return &named
		}
	} else if f.Nested != nil {
		part.Nested = f.Nested
		part.Nesting = Single
	}
	return &part
}

func (e Extras) number(v cty.Value, path string) runtime.Value {
	number := v.AsBigFloat()
	if number.IsInt() {
		integer, _ := number.Int(nil)
		return runtime.BigInt(integer)
	}
	nearest, _ := number.Float64()
	if text := number.Text('g', -1); !number.IsInf() && text != strconv.FormatFloat(nearest, 'g', -1, 64) {
		e.Numbers[path] = json.Number(text)
	}
	return runtime.Float(nearest)
}

// WithoutRemoved returns stored attributes less those, at any depth, that the type t no longer has.
func WithoutRemoved(v runtime.Value, t cty.Type) runtime.Value {
	if t.IsCollectionType() {
		return MapParts(v, func(_ int, _ string, element runtime.Value) runtime.Value {
			return WithoutRemoved(element, t.ElementType())
		})
	}
	if !t.IsObjectType() || v.Kind() != runtime.KindMap {
		return v
	}
	var kept []runtime.Field
	for name, value := range v.Fields() {
		if t.HasAttribute(name) {
			kept = append(kept, runtime.Field{Key: name, Value: WithoutRemoved(value, t.AttributeType(name))})
		}
	}
	return runtime.Map(kept...)
}

// JSON returns stored attributes in the form in which providers read state of any version.
func (e Extras) JSON(attributes runtime.Value) []byte {
	var out bytes.Buffer
	e.writeJSON(&out, attributes.Reveal(), "")
	return out.Bytes()
}

func (e Extras) writeJSON(out *bytes.Buffer, v runtime.Value, path string) {
	if actual, dynamic := e.Types[path]; dynamic {
		out.WriteString(`{"type":` + string(actual) + `,"value":`)
		defer out.WriteByte('}')
	}
	comma := ""
	switch exact, long := e.Numbers[path]; {
	case long:
		out.WriteString(exact.String())
	case v.Kind() == runtime.KindUnknown:
		out.WriteString("null")
	case v.Kind() == runtime.KindMap:
		out.WriteByte('{')
		for key, item := range v.Fields() {
			out.WriteString(comma + scalarJSON(runtime.String(key)) + ":")
			e.writeJSON(out, item, below(path, key))
			comma = ","
		}
		out.WriteByte('}')
	case v.Kind() == runtime.KindList:
		out.WriteByte('[')
		for i := range v.Len() {
			out.WriteString(comma)
			e.writeJSON(out, v.Index(i), below(path, strconv.Itoa(i)))
			comma = ","
		}
		out.WriteByte(']')
	default:
		out.WriteString(scalarJSON(v))
	}
}

func scalarJSON(v runtime.Value) string {
	text, _ := v.MarshalJSON() // it never fails
	return string(text)
}
