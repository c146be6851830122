package jinja

import (
	"fmt"
	"math"
	"strconv"
	"strings"
	"unicode"

	"go.starlark.net/starlark"
)

// longestNumber is the most digits that Python reads or writes for an int.
const longestNumber = 4300

// str is Python's str.
func (r *run) str(v value) string {
	switch v := defined(v).(type) {
	case starlark.String:
		return string(v)
	case markup:
		return v.text
	case blank:
		return ""
	case starlark.NoneType, starlark.Bool:
		return v.String()
	case starlark.Int:
		text := v.String()
		r.charge(len(text))
		if len(text) > longestNumber {
			fail("this int has too many digits to print")
		}
		return text
	case starlark.Float:
		return floatText(float64(v))
	case *list, *dict:
		return r.repr(v)
	case *object:
		if v.function != nil && is[*dict](v.subject) {
			panic(errorf("cannot print the method %s", v.name).withHint(fmt.Sprintf("call it; to read the key of that name, write [%q]", v.name)))
		}
	}
	fail("cannot print %s", aType(v))
	return ""
}

// repr is Python's repr.
func (r *run) repr(v value) string {
	out := r.newBuffer()
	r.writeRepr(out, v)
	return out.String()
}

// brief is the start of a value's repr, for an error.
func (r *run) brief(v value) string {
	if text, ok := asText(v); ok {
		return fmt.Sprintf("%.60q", text)
	}
	if isNumber(v) {
		return fmt.Sprintf("%.60s", r.str(v))
	}
	return "that is " + aType(v)
}

func (r *run) writeRepr(out *buffer, v value) {
	r.descend()
	defer r.ascend()
	switch v := v.(type) {
	case starlark.String:
		out.write(r.quote(string(v), false))
	case markup:
		out.write("Markup(", r.quote(v.certain(), false), ")")
	case blank:
		out.write("Undefined")
	case *list:
		r.writeList(out, v)
	case *dict:
		separator := ""
		out.write("{")
		for key, item := range v.entries() {
			out.write(separator, r.repr(key), ": ")
			r.writeRepr(out, item)
			separator = ", "
		}
		out.write("}")
	default:
		out.write(r.str(v))
	}
}

func (r *run) writeList(out *buffer, l *list) {
	if l.kind == numberRange {
		text := fmt.Sprintf("range(%d, %d, %d)", l.bounds[0], l.bounds[1], l.bounds[2])
		if l.bounds[2] == 1 {
			text = fmt.Sprintf("range(%d, %d)", l.bounds[0], l.bounds[1])
		}
		out.write(text)
		return
	}
	opening, closing := "[", "]"
	if l.isTuple() {
		opening, closing = "(", ")"
		if len(l.items) == 1 {
			closing = ",)"
		}
	}
	out.write(opening)
	for i, item := range l.all() {
		if i > 0 {
			out.write(", ")
		}
		r.writeRepr(out, item)
	}
	out.write(closing)
}

// quote writes a string as Python's repr does, or its ascii.
func (r *run) quote(text string, onlyASCII bool) string {
	mark := "'"
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		mark = `"`
	}
	return mark + r.escapeEach(text, func(c rune) string {
		if i := strings.IndexRune("\\\n\r\t"+mark, c); i >= 0 {
			return `\` + (`\nrt` + mark)[i:i+1]
		}
		if unicode.IsPrint(c) && (c <= unicode.MaxASCII || !onlyASCII) {
			return ""
		}
		return codeEscape(c, "x")
	}) + mark
}

// codeEscape writes \x, \u or \U with a character's code. The verb gives the case of its digits.
func codeEscape(c rune, verb string) string {
	switch {
	case c <= 0xff:
		return fmt.Sprintf(`\x%02`+verb, c)
	case c <= 0xffff:
		return fmt.Sprintf(`\u%04`+verb, c)
	}
	return fmt.Sprintf(`\U%08`+verb, c)
}

// escapeEach replaces the characters for which escape gives anything.
func (r *run) escapeEach(text string, escape func(rune) string) string {
	r.charge(len(text) / 2)
	checkUTF8(text)
	out, start := r.newBuffer(), 0
	for i, c := range text {
		if escaped := escape(c); escaped != "" {
			out.write(text[start:i], escaped)
			start = i + len(string(c))
		}
	}
	if start == 0 {
		return text
	}
	out.write(text[start:])
	return out.String()
}

// floatText writes a float as Python does.
func floatText(number float64) string {
	size := math.Abs(number)
	switch {
	case math.IsNaN(number):
		return "nan"
	case math.IsInf(number, 0):
		return strings.TrimPrefix(strings.ToLower(fmt.Sprint(number)), "+")
	case size >= 1e16 || size < 1e-4 && size != 0:
		return strconv.FormatFloat(number, 'e', -1, 64)
	case number == math.Trunc(number):
		return strconv.FormatFloat(number, 'f', 1, 64)
	}
	return strconv.FormatFloat(number, 'f', -1, 64)
}
