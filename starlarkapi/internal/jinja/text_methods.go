package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/pyre"
)

func textMethods() functions {
	methods := functions{
		"upper":        {"", changesText(upper)},
		"lower":        {"", changesText(lower)},
		"capitalize":   {"", changesText(capitalize)},
		"title":        {"", changesText(func(text string) string { return eachWord(text, isCased, capitalize) })},
		"strip":        {"chars? /", stripping(strings.TrimFunc)},
		"lstrip":       {"chars? /", stripping(strings.TrimLeftFunc)},
		"rstrip":       {"chars? /", stripping(strings.TrimRightFunc)},
		"removeprefix": {"part /", removing(strings.TrimPrefix)},
		"removesuffix": {"part /", removing(strings.TrimSuffix)},
		"startswith":   {"part start? end? /", hasEnd(strings.HasPrefix)},
		"endswith":     {"part start? end? /", hasEnd(strings.HasSuffix)},
		"find":         {"part start? end? /", finding(strings.Index, false)},
		"rfind":        {"part start? end? /", finding(strings.LastIndex, false)},
		"index":        {"part start? end? /", finding(strings.Index, true)},
		"rindex":       {"part start? end? /", finding(strings.LastIndex, true)},
		"count":        {"part start? end? /", countParts},
		"partition":    {"sep /", partition},
		"rpartition":   {"sep /", partition},
		"split":        {"sep? maxsplit?", splitText},
		"rsplit":       {"sep? maxsplit?", splitFromRight},
		"join":         {"items /", joinTexts},
		"ljust":        {"width fill? /", justify},
		"rjust":        {"width fill? /", justify},
		"center":       {"width fill? /", justify},
		"zfill":        {"width /", zeroFill},
		"format":       {"* **", formatFields},
		"splitlines": {"keepends?", func(r *run, c *call) value {
			return r.textList(r.splitLines(c.subjectText(), c.flag("keepends", false)))
		}},
		"replace": {"old new / count?", func(r *run, c *call) value {
			return starlark.String(r.replace(c.subjectText(), c.text("old"), c.text("new"), c.int("count", -1)))
		}},
		"islower":   {"", func(_ *run, c *call) value { return starlark.Bool(allCased(c.subjectText(), isLower)) }},
		"isupper":   {"", func(_ *run, c *call) value { return starlark.Bool(allCased(c.subjectText(), isUpper)) }},
		"isascii":   {"", func(_ *run, c *call) value { return starlark.Bool(isASCII(c.subjectText())) }},
		"isalpha":   {"", allOf(unicode.IsLetter)},
		"isalnum":   {"", allOf(func(c rune) bool { return unicode.IsLetter(c) || unicode.IsNumber(c) })},
		"isspace":   {"", allOf(pyre.IsSpace)},
		"isdecimal": {"", allOf(unicode.IsDigit)},
		"isdigit":   {"", allOf(isDigit)},
		"isnumeric": {"", allOf(isDigit)},
	}
	for name := range strings.FieldsSeq("casefold encode expandtabs format_map isidentifier isprintable istitle maketrans swapcase translate") {
		methods[name] = function{"* **", unsupported}
	}
	return methods
}

// isDigit refuses the characters for which Go has no table of what Python says.
func isDigit(c rune) bool {
	if !unicode.IsDigit(c) && (unicode.IsNumber(c) || unicode.Is(unicode.Han, c)) {
		fail("it is not supported to ask whether %q is a digit", c)
	}
	return unicode.IsDigit(c)
}

func changesText(change func(string) string) func(*run, *call) value {
	return func(r *run, c *call) value {
		text := r.str(c.subject)
		r.charge(len(text) / 2)
		return starlark.String(change(text))
	}
}

func stripping(trim func(string, func(rune) bool) string) func(*run, *call) value {
	return func(r *run, c *call) value { return r.strip(c, r.str(c.subject), trim) }
}

func removing(trim func(text, part string) string) func(*run, *call) value {
	return func(_ *run, c *call) value { return starlark.String(trim(c.subjectText(), c.text("part"))) }
}

func allOf(is func(rune) bool) func(*run, *call) value {
	return func(_ *run, c *call) value {
		return starlark.Bool(c.subjectText() != "" && strings.TrimLeftFunc(c.subjectText(), is) == "")
	}
}

// window returns the part of the subject between start and end, and whether those are in order.
func (r *run) window(c *call) (text string, offset int, valid bool) {
	if len(c.positional) == 1 {
		return c.subjectText(), 0, true
	}
	characters := r.characters(c.subject)
	start, end, _ := sliceBounds(len(characters), c.get("start"), c.or("end", starlark.None), starlark.None)
	return string(characters[start:max(start, end)]), start, start <= end && c.optionalInt("start", 0) <= len(characters)
}

func hasEnd(has func(text, part string) bool) func(*run, *call) value {
	return func(r *run, c *call) value {
		text, _, valid := r.window(c)
		parts := []value{c.get("part")}
		if several, ok := parts[0].(*list); ok && several.isTuple() {
			parts = r.elements(several)
		}
		return starlark.Bool(slices.ContainsFunc(parts, func(v value) bool {
			part, ok := asText(v)
			if !ok {
				c.wrongType("part", "a string or a tuple of strings")
			}
			return valid && has(text, part)
		}))
	}
}

func finding(find func(text, part string) int, required bool) func(*run, *call) value {
	return func(r *run, c *call) value {
		text, offset, valid := r.window(c)
		if at := find(text, c.text("part")); at >= 0 && valid {
			return starlark.MakeInt(offset + utf8.RuneCountInString(text[:at]))
		}
		if required {
			c.fail("the string does not have that part")
		}
		return starlark.MakeInt(-1)
	}
}

func countParts(r *run, c *call) value {
	text, _, valid := r.window(c)
	count := strings.Count(text, c.text("part"))
	if !valid {
		count = 0
	}
	return starlark.MakeInt(count)
}

func partition(r *run, c *call) value {
	text, separator := c.subjectText(), c.text("sep")
	if separator == "" {
		c.fail("the separator is empty")
	}
	at, parts := strings.Index(text, separator), []string{text, "", ""}
	if c.name == "rpartition" {
		at, parts = strings.LastIndex(text, separator), []string{"", "", text}
	}
	if at >= 0 {
		parts = []string{text[:at], separator, text[at+len(separator):]}
	}
	return newTuple(r.textList(parts).items...)
}

func (c *call) separator() string {
	if c.optional("sep") == nil {
		return ""
	}
	return c.text("sep")
}

func splitText(r *run, c *call) value {
	if is[markup](c.subject) {
		c.wrongType(subjectName, "a plain string")
	}
	return r.textList(r.split(c, c.subjectText(), c.separator()))
}

func splitFromRight(r *run, c *call) value {
	parts := r.split(c, reversedText(c.subjectText()), reversedText(c.separator()))
	slices.Reverse(parts)
	for i, part := range parts {
		parts[i] = reversedText(part)
	}
	return r.textList(parts)
}

func joinTexts(r *run, c *call) value {
	items := r.items(c.get("items"))
	for _, item := range items {
		if _, ok := asText(item); !ok {
			panic(c.errorf("an item is %s, not a string", aType(item)).withHint("the filter join takes any value"))
		}
	}
	return r.join(items, c.subjectText())
}

func justify(r *run, c *call) value {
	text, width, fill := c.subjectText(), c.int("width", 0), c.textOr("fill", " ")
	if utf8.RuneCountInString(fill) != 1 {
		c.fail("the fill must be one character")
	}
	switch c.name {
	case "ljust":
		return starlark.String(r.pad(text, width, '<', fill))
	case "rjust":
		return starlark.String(r.pad(text, width, '>', fill))
	}
	return starlark.String(r.center(text, width, fill))
}

func zeroFill(r *run, c *call) value {
	sign, rest := cutSign(c.subjectText())
	return starlark.String(sign + r.pad(rest, c.int("width", 0)-len(sign), '>', "0"))
}

func cutSign(text string) (sign, rest string) {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		return text[:1], text[1:]
	}
	return "", text
}
