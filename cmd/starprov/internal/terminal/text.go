// Package terminal knows what a terminal does with text: colours, widths and control characters.
package terminal

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/text/width"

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

// Width returns the number of columns that escaped text takes.
func Width(text string) int {
	columns := 0
	for _, r := range text {
		columns += runeWidth(r)
	}
	return columns
}

func runeWidth(r rune) int {
	if r < utf8.RuneSelf {
		return 1
	}
	if unicode.In(r, unicode.Mn, unicode.Me, unicode.Cf) {
		return 0
	}
	if kind := width.LookupRune(r).Kind(); kind == width.EastAsianWide || kind == width.EastAsianFullwidth {
		return 2
	}
	return 1
}

// Fit shortens escaped text to so many columns, by cutting its end.
func Fit(text string, columns int) string {
	text = strings.ReplaceAll(text, "\t", " ")
	used, cut := 0, 0
	for i, r := range text {
		if used < columns {
			cut = i
		}
		used += runeWidth(r)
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
	used := Width(text)
	if used > columns && columns > 0 {
		for used >= columns {
			r, size := utf8.DecodeRuneInString(text)
			text, used = text[size:], used-runeWidth(r)
		}
		text = "…" + text
		used = used + 1
	}
	return text + strings.Repeat(" ", max(0, columns-used))
}
