package jinja

import (
	"slices"
	"strings"
	"unicode"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/pyre"
)

func layoutFilters() functions {
	return functions{
		"indent":   {"width? first? blank?", indent},
		"comment":  {"style? | newline? beginning? end? decoration? prefix? prefix_count? postfix? postfix_count?", comment},
		"wordwrap": {"width? break_long_words? wrapstring? break_on_hyphens?", wordWrap},
	}
}

func indent(r *run, c *call) value {
	margin, isText := c.get("width").(starlark.String)
	if !isText {
		margin = starlark.String(r.repeat(" ", c.int("width", 4)))
	}
	first, blank := c.flag("first", false), c.flag("blank", false)
	out := r.newBuffer()
	for i, line := range r.splitLines(c.subjectText()+"\n", false) {
		if i > 0 {
			out.write("\n")
		}
		if i == 0 && first || i > 0 && (blank || line != "") {
			out.write(string(margin))
		}
		out.write(line)
	}
	return out.value()
}

func comment(r *run, c *call) value {
	var beginning, decoration, end string
	switch c.choice("style", "plain", "erlang", "c", "cblock", "xml") {
	case "plain":
		decoration = "# "
	case "erlang":
		decoration = "% "
	case "c":
		decoration = "// "
	case "cblock":
		beginning = "/*"
		decoration = " * "
		end = " */"
	case "xml":
		beginning = "<!--"
		decoration = " - "
		end = "-->"
	}
	beginning = c.textOr("beginning", beginning)
	decoration = c.textOr("decoration", decoration)
	end = c.textOr("end", end)
	newline, bare := c.textOr("newline", "\n"), strings.TrimRightFunc(decoration, pyre.IsSpace)
	out := r.newBuffer()
	if beginning != "" {
		out.write(beginning, newline)
	}
	if prefix := c.textOr("prefix", bare); prefix == newline {
		out.write(r.repeat(newline, c.int("prefix_count", 1)))
	} else if prefix != "" {
		out.write(r.repeat(prefix+newline, c.int("prefix_count", 1)))
	}
	body := decoration + r.replace(c.plainText(subjectName), newline, newline+decoration, -1)
	out.write(r.replace(body, decoration+newline, bare+newline, -1))
	out.write(r.repeat(newline+c.textOr("postfix", bare), c.int("postfix_count", 1)))
	if end != "" {
		out.write(newline, end)
	}
	return out.value()
}

type wrapper struct {
	run                        *run
	width                      int
	breakLongWords, useHyphens bool
}

func wordWrap(r *run, c *call) value {
	w := wrapper{r, c.int("width", 79), c.flag("break_long_words", true), c.flag("break_on_hyphens", true)}
	if w.width <= 0 {
		c.fail("the width must be more than 0")
	}
	if !is[starlark.Bool](c.or("break_on_hyphens", starlark.True)) {
		c.wrongType("break_on_hyphens", "a bool")
	}
	separator := r.options.Newline
	if c.optional("wrapstring") != nil {
		separator = c.plainText("wrapstring")
	}
	var paragraphs []value
	for _, line := range r.splitLines(c.plainText(subjectName), false) {
		paragraphs = append(paragraphs, r.join(w.wrap(w.chunks(r.characters(starlark.String(line)))), separator))
	}
	return r.join(paragraphs, separator)
}

func isGap(c rune) bool { return c == ' ' || c == '\t' }

// chunks cuts a line wherever it may be broken.
func (w wrapper) chunks(line []rune) (chunks [][]rune) {
	start := 0
	for end := 1; end <= len(line); end++ {
		if end == len(line) || isGap(line[end]) != isGap(line[end-1]) || w.useHyphens && breaksAtHyphen(line, start, end) {
			chunks, start = append(chunks, line[start:end]), end
			w.run.countItems(len(chunks))
		}
	}
	return chunks
}

// breaksAtHyphen reports whether the chunk from start may end after the hyphen of a word like
// "well-known", or on either side of a dash like that in "this--that".
func breaksAtHyphen(line []rune, start, end int) bool {
	at := func(i int) rune {
		if i < 0 || i >= len(line) {
			return 0
		}
		return line[i]
	}
	letter := func(i int) bool { return isWordCharacter(at(i)) && !unicode.IsDigit(at(i)) }
	dashEnd := func(from int) int {
		if !isWordCharacter(at(from-1)) && !strings.ContainsRune(`!"'&.,?`, at(from-1)) {
			return -1
		}
		to := from
		for at(to) == '-' {
			to++
		}
		if to < from+2 || !isWordCharacter(at(to)) {
			return -1
		}
		return to
	}
	if at(end-1) != '-' {
		return dashEnd(end) > 0
	}
	if at(end) != '-' && dashEnd(start) == end {
		return true
	}
	afterWord := letter(end-2) && (letter(end-3) || at(end-3) == '-' && letter(end-4))
	return end-1 > start && afterWord && letter(end) && (letter(end+1) || at(end+1) == '-' && letter(end+2))
}

func isBlank(chunk []rune) bool {
	return !slices.ContainsFunc(chunk, func(c rune) bool { return !pyre.IsSpace(c) })
}

func (w wrapper) wrap(chunks [][]rune) (lines []value) {
	for len(chunks) > 0 {
		if len(lines) > 0 && isBlank(chunks[0]) {
			chunks = chunks[1:]
		}
		var line [][]rune
		room := w.width
		for len(chunks) > 0 && len(chunks[0]) <= room {
			line = append(line, chunks[0])
			room -= len(chunks[0])
			chunks = chunks[1:]
		}
		switch {
		case len(chunks) == 0 || len(chunks[0]) <= w.width:
		case w.breakLongWords:
			end := w.cut(chunks[0], room)
			line, chunks[0] = append(line, chunks[0][:end]), chunks[0][end:]
		case len(line) == 0:
			line, chunks = append(line, chunks[0]), chunks[1:]
		}
		if len(line) > 0 && isBlank(line[len(line)-1]) {
			line = line[:len(line)-1]
		}
		if len(line) > 0 {
			lines = w.run.grown(lines, starlark.String(string(slices.Concat(line...))))
		}
	}
	return lines
}

// cut says how much of a word that is too long goes on a line with that much room.
func (w wrapper) cut(word []rune, room int) int {
	firstOther := slices.IndexFunc(word[:room], func(c rune) bool { return c != '-' })
	for end := room; w.useHyphens && firstOther >= 0 && end > firstOther; end-- {
		if word[end-1] == '-' {
			return end
		}
	}
	return room
}
