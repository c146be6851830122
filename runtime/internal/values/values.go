package values

import (
	"math"
	"strconv"
	"strings"

	"github.com/starprov/starprov/runtime/value"
)

// Absent reports whether v is null or not known yet.
func Absent(v value.Value) bool { return v.IsNull() || v.Kind() == value.KindUnknown }

// WholeNumber also takes digits as text, which is how a command's output gives a port.
func WholeNumber(v value.Value) (int, bool) {
	if v.Kind() == value.KindString {
		number, err := strconv.Atoi(strings.TrimSpace(v.AsString()))
		return number, err == nil
	}
	f := v.AsFloat()
	return int(f), (v.Kind() == value.KindInt || v.Kind() == value.KindFloat) && f == math.Trunc(f) && math.Abs(f) < 1<<53
}

// Shorten returns the start of text's first line, marked if there was more.
func Shorten(text string, most int) string {
	line, rest, _ := strings.Cut(strings.TrimSpace(text), "\n")
	count := 0
	for i := range line {
		if count++; count > most {
			return line[:i] + "..."
		}
	}
	if rest != "" {
		return strings.TrimSpace(line) + " ..."
	}
	return line
}

// Strings returns texts as a list.
func Strings(texts []string) value.Value {
	items := make([]value.Value, len(texts))
	for i, text := range texts {
		items[i] = value.String(text)
	}
	return value.List(items...)
}

var emptyMap = value.Map()

// OrEmptyMap returns v, or an empty map if v is null.
func OrEmptyMap(v value.Value) value.Value {
	if v.IsNull() {
		return emptyMap
	}
	return v
}

// IsEmpty reports whether v is null, or a list or a map with nothing in it.
func IsEmpty(v value.Value) bool {
	return v.IsNull() || (v.Kind() == value.KindList || v.Kind() == value.KindMap) && v.Len() == 0
}

// PlainText returns a string as it is, and anything else as a script would write it.
func PlainText(v value.Value) string {
	if kind := v.Kind(); v.IsSecret() || kind != value.KindString && kind != value.KindPath {
		return v.String()
	}
	return v.AsString()
}

// MapText rewrites the strings and paths in v, which all become strings.
func MapText(v value.Value, rewrite func(string) string) value.Value {
	if v.Kind() != value.KindString && v.Kind() != value.KindPath {
		v, _ = value.MapItems(v, func(item value.Value) (value.Value, error) { return MapText(item, rewrite), nil })
	} else if text := rewrite(v.AsString()); text != v.AsString() || v.Kind() == value.KindPath {
		return value.String(text).SecretLike(v)
	}
	return v
}

// ListPaths names the first few changes, for a reason.
func ListPaths(paths []string) string {
	const most = 3
	if len(paths) > most {
		return strings.Join(paths[:most], ", ") + " and others"
	}
	return strings.Join(paths, ", ")
}
