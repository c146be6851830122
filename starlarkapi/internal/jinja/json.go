package jinja

import (
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"unicode/utf16"

	"go.starlark.net/starlark"
)

func jsonFilters() functions {
	const options = "ensure_ascii? separators?"
	return functions{
		"to_json":      {"| indent? sort_keys? " + options, func(r *run, c *call) value { return r.toJSON(c, starlark.None, false) }},
		"to_nice_json": {"indent? sort_keys? | " + options, func(r *run, c *call) value { return r.toJSON(c, starlark.MakeInt(4), true) }},
		"tojson":       {"indent?", htmlSafeJSON},
		"from_json":    {"", fromJSON},
	}
}

// jsonWriter writes what Python's json.dumps does.
type jsonWriter struct {
	run                 *run
	out                 *buffer
	indent              string
	multiline           bool
	comma, colon        string
	sortKeys, onlyASCII bool
	// strict is for Jinja's own filter, which takes no range, and sorts keys before they are strings.
	strict bool
}

func (r *run) toJSON(c *call, indent value, sortKeys bool) value {
	w := &jsonWriter{
		run: r, out: r.newBuffer(), comma: ", ", colon: ": ",
		sortKeys: c.flag("sort_keys", sortKeys), onlyASCII: c.flag("ensure_ascii", true), strict: c.name == "tojson",
	}
	indent = c.or("indent", indent)
	w.multiline = indent != starlark.None
	if width, ok := asIndex(indent); ok {
		w.indent = r.repeat(" ", width)
	} else if w.multiline {
		w.indent = c.text("indent")
	}
	if w.multiline || c.name == "to_nice_json" {
		w.comma = ","
	}
	if separators := c.optional("separators"); separators != nil && c.name == "to_json" {
		pair := r.items(separators)
		if len(pair) != 2 || !is[starlark.String](pair[0]) || !is[starlark.String](pair[1]) {
			c.wrongType("separators", "two strings")
		}
		w.comma, w.colon = r.str(pair[0]), r.str(pair[1])
	}
	w.write(c.subject, 0)
	return w.out.value()
}

func htmlSafeJSON(r *run, c *call) value {
	return markup{text: r.escapeEach(r.str(r.toJSON(c, starlark.None, true)), func(character rune) string {
		if !strings.ContainsRune(`<>&'`, character) {
			return ""
		}
		return fmt.Sprintf(`\u%04x`, character)
	})}
}

func (w *jsonWriter) write(v value, depth int) {
	r := w.run
	r.descend()
	defer r.ascend()
	switch v := v.(type) {
	case *list:
		if v.kind == numberRange && w.strict {
			fail("tojson cannot write a range")
		}
		w.container("[", "]", v.all(), depth, func(item value) { w.write(item, depth+1) })
	case *dict:
		w.container("{", "}", w.fields(v), depth, func(field value) {
			key, item := field.(*list).items[0], field.(*list).items[1]
			w.out.write(w.quote(w.scalar(key)), w.colon)
			w.write(item, depth+1)
		})
	case starlark.String, markup:
		w.out.write(w.quote(r.str(v)))
	default:
		w.out.write(w.scalar(v))
	}
}

// fields returns a dict's pairs, in the order in which they are written.
func (w *jsonWriter) fields(d *dict) []value {
	r := w.run
	if !w.strict && slices.ContainsFunc(r.elements(d), func(key value) bool { return !is[starlark.String](key) }) {
		named := &dict{}
		for key, item := range d.entries() {
			named.set(starlark.String(w.scalar(key)), item)
		}
		d = named
	}
	pairs := r.pairs(d)
	if w.sortKeys {
		r.sortBy(pairs, func(pair value) value { return pair.(*list).items[0] }, false)
	}
	return pairs
}

func (w *jsonWriter) container(opening, closing string, items []value, depth int, write func(value)) {
	newline := func(depth int) {
		if w.multiline {
			w.out.write("\n", w.run.repeat(w.indent, depth))
		}
	}
	w.out.write(opening)
	for i, item := range items {
		if i > 0 {
			w.out.write(w.comma)
		}
		newline(depth + 1)
		write(item)
	}
	if len(items) > 0 {
		newline(depth)
	}
	w.out.write(closing)
}

// scalar writes a value without quotes.
func (w *jsonWriter) scalar(v value) string {
	switch v := v.(type) {
	case starlark.NoneType:
		return "null"
	case starlark.Bool:
		return strings.ToLower(v.String())
	case starlark.Float:
		if math.IsInf(float64(v), 0) || math.IsNaN(float64(v)) {
			return strings.NewReplacer("inf", "Infinity", "nan", "NaN").Replace(floatText(float64(v)))
		}
	case starlark.Int, starlark.String, markup:
	default:
		fail("cannot write %s in JSON here", aType(v))
	}
	return w.run.str(v)
}

func (w *jsonWriter) quote(text string) string {
	return `"` + w.run.escapeEach(text, func(c rune) string {
		if i := strings.IndexRune("\"\\\n\r\t\b\f", c); i >= 0 {
			return `\` + `"\nrtbf`[i:i+1]
		}
		if c >= ' ' && (c <= '~' || !w.onlyASCII) {
			return ""
		}
		escaped := ""
		for _, unit := range utf16.AppendRune(nil, c) {
			escaped += fmt.Sprintf(`\u%04x`, unit)
		}
		return escaped
	}) + `"`
}

func fromJSON(r *run, c *call) value {
	text := c.subjectText()
	r.charge(len(text))
	if err := json.Unmarshal([]byte(text), new(json.RawMessage)); err != nil {
		c.fail("the text is not JSON: %v", err)
	}
	if strings.Contains(text, `"__ansible_`) {
		c.fail("Ansible's own markers in JSON are not supported")
	}
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	return r.decodeJSON(decoder, !strings.Contains(strings.ToLower(text), `\ud`))
}

// decodeJSON reads valid JSON. Go replaces half of a surrogate pair, so where there may be one, that character is refused.
func (r *run) decodeJSON(decoder *json.Decoder, noSurrogates bool) (result value) {
	r.descend()
	defer r.ascend()
	token, _ := decoder.Token()
	switch token := token.(type) {
	case bool:
		return starlark.Bool(token)
	case string:
		if !noSurrogates && strings.ContainsRune(token, '\ufffd') {
			fail("from_json: a string has half of a surrogate pair")
		}
		return starlark.String(token)
	case json.Number:
		if whole := parseInt(string(token), 10); whole != nil {
			return whole
		}
		number, _ := parseFloat(string(token))
		return starlark.Float(number)
	case json.Delim:
		var items []value
		for decoder.More() {
			items = r.grown(items, r.decodeJSON(decoder, noSurrogates))
		}
		_, _ = decoder.Token()
		if token == '{' {
			return dictOf(items...)
		}
		return newList(items)
	}
	return starlark.None
}
