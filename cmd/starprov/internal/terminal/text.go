// Package terminal knows what a terminal does with text: colours, widths and control characters.
package terminal

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/rivo/uniseg"

	"github.com/starprov/starprov/internal/ansi"
)

// Escape returns one line with whatever could move the cursor or reorder text spelt out, so that a
// reader sees all that is there. Tabs stay.
func Escape(line string) string {
	if !strings.ContainsFunc(line, isUnsafe) {
		return line
	}
	var text strings.Builder
	for len(line) > 0 {
		r, size := utf8.DecodeRuneInString(line)
		switch {
		case r == '\n':
			text.WriteString(`\n`)
		case r == '\r':
			text.WriteString(`\r`)
		case !isUnsafe(r) || r == utf8.RuneError && size > 1:
			text.WriteRune(r)
		case size == 1:
			fmt.Fprintf(&text, `\x%02x`, line[0])
		default:
			fmt.Fprintf(&text, `\u%04x`, r)
		}
		line = line[size:]
	}
	return text.String()
}

// EscapeLines is Escape for each line of a text.
func EscapeLines(text string) string {
	lines := strings.Split(text, "\n")
	for i, line := range lines {
		lines[i] = Escape(line)
	}
	return strings.Join(lines, "\n")
}

func isUnsafe(r rune) bool {
	if r < utf8.RuneSelf {
		return r < ' ' && r != '\t' || r == 0x7f
	}
	return r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Sanitize returns a line of a command's output as plain text: without its control sequences, and with
// only the last drawing of a progress bar that redraws itself.
func Sanitize(line string) string {
	line = strings.TrimRight(ansi.Strip(line), "\r")
	return Escape(line[strings.LastIndexByte(line, '\r')+1:])
}

// Width returns the number of columns that escaped text takes. A tab counts as one.
func Width(text string) int { return uniseg.StringWidth(withoutTabs(text)) }

func withoutTabs(text string) string { return strings.ReplaceAll(text, "\t", " ") }

// Fit shortens escaped text to so many columns, by cutting its end.
func Fit(text string, columns int) string {
	text = withoutTabs(text)
	used := 0
	cut := 0 // the last place that leaves room for the ellipsis
	for characters := uniseg.NewGraphemes(text); characters.Next(); {
		if used < columns {
			cut, _ = characters.Positions()
		}
		used += characters.Width()
		if used > columns {
			if columns < 1 {
				return ""
			}
			return text[:cut] + "…"
		}
	}
	return text
}

// FitEnd makes escaped text exactly so many columns wide, by padding it or by cutting its start:
// addresses differ at their ends.
func FitEnd(text string, columns int) string {
	text = withoutTabs(text)
	used := Width(text)
	if used > columns && columns > 0 {
		characters := uniseg.NewGraphemes(text)
		for used >= columns && characters.Next() {
			used -= characters.Width()
		}
		_, cut := characters.Positions()
		text = "…" + text[cut:]
		used++
	}
	return text + strings.Repeat(" ", max(0, columns-used))
}
