package values

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/runtime/value"
)

// Absent reports whether v is null or not known yet.
func Absent(v value.Value) bool { return v.IsNull() || v.Kind() == value.KindUnknown }

// WholeNumber reads a number that has no fraction. It also takes digits as text, which is how a command's output gives a port.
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
		count++
		if count > most {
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
		return MapItems(v, func(item value.Value) value.Value { return MapText(item, rewrite) })
	}
	text := rewrite(v.AsString())
	if v.Kind() == value.KindString && text == v.AsString() {
		return v // it may have its digest already
	}
	return value.String(text).SecretLike(v)
}

// ListPaths joins the first few of some names, for a message.
func ListPaths(paths []string) string {
	const most = 3
	if len(paths) > most {
		return strings.Join(paths[:most], ", ") + " and others"
	}
	return strings.Join(paths, ", ")
}

// Flatten returns the items of a list and of the lists in it, or a single value as one item.
func Flatten(v value.Value) []value.Value {
	if Absent(v) {
		return nil
	}
	return appendFlat(nil, v)
}

func appendFlat(items []value.Value, v value.Value) []value.Value {
	if v.Kind() != value.KindList {
		return append(items, v)
	}
	for item := range v.Items() {
		items = appendFlat(items, item)
	}
	return items
}

// MapItems is [value.MapItems] for a replacement that cannot fail.
func MapItems(v value.Value, replace func(value.Value) value.Value) value.Value {
	mapped, _ := value.MapItems(v, func(item value.Value) (value.Value, error) { return replace(item), nil })
	return mapped
}

// ShareItems is [MapItems], but returns v itself if no element is replaced, so that its holders go on sharing it.
func ShareItems(v value.Value, replace func(value.Value) value.Value) value.Value {
	var items []value.Value
	for i := range v.Len() {
		item := replace(v.Index(i))
		if items == nil && item != v.Index(i) {
			items = slices.Collect(v.Items())
		}
		if items != nil {
			items[i] = item
		}
	}
	switch {
	case items == nil:
		return v
	case v.Kind() == value.KindMap:
		return value.Marked(value.MapFrom(value.Keys(v), items), value.SecrecyOf(v))
	}
	return value.Marked(value.List(items...), value.SecrecyOf(v))
}
