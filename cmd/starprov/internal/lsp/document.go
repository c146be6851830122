package lsp

import (
	"net/url"
	"path/filepath"
	"sort"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	protocol "github.com/tliron/glsp/protocol_3_16"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/starlarkapi"
)

// document is one version of a script's text. Within the server, a place in it is a byte offset.
type document struct {
	uri, path  string
	text       string
	version    int
	lineStarts []int
	// library is the folder of the library that the script is part of, if it was loaded as such.
	library string
}

func newDocument(uri, text string, version int) *document {
	doc := &document{uri: uri, path: pathOf(uri), text: text, version: version, lineStarts: []int{0}}
	for i := range len(text) {
		if text[i] == '\n' || text[i] == '\r' && !strings.HasPrefix(text[i+1:], "\n") {
			doc.lineStarts = append(doc.lineStarts, i+1)
		}
	}
	return doc
}

// pathOf puts a buffer that has no file in the current folder.
func pathOf(uri string) string {
	path := "untitled.star"
	if parsed, err := url.Parse(uri); err == nil && parsed.Scheme == "file" && parsed.Path != "" {
		path = filepath.FromSlash(parsed.Path)
		if filepath.VolumeName(path[1:]) != "" { // \C:\...
			path = path[1:]
		}
	}
	path, _ = filepath.Abs(path)
	return path
}

func uriOf(path string) string {
	return (&url.URL{Scheme: "file", Path: "/" + strings.TrimPrefix(filepath.ToSlash(path), "/")}).String()
}

// root guesses the main script's folder: the nearest one that looks like a project's.
func (d *document) root() string {
	if d.library != "" {
		return d.library
	}
	return starlarkapi.ProjectRoot(d.path)
}

// line returns a line, counted from 0, without its end. Past the text there is an empty one.
func (d *document) line(number int) (start int, text string) {
	if number >= len(d.lineStarts) {
		return len(d.text), ""
	}
	start = d.lineStarts[max(0, number)]
	text = d.text[start:]
	if strings.ContainsAny(text, "\r\n") {
		text = text[:strings.IndexAny(text, "\r\n")]
	}
	return start, text
}

// advance returns the offset that lies count units into a line, or the line's end.
func (d *document) advance(line, count int, units func(rune) int) int {
	start, text := d.line(line)
	for i, r := range text {
		count -= units(r)
		if count < 0 {
			return start + i
		}
	}
	return start + len(text)
}

func (d *document) offset(p protocol.Position) int {
	return d.advance(int(p.Line), int(p.Character), utf16.RuneLen)
}

// at takes a line and a column as Starlark counts them: from 1, in code points.
func (d *document) at(line, column int) int {
	return d.advance(line-1, column-1, func(rune) int { return 1 })
}

func (d *document) atSyntax(p syntax.Position) int { return d.at(int(p.Line), int(p.Col)) }

func (d *document) position(offset int) protocol.Position {
	line := sort.SearchInts(d.lineStarts, offset+1) - 1
	units := len(utf16.Encode([]rune(d.text[d.lineStarts[line]:offset])))
	return protocol.Position{Line: protocol.UInteger(line), Character: protocol.UInteger(units)}
}

func (d *document) span(start, end int) protocol.Range {
	return protocol.Range{Start: d.position(start), End: d.position(end)}
}

func isWordPart(r rune) bool { return r == '_' || unicode.IsLetter(r) || unicode.IsDigit(r) }

// word returns the bounds of the name around offset, which are equal if there is none.
func (d *document) word(offset int) (start, end int) {
	return len(strings.TrimRightFunc(d.text[:offset], isWordPart)), len(d.text) - len(strings.TrimLeftFunc(d.text[offset:], isWordPart))
}

// token returns the span to underline for a position: a name, or else one character.
func (d *document) token(offset int) protocol.Range {
	start, end := d.word(offset)
	if end == offset {
		if r, size := utf8.DecodeRuneInString(d.text[offset:]); start == offset && r != '\n' && r != '\r' {
			end += size
		}
	}
	return d.span(start, end)
}
