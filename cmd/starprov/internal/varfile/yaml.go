package varfile

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/internal/yamlword"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

type yamlReader struct {
	file   *file
	values int
	// missingKey is about the last !vault value that could not be opened.
	missingKey *runtime.Diagnostic
}

func parseYAML(f *file) ([]starlarkapi.Input, error) {
	r := &yamlReader{file: f}
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(f.text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF) && root == nil:
			return nil, nil
		case errors.Is(err, io.EOF):
			if err := r.checkUnquoted(root); err != nil {
				return nil, err
			}
			return r.mapping(root, 1, true)
		case err != nil:
			return nil, r.explain(err)
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, f.fail(r.pos(&document), "a second YAML document starts here", "remove the --- line, or give each document its own --var-file")
		default:
			root = document.Content[0]
		}
	}
}

func (r *yamlReader) explain(err error) error {
	var pos runtime.Pos
	reason := strings.TrimPrefix(err.Error(), "yaml: ")
	hint := ""
	if _, err := fmt.Sscanf(reason, "line %d:", &pos.Line); err == nil {
		_, reason, _ = strings.Cut(reason, ": ")
	}
	switch {
	case strings.HasPrefix(reason, "unknown anchor"): // the name may be a password
		reason = "an alias has no anchor"
		hint = "put a value that starts with * in quotes"
	case strings.Contains(r.file.text, "\n\t"):
		hint = "YAML is indented with spaces, never tabs"
	}
	return r.file.invalid(pos, "this is not valid YAML: "+reason, hint)
}

func (r *yamlReader) checkUnquoted(node *yaml.Node) error {
	for _, child := range node.Content {
		if err := r.checkUnquoted(child); err != nil {
			return err
		}
	}
	if node.Kind != yaml.ScalarNode || node.Style != 0 {
		return nil
	}
	return r.file.refuseLookalikes(r.pos(node), node.Value)
}

func (r *yamlReader) pos(node *yaml.Node) runtime.Pos {
	return runtime.Pos{File: r.file.name, Line: node.Line, Column: node.Column}
}

func resolved(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode {
		return node.Alias
	}
	return node
}

// mapping reads a mapping's entries. If they are variables, an unquoted value stays text, for the
// variable's type to read: only that can tell whether 1.10 is a number or a version.
func (r *yamlReader) mapping(node *yaml.Node, depth int, variables bool) ([]starlarkapi.Input, error) {
	if err := r.count(node, depth); err != nil {
		return nil, err
	}
	if node.Kind != yaml.MappingNode {
		return nil, r.file.fail(r.pos(node), "expected names with values here", "write `name: value`, with a space after the colon")
	}
	var fields entries
	var merged []*yaml.Node
	for pair := range slices.Chunk(node.Content, 2) {
		key := resolved(pair[0])
		value := resolved(pair[1])
		entry := starlarkapi.Input{Name: key.Value, Origin: r.pos(pair[0])}
		var err error
		switch {
		case key.Kind != yaml.ScalarNode:
			return nil, r.file.fail(entry.Origin, "a key must be a single word or string", "put a value that starts with { in quotes")
		case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
			merged = append(merged, value.Content...)
			continue
		case key.Tag == "!!merge":
			merged = append(merged, value)
			continue
		case variables && value.Kind == yaml.ScalarNode && value.Style == 0 && value.Tag != "!!null":
			entry.Value = runtime.String(value.Value)
			entry.Text = true
		default:
			entry.Value, err = r.value(value, depth+1)
			r.markEncrypted(&entry)
		}
		if err != nil {
			return nil, err
		}
		if err := fields.add(entry); err != nil {
			return nil, err
		}
	}
	for _, source := range merged {
		inherited, err := r.mapping(resolved(source), depth+1, variables)
		if err != nil {
			return nil, err
		}
		for _, entry := range inherited {
			_ = fields.add(entry) // what is already there wins
		}
	}
	return fields.list, nil
}

func (r *yamlReader) count(node *yaml.Node, depth int) error {
	r.values += 1 + len(node.Content)
	if r.values > maxValues {
		return r.file.fail(r.pos(node), "the file holds too many values, counting those that its aliases repeat", "")
	}
	if depth > maxDepth {
		return r.file.tooDeep(r.pos(node))
	}
	return nil
}

var knownTags = []string{"!!str", "!!int", "!!float", "!!bool", "!!null", "!!seq", "!!map"}

func (r *yamlReader) value(node *yaml.Node, depth int) (runtime.Value, error) {
	if encrypted.IsVaultTag(node.Tag) {
		return r.vaultValue(node)
	}
	if node.Style&yaml.TaggedStyle != 0 && !slices.Contains(knownTags, node.Tag) {
		return runtime.Value{}, r.file.fail(r.pos(node), "this value has a YAML tag, which starprov does not read", "put a value that starts with ! in quotes")
	}
	if node.Kind == yaml.MappingNode {
		fields, err := r.mapping(node, depth, false)
		return asMap(fields), err
	}
	if err := r.count(node, depth); err != nil {
		return runtime.Value{}, err
	}
	if node.Kind == yaml.ScalarNode {
		return r.scalar(node)
	}
	items := make([]runtime.Value, len(node.Content))
	for i, item := range node.Content {
		var err error
		items[i], err = r.value(resolved(item), depth+1)
		if err != nil {
			return runtime.Value{}, err
		}
	}
	return runtime.List(items...), nil
}

func (r *yamlReader) scalar(node *yaml.Node) (runtime.Value, error) {
	text, word := node.Value, strings.ToLower(node.Value)
	switch {
	case node.Style != 0 && node.Tag == "!!str":
		return runtime.String(text), nil
	case node.Tag == "!!null":
		return runtime.Value{}, nil
	case word == "true" || word == "false":
		return runtime.Bool(word == "true"), nil
	case yamlword.IsOldBoolean(word):
		return runtime.Value{}, r.file.fail(r.pos(node), text+" is a boolean in YAML 1.1 and text in YAML 1.2",
			fmt.Sprintf("write %t for the boolean, or %q for the text", word == "yes" || word == "on", text))
	case yamlword.IsPlainNumber(text):
		return r.file.decimal(r.pos(node), text)
	case yamlword.IsOtherNumber(node):
		// The value is not shown: it may be a password.
		return runtime.Value{}, r.file.fail(r.pos(node), "this could be text or a number, and as a number it would not stay as it is written",
			"put text in quotes; write a number in decimal, with no sign +, exponent or needless zero")
	}
	return runtime.String(text), nil
}
