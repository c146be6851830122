package value

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// What stands in place of a value that cannot be shown.
const (
	secretText  = "(secret)"
	unknownText = "(known after apply)"
)

// String returns v as a script would write it, with secrets and unknowns replaced by a note.
func (v Value) String() string {
	switch {
	case v.IsSecret():
		return secretText
	case v.Kind() == KindUnknown:
		return unknownText
	case v.Kind() == KindNull:
		return "None"
	case v.Kind() == KindBool && v.AsBool():
		return "True"
	case v.Kind() == KindBool:
		return "False"
	case v.Kind() == KindInt:
		return v.AsInt().String()
	case v.Kind() == KindFloat:
		return formatFloat(v.AsFloat())
	case v.Kind() == KindString || v.Kind() == KindPath:
		return strconv.Quote(v.AsString())
	}
	parts := make([]string, v.Len())
	for i := range parts {
		parts[i] = v.Index(i).String()
		if v.Kind() == KindMap {
			parts[i] = strconv.Quote(v.data.keys[i]) + ": " + parts[i]
		}
	}
	if v.Kind() == KindMap {
		return "{" + strings.Join(parts, ", ") + "}"
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func formatFloat(f float64) string {
	text := strconv.FormatFloat(f, 'g', -1, 64)
	if !strings.ContainsAny(text, ".eIN") {
		text += ".0"
	}
	return text
}

// MarshalJSON writes v as plain JSON, with secrets and unknowns replaced by a note.
func (v Value) MarshalJSON() ([]byte, error) { return AppendJSON(nil, v), nil }

// AppendJSON appends what [Value.MarshalJSON] returns.
// It is for starprov's own use, and may change.
func AppendJSON(out []byte, v Value) []byte {
	switch kind := v.Kind(); {
	case v.IsSecret(), kind == KindUnknown, kind == KindFloat && !isFinite(v.AsFloat()):
		return appendJSONString(out, v.String())
	case kind == KindNull:
		return append(out, "null"...)
	case kind == KindBool:
		return strconv.AppendBool(out, v.AsBool())
	case kind == KindString, kind == KindPath:
		return appendJSONString(out, v.AsString())
	case kind == KindInt, kind == KindFloat:
		return append(out, v.String()...)
	}
	return AppendJSONWith(out, v, func(key string) string { return key }, AppendJSON)
}

// AppendJSONWith appends a list or a map as JSON. key spells each key, and element appends each element.
// It is for starprov's own use, and may change.
func AppendJSONWith(out []byte, v Value, key func(string) string, element func([]byte, Value) []byte) []byte {
	brackets := "[]"
	if v.Kind() == KindMap {
		brackets = "{}"
	}
	out = append(out, brackets[0])
	for i := range v.Len() {
		if i > 0 {
			out = append(out, ',')
		}
		if v.Kind() == KindMap {
			out = append(appendJSONString(out, key(v.data.keys[i])), ':')
		}
		out = element(out, v.Index(i))
	}
	return append(out, brackets[1])
}

func isFinite(f float64) bool { return !math.IsNaN(f) && !math.IsInf(f, 0) }

func appendJSONString(out []byte, s string) []byte {
	out = append(out, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case r == '\n':
			out = append(out, `\n`...)
		case r < ' ':
			out = fmt.Appendf(out, `\u%04x`, r)
		default:
			out = append(out, string(r)...)
		}
	}
	return append(out, '"')
}
