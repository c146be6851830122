package format

import (
	"iter"
	"strings"
	"unicode/utf8"

	"github.com/starprov/starprov/internal/lazyre"
)

// buildtools rewrites the escapes in strings, and cannot read bytes literals, some numbers or tabs.
// So it is given stand-ins of the same shape, and the literals are put back afterwards, in order.

type tokenKind int

const (
	other tokenKind = iota
	comment
	quoted
	number
	indentation // with the line end before it
)

// tokenForm has a group for each kind but other, in their order. It is enough for a valid script.
var tokenForm = lazyre.New(`(#.*)` +
	`|((?:rb|r|b)?(?s:"""(?:\\.|[^\\])*?"""|'''(?:\\.|[^\\])*?'''|"(?:\\.|[^\\"])*"|'(?:\\.|[^\\'])*'))` +
	`|(0[xX][0-9a-fA-F]+|0[oO][0-7]+|0[bB][01]+|(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?)` +
	`|(\n[ \t]+)` +
	`|[\w\x{80}-\x{10FFFF}]+`)

// tokens yields pieces that make up the whole of text.
func tokens(text string) iter.Seq2[tokenKind, string] {
	return func(yield func(tokenKind, string) bool) {
		end := 0
		for _, match := range tokenForm().FindAllStringSubmatchIndex(text, -1) {
			kind := indentation
			for kind > other && match[2*kind] < 0 {
				kind--
			}
			if !yield(other, text[end:match[0]]) || !yield(kind, text[match[0]:match[1]]) {
				return
			}
			end = match[1]
		}
		yield(other, text[end:])
	}
}

func mask(text string) (masked string, literals []string) {
	var result strings.Builder
	for kind, token := range tokens(text) {
		switch kind {
		case quoted:
			literals = append(literals, doubleQuoted(token))
			token = blankString(token)
		case number:
			literals = append(literals, token)
			token = strings.Repeat("1", len(token)) + " " // Starlark reads "1if" as two words
		case indentation:
			token = expandTabs(token[1:])
		}
		result.WriteString(token)
	}
	return result.String(), literals
}

func unmask(masked string, literals []string) string {
	var result strings.Builder
	for kind, token := range tokens(masked) {
		if (kind == quoted || kind == number) && len(literals) > 0 {
			token = literals[0]
			literals = literals[1:]
		}
		result.WriteString(token)
	}
	return result.String()
}

// blankString keeps what the layout depends on: the number of lines, and the last one's width.
func blankString(literal string) string {
	lines := strings.Count(literal, "\n")
	width := utf8.RuneCountInString(literal[strings.LastIndex(literal, "\n")+1:])
	if lines == 0 {
		return `"` + strings.Repeat("?", width-2) + `"`
	}
	return `"""` + strings.Repeat("\n", lines) + strings.Repeat("?", max(0, width-3)) + `"""`
}

// doubleQuoted changes a literal's single quotes to double ones, if it holds no other quotes.
func doubleQuoted(literal string) string {
	body := strings.TrimLeft(literal, "rb")
	quotes := 2
	if strings.HasPrefix(body, "'''") {
		quotes = 6
	}
	if strings.Contains(body, `"`) || strings.Count(body, "'") != quotes {
		return literal
	}
	return strings.ReplaceAll(literal, "'", `"`)
}

// expandTabs measures indentation as go.starlark.net does, by a tab's place among the characters.
func expandTabs(blanks string) string {
	width := 0
	for i, blank := range blanks {
		if blank == '\t' {
			width += 8 - i%8
		} else {
			width++
		}
	}
	return "\n" + strings.Repeat(" ", width)
}
