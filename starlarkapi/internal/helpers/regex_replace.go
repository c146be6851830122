package helpers

import (
	"regexp"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/lazyre"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// piece is a part of a replacement: its text, and then a group unless that is negative.
type piece struct {
	text  string
	group int
}

var (
	groupReference = lazyre.New(`^(?:([1-9])|g<(\w+)>)`)
	plainEscapes   = map[string]string{`\`: `\`, "n": "\n", "t": "\t"}
)

func piecesOf(c *eval.Call, pattern *regexp.Regexp) ([]piece, error) {
	var pieces []piece
	rest := c.Text("replacement")
	for {
		text, escape, found := strings.Cut(rest, `\`)
		if !found {
			return append(pieces, piece{text, -1}), nil
		}
		if plain, isPlain := plainEscapes[escape[:min(1, len(escape))]]; isPlain {
			pieces = append(pieces, piece{text + plain, -1})
			rest = escape[1:]
			continue
		}
		reference := groupReference().FindStringSubmatch(escape)
		if reference == nil {
			return nil, c.Errorf("replacement", "replacement has a backslash that stands for nothing").Hint(`write \\ for a backslash, and r"\1" for a group`).Safe()
		}
		name := reference[1] + reference[2]
		group, err := strconv.Atoi(name)
		if err != nil {
			group = pattern.SubexpIndex(name)
		}
		if group < 0 || group > pattern.NumSubexp() {
			return nil, c.Errorf("replacement", "the pattern has no group %s", name).Hint(`groups are counted by their opening parentheses, from 1`)
		}
		pieces = append(pieces, piece{text, group})
		rest = escape[len(reference[0]):]
	}
}

// substitute works out the result's size first, since a short replacement can make it vast.
func substitute(c *eval.Call, pattern *regexp.Regexp) (starlark.Value, error) {
	pieces, err := piecesOf(c, pattern)
	if err != nil {
		return nil, err
	}
	matches, err := allMatches(c, pattern, c.Number("count", 0), len(pieces))
	if err != nil {
		return nil, err
	}
	text := c.Text("text")
	each := func(use func(string)) {
		end := 0
		for _, match := range matches {
			use(text[end:match[0]])
			end = match[1]
			for _, p := range pieces {
				use(p.text)
				if p.group >= 0 && match[2*p.group] >= 0 {
					use(text[match[2*p.group]:match[2*p.group+1]])
				}
			}
		}
		use(text[end:])
	}
	size := 0
	each(func(part string) { size += len(part) })
	if err := c.Engine.Reserve(size); err != nil {
		return nil, err
	}
	var out strings.Builder
	out.Grow(size)
	each(func(part string) { out.WriteString(part) })
	return starlark.String(out.String()), nil
}
