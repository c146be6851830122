package inventory

import (
	"encoding/json"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/starprov/starprov/internal/encrypted"
)

// parseJSON is parseYAML for valid JSON, not all of whose escapes a parser of YAML takes.
func parseJSON(_ origin, text string) (*yaml.Node, error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	open := []*yaml.Node{{}}
	line, counted := 1, 0
	for len(open) > 1 || len(open[0].Content) == 0 {
		token, err := decoder.Token()
		if err != nil {
			return nil, err
		}
		line += strings.Count(text[counted:decoder.InputOffset()], "\n")
		counted = int(decoder.InputOffset())
		n := &yaml.Node{Kind: yaml.ScalarNode, Line: line, Value: fmt.Sprint(token)}
		parent := open[len(open)-1]
		switch token {
		case json.Delim('}'), json.Delim(']'):
			unwrapTagged(parent)
			open = open[:len(open)-1]
			continue
		case json.Delim('{'):
			n.Kind = yaml.MappingNode
		case json.Delim('['):
			n.Kind = yaml.SequenceNode
		case nil:
			n.Value = "null"
		}
		if _, isText := token.(string); isText {
			n.Style = yaml.DoubleQuotedStyle
		}
		parent.Content = append(parent.Content, n)
		if n.Kind != yaml.ScalarNode {
			open = append(open, n)
		}
	}
	return open[0].Content[0], nil
}

// unwrapTagged turns the objects that stand for !vault and !unsafe in JSON into scalars with those tags.
func unwrapTagged(n *yaml.Node) {
	if n.Kind != yaml.MappingNode || len(n.Content) != 2 || n.Content[1].Kind != yaml.ScalarNode {
		return
	}
	tag := map[string]string{"__ansible_vault": encrypted.VaultTag, "__ansible_unsafe": "!unsafe"}[n.Content[0].Value]
	if tag != "" {
		*n = *n.Content[1]
		n.Tag = tag
		n.Style |= yaml.TaggedStyle
	}
}
