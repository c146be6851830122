package jinja

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.starlark.net/starlark"
	"golang.org/x/text/cases"
	"golang.org/x/text/language"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/pyre"
)

func isASCII(text string) bool {
	return !strings.ContainsFunc(text, func(c rune) bool { return c > unicode.MaxASCII })
}

// checkUTF8 refuses what Python could not hold. A script gets such a string by slicing inside a character.
func checkUTF8(text string) {
	if !utf8.ValidString(text) {
		fail("a string is not valid UTF-8")
	}
}

func isDigits(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// upper, unlike strings.ToUpper, knows that one character may become two.
func upper(text string) string {
	if isASCII(text) {
		return strings.ToUpper(text)
	}
	return cases.Upper(language.Und).String(text)
}

func lower(text string) string {
	if isASCII(text) {
		return strings.ToLower(text)
	}
	return cases.Lower(language.Und).String(text)
}

func isUpper(c rune) bool { return unicode.In(c, unicode.Upper, unicode.Other_Uppercase) }
func isLower(c rune) bool { return unicode.In(c, unicode.Lower, unicode.Other_Lowercase) }
func isCased(c rune) bool { return isUpper(c) || isLower(c) || unicode.IsTitle(c) }

// allCased is Python's islower or isupper.
func allCased(text string, inCase func(rune) bool) bool {
	return strings.ContainsFunc(text, inCase) && !strings.ContainsFunc(text, func(c rune) bool { return isCased(c) && !inCase(c) })
}

func capitalize(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	head := upper(text[:size])
	if first > unicode.MaxASCII {
		head = cases.Title(language.Und).String(text[:size])
	}
	return head + lower(text)[len(lower(text[:size])):]
}

// eachWord changes each run of characters that are in a word.
func eachWord(text string, inWord func(rune) bool, change func(string) string) string {
	var out strings.Builder
	for text != "" {
		start := strings.TrimLeftFunc(text, func(c rune) bool { return !inWord(c) })
		after := strings.TrimLeftFunc(start, inWord)
		out.WriteString(text[:len(text)-len(start)])
		out.WriteString(change(start[:len(start)-len(after)]))
		text = after
	}
	return out.String()
}

func (r *run) join(items []value, separator string) value {
	out := r.newBuffer()
	for i, item := range items {
		if i > 0 {
			out.write(separator)
		}
		out.write(r.str(item))
	}
	return out.value()
}

// splitLines is Python's splitlines.
func (r *run) splitLines(text string, keepEnds bool) []string {
	const lineEnds = "\n\r\v\f\x1c\x1d\x1e\u0085\u2028\u2029"
	var lines []string
	for text != "" {
		end := strings.IndexAny(text, lineEnds)
		if end < 0 {
			return append(lines, text)
		}
		_, size := utf8.DecodeRuneInString(text[end:])
		if strings.HasPrefix(text[end:], "\r\n") {
			size = 2
		}
		line := text[:end]
		if keepEnds {
			line = text[:end+size]
		}
		lines, text = append(lines, line), text[end+size:]
		r.countItems(len(lines))
	}
	return lines
}

// countItems is called for each item of a list that grows, with their number so far.
func (r *run) countItems(count int) {
	r.charge(1)
	if count%(1<<14) == 0 {
		check(r.environment.Meter.ReserveItems(count))
	}
}

// split is Python's split.
func (r *run) split(c *call, text, separator string) []string {
	limit := c.int("maxsplit", -1)
	if c.optional("sep") != nil {
		if separator == "" {
			c.fail("the separator is empty")
		}
		count := strings.Count(text, separator)
		if limit >= 0 {
			count = min(count, limit)
		}
		r.reserveItems(count + 1)
		return strings.SplitN(text, separator, count+1)
	}
	var parts []string
	for {
		text = strings.TrimLeftFunc(text, pyre.IsSpace)
		end := strings.IndexFunc(text, pyre.IsSpace)
		switch {
		case text == "":
			return parts
		case end < 0 || len(parts) == limit:
			return append(parts, text)
		}
		parts, text = append(parts, text[:end]), text[end:]
		r.countItems(len(parts))
	}
}

func reversedText(text string) string {
	characters := []rune(text)
	slices.Reverse(characters)
	return string(characters)
}

// strip removes the characters of an argument, or else white space, with strings.TrimFunc or one like it.
func (r *run) strip(c *call, text string, trim func(string, func(rune) bool) string) value {
	if c.optional("chars") == nil {
		return starlark.String(trim(text, pyre.IsSpace))
	}
	set := c.text("chars")
	return starlark.String(trim(text, func(character rune) bool {
		r.charge(len(set) / 256)
		return strings.ContainsRune(set, character)
	}))
}

// pad fills text up to a width, on the side that a format's <, > or ^ means.
func (r *run) pad(text string, width int, align byte, fill string) string {
	missing := max(0, width-utf8.RuneCountInString(text))
	left := missing / 2
	switch align {
	case '<':
		left = 0
	case '>':
		left = missing
	}
	return r.repeat(fill, left) + text + r.repeat(fill, missing-left)
}

// center differs from ^ in where an odd space goes.
func (r *run) center(text string, width int, fill string) string {
	missing := width - utf8.RuneCountInString(text)
	if missing > 0 && missing%2 == 1 && width%2 == 1 {
		text = fill + text
	}
	return r.pad(text, width, '^', fill)
}

// splitAt is strings.Split within the limit.
func (r *run) splitAt(text, separator string) []string {
	r.reserveItems(strings.Count(text, separator) + 1)
	return strings.Split(text, separator)
}
