package inventory

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
	"go.yaml.in/yaml/v3"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/jinja"
)

// yamlReader turns one file into nodes, with the types of YAML 1.1.
type yamlReader struct {
	origin      origin
	engine      *deferred.Engine
	vaultValues *[]vaultValue
	anchored    map[*yaml.Node]*node
	// isJSON makes 1e3 a number, which it is not in YAML 1.1.
	isJSON bool
	depth  int
}

// parseYAML returns the one document of a text, or nil if it has none.
func parseYAML(from origin, text string) (*yaml.Node, error) {
	var root *yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, explainYAML(from, text, err)
		case document.Content[0].Tag == "!!null":
		case root != nil:
			return nil, from.errorf(runtime.Pos{File: from.name, Line: document.Line}, "a second YAML document starts here").Hint("remove the --- line")
		default:
			root = document.Content[0]
		}
	}
}

func explainYAML(from origin, text string, err error) error {
	pos := runtime.Pos{File: from.name}
	reason := strings.TrimPrefix(err.Error(), "yaml: ")
	if _, err := fmt.Sscanf(reason, "line %d:", &pos.Line); err == nil {
		_, reason, _ = strings.Cut(reason, ": ")
	}
	advice := "check the indentation, and put a value that has `: ` in it, or starts with a sign such as % or @, in quotes"
	if strings.HasPrefix(reason, "unknown anchor") { // its name may be a password
		reason, advice = "an alias has no anchor", "put a value that starts with * in quotes"
	}
	at := runtime.Pos{File: from.name}
	for line := range strings.Lines(text) {
		at.Line++
		_, value, _ := strings.Cut(line, ": ")
		switch {
		case isConflictMarker(line):
			return conflictError(at)
		case at.Line == 1 && strings.HasPrefix(line, "```"):
			pos, advice = at, "remove the ``` lines around the text"
		case at.Line <= pos.Line+2 && strings.Contains(line, ":\u00a0"):
			pos, advice = at, noBreakSpaceHint
		case at.Line <= pos.Line+2 && strings.HasPrefix(strings.TrimSpace(line), "//"):
			pos, advice = at, "JSON has no comments, and those of YAML start with #"
		case at.Line < pos.Line || at.Line > pos.Line+2:
		case strings.HasPrefix(strings.TrimLeft(line, " "), "\t"):
			pos, advice = at, "YAML is indented with spaces, never tabs"
		case strings.HasPrefix(strings.TrimSpace(value), "{{"):
			pos, advice = at, quoteTemplateHint
		}
	}
	return deferred.Errorf("this is not valid YAML: %s", reason).At(pos).Hint(advice)
}

const noBreakSpaceHint = "there is a no-break space after the colon; type an ordinary one"

const quoteTemplateHint = `put a value that starts with {{ in quotes: "{{ name }}"`

func (r *yamlReader) pos(y *yaml.Node) runtime.Pos {
	return runtime.Pos{File: r.origin.name, Line: y.Line}
}

// read converts y. Its strings may be templates if they are trusted.
func (r *yamlReader) read(y *yaml.Node, isTrusted bool) (n *node, err error) {
	r.depth++
	defer func() { r.depth-- }()
	tag := ""
	if y.Style&yaml.TaggedStyle != 0 {
		tag = y.Tag
	}
	if tag == "!unsafe" {
		tag, isTrusted = "", false
	}
	switch {
	case r.depth > deferred.MaxNesting, y.Kind == yaml.AliasNode && r.anchored[y.Alias] == nil:
		return nil, r.origin.errorf(r.pos(y), "this value is nested too deep, or contains itself").Hint("look for an alias inside its own anchor")
	case y.Kind == yaml.AliasNode:
		return r.anchored[y.Alias], nil
	case y.Kind == yaml.ScalarNode:
		n, err = r.scalar(y, tag, isTrusted)
	case tag != "" && tag != "!!map" && tag != "!!seq":
		err = r.unknownTag(y)
	case y.Kind == yaml.MappingNode:
		n, err = r.mapping(y, isTrusted)
	default:
		n, err = r.list(y, isTrusted)
	}
	if y.Anchor != "" {
		r.anchored[y] = n
	}
	return n, err
}

// unknownTag does not name the tag, which may be a password that starts with "!".
func (r *yamlReader) unknownTag(y *yaml.Node) error {
	return r.origin.errorf(r.pos(y), "this value has a tag that is not supported").Hint("the tags are !vault and !unsafe; put a value that starts with ! in quotes")
}

func (r *yamlReader) scalar(y *yaml.Node, tag string, isTrusted bool) (*node, error) {
	var value starlark.Value = starlark.String(y.Value)
	switch {
	case encrypted.IsVaultTag(tag):
		return r.addVaultValue(y.Value, &node{pos: r.pos(y)}), nil
	case isQuotedVault(y.Value):
		return nil, r.origin.errorf(r.pos(y), "this is a !vault value as text, so it would stay encrypted").Hint("write `name: !vault |` with no quotes, and the ciphertext below it")
	case tag == "!!str", tag == "" && y.Style&^yaml.TaggedStyle != 0:
	case tag == "" && r.isJSON && pythonLiteral(y.Value) != nil:
		value = pythonLiteral(y.Value)
	case slices.Contains([]string{"", "!!int", "!!float", "!!bool", "!!null"}, tag):
		value = jinja.PlainScalar(y.Value, r.engine)
		if number, isNumber := starlark.AsFloat(value); isNumber && tag == "!!float" {
			value = starlark.Float(number)
		}
	default:
		return nil, r.unknownTag(y)
	}
	n := r.origin.scalar(r.pos(y), value, isTrusted)
	if y.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		n.pos.Line++ // the text starts below the | or >
	}
	return n, nil
}

func (r *yamlReader) list(y *yaml.Node, isTrusted bool) (_ *node, err error) {
	n := &node{pos: r.pos(y), shape: list, items: make([]*node, len(y.Content))}
	for i, item := range y.Content {
		leave := r.origin.names.enter(strconv.Itoa(i))
		n.items[i], err = r.read(item, isTrusted)
		leave()
		if err != nil {
			return nil, err
		}
	}
	return n.complete(), nil
}

// mapping puts the keys that << brings first, and lets its own win.
func (r *yamlReader) mapping(y *yaml.Node, isTrusted bool) (*node, error) {
	n, own := &node{pos: r.pos(y), shape: mapping}, &node{}
	hasMerge := false
	for pair := range slices.Chunk(y.Content, 2) {
		if pair[0].Kind == yaml.MappingNode {
			return nil, r.origin.errorf(r.pos(pair[0]), "a mapping stands where a key should").Hint(quoteTemplateHint)
		}
		key, err := r.key(pair[0])
		if err != nil {
			return nil, err
		}
		leave := r.origin.names.enter(pair[0].Value)
		item, err := r.read(pair[1], isTrusted)
		leave()
		if err != nil {
			return nil, err
		}
		if pair[0].Tag != "!!merge" {
			own.set(key, pair[0].Line, item)
			continue
		}
		hasMerge = true
		if err := r.merge(n, item); err != nil {
			return nil, err
		}
	}
	if !hasMerge {
		own.pos, own.shape = n.pos, mapping
		return own.complete(), nil
	}
	for i, key := range own.keys {
		n.set(key, own.keyLines[i], own.items[i])
	}
	return n.complete(), nil
}

// key reads a key, which is neither a template nor a secret.
func (r *yamlReader) key(y *yaml.Node) (starlark.Value, error) {
	isSecret := r.origin.secret
	r.origin.secret = false
	key, err := r.read(y, false)
	r.origin.secret = isSecret
	if err != nil {
		return nil, err
	}
	if key.shape != scalar || key.constant == nil || key.isSecret {
		return nil, r.origin.errorf(r.pos(y), "a key must be a plain word or number").Hint(`put a name that starts with [ in quotes`)
	}
	return key.constant, nil
}

func (r *yamlReader) merge(into, from *node) error {
	sources := []*node{from}
	if from.shape == list {
		sources = from.items
	}
	for _, source := range slices.Backward(sources) {
		if source.shape != mapping {
			return r.origin.errorf(from.pos, "<< takes a mapping, or a list of them").Hint("write <<: *name")
		}
		if err := r.engine.Charge(10 * len(source.keys)); err != nil {
			return err
		}
		for i, key := range source.keys {
			into.set(key, source.keyLines[i], source.items[i])
		}
	}
	return nil
}
