package pyre

import (
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	digits      = "0123456789"
	octalDigits = "01234567"
)

// IsSpace reports whether Python takes r for white space.
func IsSpace(r rune) bool { return unicode.IsSpace(r) || 0x1c <= r && r <= 0x1f }

func isWord(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsNumber(r) }

func isASCIILetter(r rune) bool { return r < utf8.RuneSelf && unicode.IsLetter(r) }

func between(low, high rune) character {
	return func(r rune) bool { return low <= r && r <= high }
}

// folded makes a set match both cases, if the flags ask for that.
func (p *parser) folded(set character) character {
	if p.flags&IgnoreCase == 0 {
		return set
	}
	onlyASCII := p.flags&ascii != 0
	return func(r rune) bool {
		for other := unicode.SimpleFold(r); other != r; other = unicode.SimpleFold(other) {
			if set(other) && (!onlyASCII || max(r, other) < utf8.RuneSelf) {
				return true
			}
		}
		return set(r)
	}
}

// category returns the set of \d, \s, \w or their capitals.
func (p *parser) category(letter string) character {
	set := map[string]character{"d": unicode.IsDigit, "s": IsSpace, "w": isWord}[strings.ToLower(letter)]
	onlyASCII, negated := p.flags&ascii != 0, letter != strings.ToLower(letter)
	return func(r rune) bool {
		return negated != (set(r) && (!onlyASCII || r < utf8.RuneSelf && (r < 0x1c || r > 0x1f)))
	}
}

// escape parses what follows a backslash outside a class.
func (p *parser) escape() node {
	if letter := p.take("dDsSwW", 1); letter != "" {
		return p.category(letter)
	}
	switch letter := p.take("AZzbB", 1); letter {
	case "A":
		return anchor(func(_ string, at int) bool { return at == 0 })
	case "Z", "z":
		return anchor(func(text string, at int) bool { return at == len(text) })
	case "b", "B":
		inWord := p.category("w")
		return anchor(func(text string, at int) bool {
			before, _ := utf8.DecodeLastRuneInString(text[:at])
			after, _ := utf8.DecodeRuneInString(text[at:])
			return (inWord(before) != inWord(after)) == (letter == "b")
		})
	}
	if number := p.groupNumber(); number > 0 {
		return p.reference(number)
	}
	r := p.escapedCharacter()
	return p.folded(between(r, r))
}

// groupNumber reads the digits after a backslash, unless they are a character's code in octal.
func (p *parser) groupNumber() int {
	if strings.HasPrefix(p.rest, "0") || len(p.rest) >= 3 && strings.Trim(p.rest[:3], octalDigits) == "" {
		return 0
	}
	return p.count(p.take(digits, 2), 0)
}

func (p *parser) escapedCharacter() rune {
	if octal := p.take(octalDigits, 3); octal != "" {
		code, err := strconv.ParseUint(octal, 8, 8)
		if err != nil {
			p.fail(`\%s is too large`, octal)
		}
		return rune(code)
	}
	r := p.next()
	if i := strings.IndexRune("abfnrtv", r); i >= 0 {
		return rune("\a\b\f\n\r\t\v"[i])
	}
	if i := strings.IndexRune("xuU", r); i >= 0 {
		hex := p.take(digits+"abcdefABCDEF", 2<<i)
		code, _ := strconv.ParseUint(hex, 16, 32)
		if len(hex) != 2<<i || code > unicode.MaxRune {
			p.fail(`\%c%s is not a character's code`, r, hex)
		}
		return rune(code)
	}
	if isASCIILetter(r) || r == '8' || r == '9' {
		p.fail(`\%c is not an escape`, r)
	}
	return r
}

// class parses what follows a [.
func (p *parser) class() node {
	const largest = 1000
	negated := p.accept("^")
	var parts []character
	for p.err == nil && (len(parts) == 0 || !p.accept("]")) {
		low, category := p.classItem()
		switch {
		case len(parts) == largest:
			p.fail("a class has more than %d parts", largest)
		case !strings.HasPrefix(p.rest, "-]") && p.accept("-"):
			high, other := p.classItem()
			if category != nil || other != nil || high < low {
				p.fail("a range of characters is not valid")
			}
			parts = append(parts, p.folded(between(low, high)))
		case category != nil:
			parts = append(parts, category)
		default:
			parts = append(parts, p.folded(between(low, low)))
		}
	}
	return character(func(r rune) bool {
		return negated != slices.ContainsFunc(parts, func(part character) bool { return part(r) })
	})
}

// classItem parses one character, or else a category.
func (p *parser) classItem() (rune, character) {
	if !p.accept(`\`) {
		return p.next(), nil
	}
	if letter := p.take("dDsSwW", 1); letter != "" {
		return 0, p.category(letter)
	}
	return p.escapedCharacter(), nil
}
