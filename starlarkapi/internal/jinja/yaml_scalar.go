package jinja

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"
)

func isYAMLBreak(c rune) bool { return strings.ContainsRune("\n\r\u0085\u2028\u2029", c) }

// isYAMLPrintable reports whether libyaml writes c as it is.
func isYAMLPrintable(c rune) bool {
	return c == '\n' || ' ' <= c && c <= '~' || 0xa0 <= c && c <= 0xfffd && c != 0xfeff
}

func (w *yamlWriter) scalar(v value, at yamlPlace, indent int) {
	text, isText := v.(starlark.String)
	if !isText {
		if w.quotes != "" {
			fail("to_yaml: default_style is supported only where every value is a string")
		}
		w.word(w.run.yamlAtom(v))
		return
	}
	if strings.ContainsAny(string(text), "\u2028\u2029") {
		fail("to_yaml: Unicode's separators of lines and paragraphs are not supported")
	}
	characters, mayFold := w.run.characters(text), !at.isSimpleKey
	switch {
	case w.quotes == `"` || needsEscapes(string(text)):
		w.doubleQuoted(characters, indent, mayFold)
	case w.quotes == "" && plainKind(string(text)) == "str" && mayBePlain(string(text), at.inFlow):
		w.word("")
		w.folded(characters, indent, mayFold)
	default:
		w.word("'")
		w.folded([]rune(strings.ReplaceAll(string(text), "'", "''")), indent, mayFold)
		w.attached("'")
	}
}

// yamlAtom writes None, a bool or a number.
func (r *run) yamlAtom(v value) string {
	switch v := v.(type) {
	case starlark.NoneType:
		return "null"
	case starlark.Bool:
		return strings.ToLower(v.String())
	case starlark.Int:
		return r.str(v)
	case starlark.Float:
		text := strings.NewReplacer("inf", ".inf", "nan", ".nan").Replace(r.str(v))
		if !strings.Contains(text, ".") {
			text = strings.Replace(text, "e", ".0e", 1)
		}
		return text
	}
	fail("cannot write %s in YAML", aType(v))
	return ""
}

func needsEscapes(text string) bool {
	return strings.Contains(text, " \n") || strings.Contains(text, "\n ") || strings.ContainsFunc(text, func(c rune) bool { return !isYAMLPrintable(c) })
}

// mayBePlain reports whether text, which is printable and not empty, can do without quotes.
func mayBePlain(text string, inFlow bool) bool {
	spaced := text + " "
	switch {
	case strings.Contains(text, "\n"), text[0] == ' ', strings.HasSuffix(text, " "),
		strings.HasPrefix(text, "---"), strings.HasPrefix(text, "..."),
		strings.ContainsAny(text[:1], "#,[]{}&*!|>'\"%@`"), strings.HasPrefix(spaced, "- "), strings.HasPrefix(spaced, "? "),
		strings.Contains(spaced, ": "), strings.Contains(text, " #"):
		return false
	}
	return !inFlow || !strings.ContainsAny(text, ",?[]{}:")
}

// foldsAt reports whether the space at text[i] is past the width, and neither at an end nor after another.
func (w *yamlWriter) foldsAt(text []rune, i int) bool {
	return text[i] == ' ' && w.column > w.width && i > 0 && i < len(text)-1 && text[i-1] != ' '
}

// folded writes a plain scalar, or the inside of one in single quotes.
func (w *yamlWriter) folded(text []rune, indent int, mayFold bool) {
	for i, c := range text {
		switch {
		case c == '\n':
			if i == 0 || text[i-1] != '\n' {
				w.lineBreak()
			}
			w.lineBreak()
			if i == len(text)-1 || text[i+1] != '\n' {
				w.afterSpace = true
				w.newLine(indent)
			}
		case mayFold && w.foldsAt(text, i) && text[i+1] != ' ':
			w.newLine(indent)
		default:
			w.attached(string(c))
		}
	}
}

func (w *yamlWriter) doubleQuoted(text []rune, indent int, mayFold bool) {
	escaped, letters := []rune("\x00\a\b\t\n\v\f\r\x1b\"\\\u0085"), `0abtnvfre"\N`
	w.word(`"`)
	for i, c := range text {
		switch at := slices.Index(escaped, c); {
		case at >= 0:
			w.attached(`\` + letters[at:at+1])
		case !isYAMLPrintable(c):
			w.attached(codeEscape(c, "X"))
		case mayFold && w.foldsAt(text, i):
			w.newLine(indent)
			if text[i+1] == ' ' {
				w.attached(`\`)
			}
		default:
			w.attached(string(c))
		}
	}
	w.attached(`"`)
}
