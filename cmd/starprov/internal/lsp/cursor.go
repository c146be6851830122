package lsp

import (
	"cmp"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/starprov/starprov/internal/lazyre"
)

// cursor is what precedes a place in a script. It comes from the tokens alone, because a script that
// is being typed seldom parses.
type cursor struct {
	// chain is the dotted name that ends here: {"aws", "data", "am"}. Its last part may be empty, and
	// a call is a part of its own: {"instance", "()", "prov"}.
	chain     []string
	brackets  []bracket // those that are open, outermost first
	inComment bool
	inString  bool
	quoted    string // what the open string holds so far
}

type bracket struct {
	open   byte
	callee []string // the chain before it
	// key is the keyword or the dict key whose value the cursor is in.
	key string
	// first is the first string in it, once that is closed.
	first string
	// item says that something has come since the last comma.
	item bool
}

// The parts of a chain that are no names.
const (
	called        = "()"
	indexed       = "[]"
	stringLiteral = `""`
)

// lexeme matches a comment, a closed string, an open one up to the end of its line, or a word.
var lexeme = lazyre.New(`^(?:#[^\r\n]*` +
	`|(?s:"""(?:\\.|[^\\])*?(?:"""|\\?$)|'''(?:\\.|[^\\])*?(?:'''|\\?$))` +
	`|"(?:\\(?s:.)|[^\\"\r\n])*"?|'(?:\\(?s:.)|[^\\'\r\n])*'?` +
	`|[\pL\pN_]+|[=!<>]=|(?s:.))`)

func cursorAt(text string) *cursor {
	c := &cursor{chain: []string{""}}
	for previous := ""; text != ""; {
		token := lexeme().FindString(text)
		text = text[len(token):]
		c.take(previous, token, text == "")
		if strings.TrimSpace(token) != "" && token[0] != '#' {
			previous = token
		}
	}
	return c
}

func (c *cursor) take(previous, token string, last bool) {
	inner, chain := c.inner(), c.chain
	c.chain = []string{""}
	switch first, _ := utf8.DecodeRuneInString(token); {
	case isWordPart(first):
		if previous != "." {
			chain = []string{""}
		}
		c.chain = append(slices.Clone(chain[:len(chain)-1]), token)
		inner.item = inner.item || !last
	case first == '.':
		c.chain = slices.Concat(chain, []string{""})
		inner.item = true
	case first == '#':
		c.inComment = last
	case first == '"' || first == '\'':
		c.inString = last && isOpen(token)
		if c.inString {
			c.quoted = strings.TrimLeft(token, token[:1])
		} else {
			c.chain = []string{stringLiteral}
			inner.item = true
			inner.first = cmp.Or(inner.first, strings.Trim(token, token[:1]))
		}
	case strings.ContainsRune("([{", first):
		inner.item = true
		c.brackets = append(c.brackets, bracket{open: token[0], callee: chain})
	case strings.ContainsRune(")]}", first) && len(c.brackets) > 0:
		c.brackets = c.brackets[:len(c.brackets)-1]
		switch first {
		case ')':
			c.chain = append(slices.Clone(inner.callee), called)
		case ']':
			c.chain = append(slices.Clone(inner.callee), indexed)
		}
	case token == ",":
		inner.key = ""
		inner.item = false
	case token == "=" && inner.open == '(' && inner.key == "", token == ":" && inner.open == '{':
		inner.key = strings.Trim(previous, `"'`)
	}
}

func isOpen(literal string) bool {
	quote := literal[:1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(literal, triple) {
		quote = triple
	}
	body, closed := strings.CutSuffix(literal[len(quote):], quote)
	return !closed || (len(body)-len(strings.TrimRight(body, `\`)))%2 == 1
}

// inner returns the innermost bracket, or outside any, one that is thrown away.
func (c *cursor) inner() *bracket {
	if len(c.brackets) == 0 {
		return &bracket{}
	}
	return &c.brackets[len(c.brackets)-1]
}

// call returns the innermost call, and the keyword and dict keys that lead from it to the cursor.
func (c *cursor) call() (call bracket, keys []string) {
	for _, b := range slices.Backward(c.brackets) {
		if b.key != "" {
			keys = append([]string{b.key}, keys...)
		}
		if b.open == '(' {
			return b, keys
		}
	}
	return bracket{}, nil
}

// receiver returns the chain before the last dot. Within a resource's `connection`, self is that resource.
func (c *cursor) receiver() []string {
	chain := c.chain[:len(c.chain)-1]
	for _, b := range c.brackets {
		if chain[0] == "self" && b.open == '(' && b.key == "connection" {
			return slices.Concat(b.callee, []string{called}, chain[1:])
		}
	}
	return chain
}

// afterValue reports that a string or a bracket has just been closed, where no name can follow.
func (c *cursor) afterValue() bool {
	return slices.Contains([]string{called, indexed, stringLiteral}, c.chain[len(c.chain)-1])
}

func (c *cursor) inLoad() bool {
	return c.inner().open == '(' && slices.Equal(c.inner().callee, []string{"load"})
}
