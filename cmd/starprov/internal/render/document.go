package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/encoded"
)

const (
	// minJSON is the length from which JSON is easier to read by its structure.
	minJSON = 40
	// maxJSONDepth keeps the indentation from outgrowing the text.
	maxJSONDepth = 64
	// wholeDocument is the number of lines up to which a changed JSON document is shown whole. A few
	// lines around a change do not say which statement of a policy it is in.
	wholeDocument = 40
)

// document is a string as a reviewer should read it: decoded, and with JSON spread over lines.
type document struct {
	text string
	// forms lists how it was read, outermost first.
	forms  []string
	isJSON bool
}

func readDocument(text string) document {
	d := document{text: text}
	if decoded, how := encoded.Text(text); how != "" {
		d.text, d.forms = decoded, []string{how}
	}
	if indented, ok := indentJSON(d.text); ok {
		d.text, d.isJSON = indented, true
		d.forms = append(d.forms, "JSON")
	}
	return d
}

// hasLines reports whether a string is better shown as a document than between quotes.
func hasLines(text string) bool {
	return strings.Contains(strings.TrimSuffix(text, "\n"), "\n") || len(readDocument(text).forms) > 0
}

// indentJSON changes nothing but the space between tokens, so the order of keys, a key that is there
// twice, escapes and every digit are still to be seen.
func indentJSON(text string) (string, bool) {
	text = strings.TrimSpace(text)
	var indented bytes.Buffer
	if len(text) < minJSON || text[0] != '{' && text[0] != '[' || nesting(text) > maxJSONDepth || json.Indent(&indented, []byte(text), "", "  ") != nil {
		return "", false
	}
	return indented.String(), true
}

// nesting returns about how deep brackets are nested in text.
func nesting(text string) (deepest int) {
	depth := 0
	for _, c := range []byte(text) {
		switch c {
		case '[', '{':
			depth++
		case ']', '}':
			depth = max(depth-1, 0)
		}
		deepest = max(deepest, depth)
	}
	return deepest
}

// sortKeys returns indented JSON with the keys of each object in order.
func sortKeys(indented string) string {
	lines := strings.Split(indented, "\n")
	sorted, _ := sortedValue(lines)
	return sorted
}

// sortedValue reads the value or the field that starts at the first of the lines, and returns it without its comma.
func sortedValue(lines []string) (text string, rest []string) {
	first, rest := lines[0], lines[1:]
	if !strings.HasSuffix(first, "{") && !strings.HasSuffix(first, "[") {
		return strings.TrimSuffix(first, ","), rest
	}
	var parts []string
	for strings.IndexAny(strings.TrimSpace(rest[0]), "]}") != 0 {
		var part string
		part, rest = sortedValue(rest)
		parts = append(parts, part)
	}
	if strings.HasSuffix(first, "{") {
		slices.SortStableFunc(parts, func(a, b string) int {
			keyOfA, _, _ := strings.Cut(a, `": `)
			keyOfB, _, _ := strings.Cut(b, `": `)
			return strings.Compare(keyOfA, keyOfB)
		})
	}
	return first + "\n" + strings.Join(parts, ",\n") + "\n" + strings.TrimSuffix(rest[0], ","), rest[1:]
}

// documentBlock shows one string.
func documentBlock(text string) *block {
	d := readDocument(text)
	b := newBlock(quote(' ', d.text))
	b.note = strings.Join(d.forms, ", ")
	return b
}

// changedDocumentBlock shows how two strings differ. What their documents do not show, their own lines do.
func changedDocumentBlock(before, after string) *block {
	was, now := readDocument(before), readDocument(after)
	if was.text == now.text {
		b := newBlock(diffLines(before, after, usualContext))
		b.note = "only its spacing or its encoding differs"
		return b
	}
	context := usualContext
	if was.isJSON && now.isJSON && strings.Count(now.text, "\n") < wholeDocument {
		context = wholeDocument
	}
	lines, note := diffLines(was.text, now.text, context), strings.Join(now.forms, ", ")
	if !slices.Equal(was.forms, now.forms) {
		note = formsOf(was) + " -> " + formsOf(now)
	}
	if was.isJSON && now.isJSON {
		sorted := diffLines(sortKeys(was.text), sortKeys(now.text), context)
		if len(sorted) == 0 {
			note += "; only the order of keys differs"
		} else if countChanged(sorted)+commaLines < countChanged(lines) {
			lines, note = sorted, note+"; the order of keys differs too, and is not shown"
		}
	}
	if len(lines) > 0 && context == wholeDocument && !slices.ContainsFunc(lines[1:], isHunkHeading) {
		lines = lines[1:]
	}
	if !strings.Contains(was.text, "\n") && !strings.Contains(now.text, "\n") && len(now.text) > shortValue {
		note = strings.TrimPrefix(fmt.Sprintf("%s; it differs from byte %d on", note, commonPrefix(was.text, now.text)+1), "; ")
	}
	b := newBlock(lines)
	b.note = note
	return b
}

// commaLines is what a difference grows by where a new last key gives the one before it a comma.
const commaLines = 2

func isHunkHeading(l line) bool { return strings.HasPrefix(l.text, "@@") }

func formsOf(d document) string {
	if len(d.forms) == 0 {
		return "text"
	}
	return strings.Join(d.forms, ", ")
}

func countChanged(lines []line) (count int) {
	for _, line := range lines {
		if line.mark != ' ' {
			count++
		}
	}
	return count
}

func commonPrefix(a, b string) (length int) {
	for length < min(len(a), len(b)) && a[length] == b[length] {
		length++
	}
	return length
}
