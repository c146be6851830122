package jinja

import (
	"cmp"
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

// formatter is one call of a string's method format.
type formatter struct {
	run      *run
	call     *call
	next     int // the argument that {} stands for
	numbered bool
}

func formatFields(r *run, c *call) value {
	return starlark.String((&formatter{run: r, call: c}).expand(c.subjectText(), 2))
}

// expand replaces the fields of a format. Their specs may have fields too, down to that many levels.
func (f *formatter) expand(format string, levels int) string {
	out := f.run.newBuffer()
	for {
		start := strings.IndexAny(format, "{}")
		if start < 0 {
			out.write(format)
			return out.String()
		}
		out.write(format[:start])
		format = format[start:]
		if len(format) > 1 && format[1] == format[0] {
			out.write(format[:1])
			format = format[2:]
			continue
		}
		end := closingBrace(format)
		if end < 0 || levels == 0 {
			f.call.fail("the braces do not match; write {{ or }} for a brace itself")
		}
		out.write(f.field(format[1:end], levels))
		format = format[end+1:]
	}
}

func closingBrace(text string) int {
	depth := 0
	for i := range len(text) {
		switch {
		case text[i] == '{':
			depth++
		case text[i] == '}' && depth <= 1:
			return cmp.Or(i, -1)
		case text[i] == '}':
			depth--
		}
	}
	return -1
}

func (f *formatter) field(field string, levels int) string {
	r := f.run
	field, specText, _ := strings.Cut(field, ":")
	name, conversion, converts := strings.Cut(field, "!")
	v := f.argument(name)
	switch {
	case conversion == "s":
		v = starlark.String(r.str(v))
	case conversion == "r":
		v = starlark.String(r.repr(v))
	case converts:
		f.call.fail("only !s and !r can convert a field")
	}
	specText = f.expand(specText, levels-1)
	if specText == "" {
		return r.str(v)
	}
	return r.formatValue(v, specText)
}

func (f *formatter) argument(field string) value {
	name, keys, _ := strings.Cut(field, "[")
	index := -1
	var v value
	switch {
	case name == "":
		index = f.next
		f.next++
	case isDigits(name):
		index, f.numbered = (&scanner{name}).number(), true
	case !strings.ContainsAny(name, ".{"):
		v = f.call.keyword(name)
	}
	if f.numbered && f.next > 0 {
		f.call.fail("{} and {0} cannot be mixed")
	}
	if 0 <= index && index < len(f.call.positional) {
		v = f.call.positional[index]
	}
	if name != field {
		v = f.follow(v, keys)
	}
	if v == nil {
		f.call.fail("there is no value for the field %q", field)
	}
	return v
}

// follow reads keys that are written as "a][0]". It gives nil if one is not there.
func (f *formatter) follow(v value, keys string) value {
	keys, closed := strings.CutSuffix(keys, "]")
	for text := range strings.SplitSeq(keys, "][") {
		if v == nil || !closed || text == "" || strings.Contains(text, "]") {
			return nil
		}
		key := value(starlark.String(text))
		if isDigits(text) {
			key = parseInt(text, 10)
		}
		v = f.run.item(defined(v), key)
	}
	return v
}

func (r *run) formatValue(v value, text string) string {
	s, zero := parseSpec(text)
	fallback := byte('<')
	if isNumber(v) && zero {
		fallback = '='
	} else if isNumber(v) {
		fallback = '>'
	}
	s.align = cmp.Or(s.align, fallback)
	whole, isInt := asInt(v)
	verbIn := func(verbs string) bool { return strings.IndexByte(verbs, s.verb) >= 0 }
	switch {
	case s.grouping != "" && (s.align == '=' && s.fill == "0" || s.grouping == "," && verbIn("boxX")):
	case is[starlark.String](v) && verbIn("\x00s") && s.sign == "" && s.grouping == "" && !s.alternate && s.align != '=':
		return r.formatText(r.str(v), s)
	case isInt && verbIn("\x00dboxX") && s.precision < 0:
		return r.formatInt(whole, s)
	case isNumber(v) && (verbIn("eEfFgG%") || s.verb == 0 && s.precision < 0):
		float, _ := asFloat(v)
		return r.formatFloat(float, s)
	}
	fail("format: %q is not supported for %s", text, aType(v))
	return ""
}

// parseSpec reads what follows a field's colon, and whether its width starts with 0.
func parseSpec(text string) (s spec, zero bool) {
	in := &scanner{text}
	if _, size := utf8.DecodeRuneInString(text); (&scanner{text[size:]}).one("<>^=") != "" {
		s.fill, in.rest = text[:size], text[size:]
	}
	s.align = (in.one("<>^=") + "\x00")[0]
	s.sign, s.alternate = in.one("+- "), in.one("#") != ""
	zero = s.fill == "" && in.one("0") != ""
	if zero {
		s.fill = "0"
	}
	s.fill = cmp.Or(s.fill, " ")
	s.width = in.number()
	s.grouping = in.one(",_")
	s.precision = -1
	hasPrecision := in.one(".") != ""
	if hasPrecision {
		s.precision = in.number()
	}
	s.verb = (in.one("sdboxXeEfFgG%") + "\x00")[0]
	if in.rest != "" || hasPrecision && s.precision < 0 {
		fail("format: %q is not supported", text)
	}
	return s, zero
}
