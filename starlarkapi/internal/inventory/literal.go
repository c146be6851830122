package inventory

import (
	"math/big"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// pythonLiteral returns the value that text has as a literal of Python, or nil if it is none. That is
// how an INI inventory gives a value its type. A tuple or a set is a list.
func pythonLiteral(text string) starlark.Value {
	p := &literalParser{rest: text}
	items, hadComma := p.items(0)
	switch {
	case p.failed || p.rest != "" || len(items) == 0:
		return nil
	case hadComma:
		return starlark.NewList(items)
	}
	return items[0]
}

type literalParser struct {
	rest   string
	depth  int
	failed bool
}

func (p *literalParser) fail() starlark.Value {
	p.failed = true
	return starlark.None
}

// next returns the first character after spaces, or zero at the end or at a comment.
func (p *literalParser) next() byte {
	p.rest = strings.TrimLeft(p.rest, " \t")
	if p.rest == "" || p.rest[0] == '#' {
		p.rest = ""
		return 0
	}
	return p.rest[0]
}

func (p *literalParser) take(c byte) bool {
	found := p.next() == c
	if found && c != 0 {
		p.rest = p.rest[1:]
	}
	return found
}

// items reads values with commas between them, up to end.
func (p *literalParser) items(end byte) (items []starlark.Value, hadComma bool) {
	for !p.failed && !p.take(end) {
		items = append(items, p.value())
		if p.take(',') {
			hadComma = true
		} else if p.next() != end {
			p.fail()
		}
	}
	return items, hadComma
}

func (p *literalParser) value() starlark.Value {
	p.depth++
	defer func() { p.depth-- }()
	switch {
	case p.depth > deferred.MaxNesting:
		return p.fail()
	case p.take('['):
		items, _ := p.items(']')
		return starlark.NewList(items)
	case p.take('('):
		items, hadComma := p.items(')')
		if len(items) == 1 && !hadComma {
			return items[0]
		}
		return starlark.NewList(items)
	case p.take('{'):
		return p.dict()
	case p.take('-'):
		return p.number("-")
	case p.take('+'):
		return p.number("")
	case p.startsString():
		return p.strings()
	}
	for word, value := range map[string]starlark.Value{"True": starlark.True, "False": starlark.False, "None": starlark.None} {
		if rest, found := strings.CutPrefix(p.rest, word); found {
			p.rest = rest
			return value
		}
	}
	return p.number("")
}

// dict also reads a set.
func (p *literalParser) dict() starlark.Value {
	dict := &starlark.Dict{}
	isSet := false
	for !p.failed && !p.take('}') {
		key := p.value()
		hasValue := p.take(':')
		isSet = isSet || !hasValue && dict.Len() == 0
		item := key
		if hasValue {
			item = p.value()
		}
		if hasValue == isSet || dict.SetKey(key, item) != nil || !p.take(',') && p.next() != '}' {
			return p.fail()
		}
	}
	if isSet {
		return starlark.NewList(dict.Keys())
	}
	return dict
}

var numberPattern = sync.OnceValue(func() *regexp.Regexp {
	const digits = `\d(?:_?\d)*`
	const exponent = `[eE][-+]?` + digits
	const float = `(?:` + digits + `\.(?:` + digits + `)?|\.` + digits + `)(?:` + exponent + `)?|` + digits + exponent
	return regexp.MustCompile(`^(?:(` + float + `)|0[xX](?:_?[\da-fA-F])+|0[oO](?:_?[0-7])+|0[bB](?:_?[01])+|[1-9](?:_?\d)*|0(?:_?0)*)`)
})

func (p *literalParser) number(sign string) starlark.Value {
	const longest = 4000
	if c := p.next(); c != '.' && (c < '0' || c > '9') {
		return p.fail()
	}
	match := numberPattern().FindStringSubmatch(p.rest)
	if match == nil || len(match[0]) > longest {
		return p.fail()
	}
	p.rest = p.rest[len(match[0]):]
	text := sign + strings.ReplaceAll(match[0], "_", "")
	if match[1] != "" {
		number, _ := strconv.ParseFloat(text, 64) // one that is too large is infinite, as in Python
		return starlark.Float(number)
	}
	number, _ := new(big.Int).SetString(text, 0)
	return starlark.MakeBigInt(number)
}

func (p *literalParser) startsString() bool {
	p.next()
	quote := strings.IndexAny(p.rest[:min(len(p.rest), 3)], `'"`)
	return quote >= 0 && slices.Contains([]string{"", "r", "u", "b", "br", "rb"}, strings.ToLower(p.rest[:quote]))
}

// strings reads one string, or several that follow each other.
func (p *literalParser) strings() starlark.Value {
	var text strings.Builder
	for !p.failed && p.startsString() {
		start := strings.IndexAny(p.rest, `'"`)
		isRaw := strings.ContainsAny(p.rest[:start], "rR")
		quote := p.rest[start : start+1]
		if strings.HasPrefix(p.rest[start:], strings.Repeat(quote, 3)) {
			quote = strings.Repeat(quote, 3)
		}
		p.rest = p.rest[start+len(quote):]
		for !p.failed && !strings.HasPrefix(p.rest, quote) {
			p.character(&text, isRaw)
		}
		p.rest = strings.TrimPrefix(p.rest, quote)
	}
	return starlark.String(text.String())
}

// character reads one byte or escape of a string.
func (p *literalParser) character(text *strings.Builder, isRaw bool) {
	const escapes, escaped = `\'"abfnrtv`, "\\'\"\a\b\f\n\r\t\v"
	if len(p.rest) < 2 {
		p.fail()
		return
	}
	length := 2
	switch c := p.rest[1]; {
	case p.rest[0] != '\\':
		length = 1
		text.WriteByte(p.rest[0])
	case isRaw || !strings.ContainsRune(escapes+"xuU01234567", rune(c)):
		text.WriteString(p.rest[:2])
	case strings.ContainsRune(escapes, rune(c)):
		text.WriteByte(escaped[strings.IndexByte(escapes, c)])
	default:
		length = p.codePoint(text)
	}
	p.rest = p.rest[min(length, len(p.rest)):]
}

// codePoint reads an escape that gives a character by its number, and returns the escape's length.
func (p *literalParser) codePoint(text *strings.Builder) int {
	start, base := 2, 16
	end := map[byte]int{'x': 4, 'u': 6, 'U': 10}[p.rest[1]]
	if end == 0 {
		start, base = 1, 8
		end = min(4, len(p.rest)-len(strings.TrimLeft(p.rest[1:], "01234567")))
	}
	number, err := strconv.ParseUint(p.rest[start:min(end, len(p.rest))], base, 31)
	if err != nil || !utf8.ValidRune(rune(number)) {
		p.fail()
	}
	text.WriteRune(rune(number))
	return end
}
