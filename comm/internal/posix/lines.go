package posix

import (
	"io"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// checkedLines gives each command of a list to eval. Under -e that checks its status even where
// the shell would not, as for `cd /nope && make`, and `set +e` and $? still mean what they should.
func checkedLines(items []string) string {
	var s script
	for _, command := range commandsOf(items) {
		s.add("eval %s", quote(command))
	}
	return s.String()
}

// commandsOf joins the items that make up one construct: an if, a loop, a here-document, a line
// that ends in a backslash or a pipe.
func commandsOf(items []string) []string {
	if len(items) == 1 {
		return items
	}
	reader := &itemReader{parser: syntax.NewParser(), items: items}
	for range reader.parser.StmtsSeq(reader) { //nolint:revive // only where the parser stands after each item matters
	}
	// Past what the parser understands, the host's shell is the judge, of all the rest at once.
	if rest := items[reader.grouped:]; len(rest) > 0 {
		return append(reader.commands, splitRest(rest, reader.given-reader.grouped)...)
	}
	return reader.commands
}

// splitRest handles items that could not be parsed, of which the parser had read the first count.
func splitRest(rest []string, count int) []string {
	if count == 1 && len(rest) > 1 { // the trouble is within one item, so the others keep their checks
		return append([]string{rest[0]}, commandsOf(rest[1:])...)
	}
	return []string{strings.Join(rest, "\n")}
}

// itemReader gives a parser one item at a time, and notes after which of them it was between commands.
type itemReader struct {
	parser         *syntax.Parser
	items          []string
	unread         string
	given, grouped int
	commands       []string
}

func (r *itemReader) Read(p []byte) (int, error) {
	if r.unread == "" {
		if r.given > r.grouped && !r.parser.Incomplete() {
			r.commands = append(r.commands, strings.Join(r.items[r.grouped:r.given], "\n"))
			r.grouped = r.given
		}
		if r.given == len(r.items) {
			return 0, io.EOF
		}
		r.unread = r.items[r.given] + "\n"
		r.given++
	}
	n := copy(p, r.unread)
	r.unread = r.unread[n:]
	return n, nil
}
