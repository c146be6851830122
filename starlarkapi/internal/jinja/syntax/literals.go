package syntax

import (
	"math/big"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.starlark.net/starlark"
)

const (
	decimalDigits = "0123456789"
	longestNumber = 4300
)

// token emits the name, literal or operator that comes next in a tag.
func (l *lexer) token(literalBackslashes bool) {
	rest := l.rest()
	first, _ := utf8.DecodeRuneInString(rest)
	switch {
	case '0' <= first && first <= '9':
		l.number()
	case first == '_' || unicode.IsLetter(first):
		after := strings.TrimLeftFunc(rest, func(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) })
		l.emit(word, len(rest)-len(after), nil)
	case first == '"' || first == '\'':
		l.quoted(literalBackslashes)
	case strings.ContainsRune("/*", first) && len(rest) > 1 && rest[1] == rest[0],
		strings.ContainsRune("=!<>", first) && strings.HasPrefix(rest[1:], "="):
		l.emit(operator, 2, nil)
	case strings.ContainsRune("+-*/%~()[]{}<>=.:|,;", first):
		l.emit(operator, 1, nil)
	default:
		fail(l.line, "unexpected character %q", first)
	}
}

// digitsEnd returns where the digits that start at text[start] end. One underscore may stand between two.
func digitsEnd(text string, start int, digits string) int {
	isDigit := func(i int) bool { return i < len(text) && strings.IndexByte(digits, text[i]) >= 0 }
	end := start
	for isDigit(end) || end > start && isDigit(end+1) && text[end] == '_' {
		end++
	}
	return end
}

func (l *lexer) number() {
	rest := l.rest()
	whole := digitsEnd(rest, 0, decimalDigits)
	// After a dot, as in rows.0.1, a number is an index.
	if end := fractionEnd(rest, whole); end > whole && l.source[l.position-1] != '.' {
		number, err := strconv.ParseFloat(strings.ReplaceAll(rest[:end], "_", ""), 64)
		if err != nil {
			fail(l.line, "this number is too large")
		}
		l.emit(literal, end, starlark.Float(number))
		return
	}
	if rest[0] == '0' && len(rest) > 2 && strings.ContainsRune("bBoOxX", rune(rest[1])) {
		whole = max(1, digitsEnd(rest, 2, decimalDigits+"abcdefABCDEF"))
	} else if rest[0] == '0' && strings.Trim(rest[:whole], "0_") != "" {
		failWithHint(l.line, "put it in quotes, or write 0o before an octal number", "a number cannot start with 0")
	}
	if whole > longestNumber {
		fail(l.line, "this number is too large")
	}
	number, ok := new(big.Int).SetString(rest[:whole], 0)
	if !ok {
		fail(l.line, "%s is not a number", rest[:whole])
	}
	l.emit(literal, whole, starlark.MakeBigInt(number))
}

// fractionEnd returns where the fraction and exponent that may start at text[end] end.
func fractionEnd(text string, end int) int {
	if after := digitsEnd(text, end+1, decimalDigits); after > end+1 && text[end] == '.' {
		end = after
	}
	if end < len(text) && (text[end] == 'e' || text[end] == 'E') {
		start := end + 1 + len(signOf(text[end+1:]))
		if after := digitsEnd(text, start, decimalDigits); after > start {
			return after
		}
	}
	return end
}

func (l *lexer) quoted(literalBackslashes bool) {
	rest := l.rest()
	for end := 1; end < len(rest); end++ {
		switch rest[end] {
		case '\\':
			end++
		case rest[0]:
			text := strings.ReplaceAll(rest[1:end], "\n", l.options.Newline)
			if !literalBackslashes {
				text = l.unescape(text)
			}
			l.emit(literal, end+1, starlark.String(text))
			return
		}
	}
	fail(l.line, "this string has no closing quote")
}

// unescape reads Python's escapes. One that means nothing keeps its backslash.
func (l *lexer) unescape(text string) string {
	var out strings.Builder
	for {
		before, after, found := strings.Cut(text, `\`)
		out.WriteString(before)
		if !found {
			return out.String()
		}
		meaning, length := l.escape(after)
		out.WriteString(meaning)
		text = after[length:]
	}
}

// escape reads what follows a backslash.
func (l *lexer) escape(text string) (meaning string, length int) {
	if i := strings.IndexByte(`\'"abfnrtv`, text[0]); i >= 0 {
		return "\\'\"\a\b\f\n\r\t\v"[i : i+1], 1
	}
	switch letter := text[0]; {
	case letter == '\n':
		return "", 1
	case '0' <= letter && letter <= '7':
		head := text[:min(3, len(text))]
		length = len(head) - len(strings.TrimLeft(head, "01234567"))
		code, _ := strconv.ParseUint(text[:length], 8, 16)
		return string(rune(code)), length
	case letter == 'x' || letter == 'u' || letter == 'U':
		code, _, after, err := strconv.UnquoteChar(`\`+text[:min(9, len(text))], 0)
		if err != nil {
			failWithHint(l.line, `write \\ for a backslash`, `\%c in this string is not followed by a character's code`, letter)
		}
		return string(code), min(9, len(text)) - len(after)
	case letter == 'N' || letter >= utf8.RuneSelf:
		failWithHint(l.line, `write \\ for a backslash`, "this string has an escape that is not supported")
	}
	return `\`, 0
}
