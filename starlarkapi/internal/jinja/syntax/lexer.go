package syntax

import (
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/pyre"
)

type tokenKind int

const (
	endOfFile tokenKind = iota
	plainText
	variableStart
	blockStart
	commentStart
	tagEnd
	word
	literal
	operator
)

type token struct {
	kind  tokenKind
	line  int
	text  string
	value starlark.Value // of a literal
}

// lexer cuts a template into tokens, and drops the white space that its options and the signs in tags ask for.
type lexer struct {
	options  Options
	source   string
	position int
	line     int
	tokens   []token
}

func tokenize(source string, options Options, firstLine int) []token {
	if strings.Contains(source, "\r") {
		source = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(source)
	}
	if !options.KeepTrailingNewline {
		source = strings.TrimSuffix(source, "\n")
	}
	l := &lexer{options: options, source: source, line: firstLine}
	for l.rest() != "" {
		l.textAndTag()
	}
	return append(l.tokens, token{kind: endOfFile, line: l.line})
}

func (l *lexer) rest() string { return l.source[l.position:] }

func (l *lexer) advance(length int) {
	l.line += strings.Count(l.rest()[:length], "\n")
	l.position += length
}

func (l *lexer) emit(kind tokenKind, length int, value starlark.Value) {
	l.tokens = append(l.tokens, token{kind, l.line, l.rest()[:length], value})
	l.advance(length)
}

func (l *lexer) textAndTag() {
	offset, kind, opening := l.nextTag()
	if kind == endOfFile {
		l.text(offset, "+", false)
		return
	}
	sign := signOf(l.rest()[offset+len(opening):])
	l.text(offset, sign, kind != variableStart)
	length := len(opening) + len(sign)
	if kind == commentStart {
		l.comment(length)
		return
	}
	if after, isRaw := cutWord(l.rest()[length:], "raw"); isRaw && kind == blockStart {
		if end := tagEndLength(after, l.options.BlockEnd, false); end > 0 && after[0] != '+' {
			l.advance(len(l.rest()) - len(after) + end)
			l.raw()
			return
		}
	}
	l.emit(kind, length, nil)
	l.tag(kind)
}

// nextTag finds the first opening of a tag. Of two at one place, the longer counts.
func (l *lexer) nextTag() (offset int, kind tokenKind, opening string) {
	rest := l.rest()
	kinds := [...]tokenKind{variableStart, blockStart, commentStart}
	openings := [...]string{l.options.VariableStart, l.options.BlockStart, l.options.CommentStart}
	for offset = range len(rest) {
		for i, candidate := range openings {
			if candidate[0] == rest[offset] && len(candidate) > len(opening) && strings.HasPrefix(rest[offset:], candidate) {
				kind, opening = kinds[i], candidate
			}
		}
		if opening != "" {
			return offset, kind, opening
		}
	}
	return len(rest), endOfFile, ""
}

func signOf(text string) string {
	if strings.HasPrefix(text, "-") || strings.HasPrefix(text, "+") {
		return text[:1]
	}
	return ""
}

// cutWord drops a word and the white space around it.
func cutWord(text, name string) (after string, found bool) {
	after, found = strings.CutPrefix(trimLeft(text), name)
	return trimLeft(after), found
}

func trimLeft(text string) string { return strings.TrimLeftFunc(text, pyre.IsSpace) }

// text emits the plain text before a tag with that sign.
func (l *lexer) text(length int, sign string, beforeBlock bool) {
	text := l.rest()[:length]
	switch {
	case sign == "-":
		text = strings.TrimRightFunc(text, pyre.IsSpace)
	case sign == "" && beforeBlock && l.options.LstripBlocks:
		lineStart := strings.LastIndexByte(text, '\n') + 1
		startsLine := lineStart > 0 || l.position == 0 || l.source[l.position-1] == '\n'
		if startsLine && trimLeft(text[lineStart:]) == "" {
			text = text[:lineStart]
		}
	}
	if text != "" {
		l.tokens = append(l.tokens, token{kind: plainText, line: l.line, text: strings.ReplaceAll(text, "\n", l.options.Newline)})
	}
	l.advance(length)
}

// tagEndLength measures a tag's closing at the start of text, with the white space that goes with it. It is 0 if there is none.
func tagEndLength(text, closing string, trim bool) int {
	if sign := signOf(text); sign != "" && strings.HasPrefix(text[1:], closing) {
		if sign == "+" {
			return 1 + len(closing)
		}
		return len(text) - len(trimLeft(text[1+len(closing):]))
	}
	after, found := strings.CutPrefix(text, closing)
	switch {
	case !found:
		return 0
	case trim && strings.HasPrefix(after, "\n"):
		return len(closing) + 1
	}
	return len(closing)
}

func (l *lexer) comment(opening int) {
	rest := l.rest()
	for offset := opening; offset < len(rest); offset++ {
		if end := tagEndLength(rest[offset:], l.options.CommentEnd, l.options.TrimBlocks); end > 0 {
			l.advance(offset + end)
			return
		}
	}
	failWithHint(l.line, "to keep it as text, as in a shell's ${#name}, put it between {% raw %} and {% endraw %}",
		"this %s starts a comment, which has no %s", l.options.CommentStart, l.options.CommentEnd)
}

func (l *lexer) raw() {
	rest := l.rest()
	for offset := range len(rest) {
		after, found := strings.CutPrefix(rest[offset:], l.options.BlockStart)
		if !found {
			continue
		}
		sign := signOf(after)
		after, found = cutWord(after[len(sign):], "endraw")
		if end := tagEndLength(after, l.options.BlockEnd, l.options.TrimBlocks); found && end > 0 {
			l.text(offset, sign, true)
			l.advance(len(l.rest()) - len(after) + end)
			return
		}
	}
	fail(l.line, "this raw has no endraw")
}

// tag emits the tokens up to the end of a {{ }} or {% %}.
func (l *lexer) tag(kind tokenKind) {
	firstLine := l.line
	var brackets []byte
	closing, trim := l.options.BlockEnd, l.options.TrimBlocks
	if kind == variableStart {
		closing, trim = l.options.VariableEnd, false
	}
	for {
		l.advance(len(l.rest()) - len(trimLeft(l.rest())))
		rest := l.rest()
		if rest == "" {
			fail(firstLine, "this tag has no %s, or a bracket in it is not closed", closing)
		}
		if end := tagEndLength(rest, closing, trim); end > 0 && len(brackets) == 0 && (kind == blockStart || rest[0] != '+') {
			l.tokens = append(l.tokens, token{kind: tagEnd, line: l.line, text: closing})
			l.advance(end)
			return
		}
		brackets = l.balance(brackets)
		l.token(kind == variableStart && l.options.LiteralBackslashes)
	}
}

// balance updates the closing brackets that are awaited, for the next token.
func (l *lexer) balance(awaited []byte) []byte {
	next := l.rest()[0]
	if i := strings.IndexByte("([{", next); i >= 0 {
		return append(awaited, ")]}"[i])
	}
	switch {
	case !strings.ContainsRune(")]}", rune(next)):
		return awaited
	case len(awaited) == 0:
		fail(l.line, "unexpected %c", next)
	case awaited[len(awaited)-1] != next:
		fail(l.line, "expected %c, but found %c", awaited[len(awaited)-1], next)
	}
	return awaited[:len(awaited)-1]
}
