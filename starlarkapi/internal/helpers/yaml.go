package helpers

import (
	"cmp"
	"errors"
	"io"
	"math"
	"math/big"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/starprov/starprov/starlarkapi/internal/eval"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.yaml.in/yaml/v3"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// maxYAMLSize is lower than the limit on strings, since the parser takes over 100 bytes for each value.
const maxYAMLSize = 2 << 20

const longestYAMLNumber = 1000

func encodeYAML(c *eval.Call) (starlark.Value, error) {
	if _, err := c.Known("value"); err != nil {
		return nil, err
	}
	converter := yamlConverter{call: c}
	node, err := converter.toNode(c.Argument("value"))
	if err != nil {
		return nil, err
	}
	out := &boundedText{engine: c.Engine}
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	err = encoder.Encode(node)
	if err == nil {
		err = encoder.Close()
	}
	return starlark.String(out.text.String()), cmp.Or(out.err, err)
}

// boundedText refuses to grow past the limit on strings, as indentation can make it.
type boundedText struct {
	engine *deferred.Engine
	text   strings.Builder
	err    error
}

func (b *boundedText) Write(more []byte) (int, error) {
	if size := b.text.Len() + len(more); size > deferred.MaxSize {
		b.err = b.engine.Reserve(size)
		return 0, b.err
	}
	return b.text.Write(more)
}

// yamlText returns the node of a string, quoted wherever a reader could take it for something else.
func yamlText(text string) (*yaml.Node, error) {
	node := &yaml.Node{}
	node.SetString(text)
	first, _ := utf8.DecodeRuneInString(text)
	switch {
	case node.Tag != "!!str":
	case text == "<<" || text == "=" || unicode.IsSpace(first) || strings.ContainsAny(text, "\u0085\u2028\u2029\ufeff"): // the encoder misplaces these in a block
		node.Style = yaml.DoubleQuotedStyle
	case !strings.Contains(text, "\n") && len(text) < 30: // only this knows that YAML 1.1 reads yes and 1:30 otherwise
		return node, node.Encode(text)
	case looksLikeNumber(text):
		node.Style = yaml.DoubleQuotedStyle
	}
	return node, nil
}

func looksLikeNumber(text string) bool {
	return len(text) < longestYAMLNumber && strings.Trim(text, "0123456789abcdefABCDEFxXoO_+-.:") == "" && strings.ContainsAny(text[:1], "0123456789+-.")
}

// yamlConverter counts the values that it makes, since aliases multiply them.
type yamlConverter struct {
	call  *eval.Call
	items int
}

func (y *yamlConverter) count(items int) error {
	y.items += items
	if y.items > deferred.MaxItems {
		return y.call.Engine.ReserveItems(y.items)
	}
	return y.call.Engine.Charge(10)
}

func (y *yamlConverter) toNode(v starlark.Value) (*yaml.Node, error) {
	if err := y.count(10); err != nil { // the encoder keeps every event
		return nil, err
	}
	node := &yaml.Node{Kind: yaml.ScalarNode}
	var children []starlark.Value
	switch v := v.(type) {
	case starlark.NoneType:
		return node, node.Encode(nil)
	case starlark.Bool:
		return node, node.Encode(bool(v))
	case starlark.String:
		return yamlText(string(v))
	case starlark.Bytes:
		return yamlText(string(v))
	case starlark.Int:
		node.Value = v.String()
	case starlark.Float:
		node.Value = v.String()
		if math.IsNaN(float64(v)) || math.IsInf(float64(v), 0) {
			return node, node.Encode(float64(v))
		}
	case *starlark.Dict, *starlarkstruct.Struct:
		fields, _ := eval.FieldsOf(v)
		node.Kind, children = yaml.MappingNode, slices.Concat(fields...)
	case starlark.Iterable:
		node.Kind, children = yaml.SequenceNode, slices.Collect(starlark.Elements(v))
	}
	for _, child := range children {
		converted, err := y.toNode(child)
		node.Content = append(node.Content, converted)
		if err != nil {
			return nil, err
		}
	}
	return node, nil
}

func decodeYAML(c *eval.Call) (starlark.Value, error) {
	if len(c.Text("text")) > maxYAMLSize {
		return nil, c.Errorf("text", "the text is larger than the limit of %d MiB", maxYAMLSize>>20).Hint("use JSON for large data").Safe()
	}
	var document, next yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(c.Text("text")))
	err := decoder.Decode(&document)
	if errors.Is(err, io.EOF) {
		return starlark.None, nil
	} else if err != nil {
		return nil, c.Errorf("text", "%s", strings.TrimPrefix(err.Error(), "yaml: ")).Hint("check the text's indentation and quotes")
	}
	for err == nil && (next.IsZero() || next.Content[0].Tag == "!!null") {
		err = decoder.Decode(&next)
	}
	if !errors.Is(err, io.EOF) {
		return nil, c.Errorf("text", "the text has more than one document").Hint(`decode each part of text.split("\n---\n")`).Safe()
	}
	if c.Eval != nil {
		warnOfAmbiguity(c, &document)
	}
	converter := yamlConverter{call: c}
	return converter.fromNode(document.Content[0], 0)
}

func (y *yamlConverter) fromNode(node *yaml.Node, depth int) (starlark.Value, error) {
	if depth > deferred.MaxNesting {
		return nil, y.faultAt(node, "values are nested too deeply, or one contains itself")
	}
	if err := cmp.Or(y.count(1), y.call.Engine.Reserve(len(node.Value))); err != nil {
		return nil, err
	}
	switch node.Kind {
	case yaml.AliasNode:
		return y.fromNode(node.Alias, depth+1)
	case yaml.ScalarNode:
		return y.fromScalar(node)
	}
	items := make([]starlark.Value, len(node.Content))
	for i, child := range node.Content {
		var err error
		items[i], err = y.fromNode(child, depth+1)
		if err != nil {
			return nil, err
		}
	}
	if node.Kind == yaml.SequenceNode {
		return starlark.NewList(items), nil
	}
	return y.fromMapping(node, items)
}

func (y *yamlConverter) fromMapping(node *yaml.Node, items []starlark.Value) (starlark.Value, error) {
	dict := starlark.NewDict(len(items) / 2)
	merged := starlark.NewDict(0)
	for i := 0; i < len(items); i += 2 {
		if node.Content[i].Tag == "!!merge" {
			sources, isList := items[i+1].(*starlark.List)
			if !isList {
				sources = starlark.NewList(items[i+1 : i+2])
			}
			for j := sources.Len() - 1; j >= 0; j-- { // the first one wins
				source, isDict := sources.Index(j).(*starlark.Dict)
				if !isDict {
					return nil, y.faultAt(node.Content[i], "only mappings can be merged")
				}
				for key, item := range source.Entries() {
					_ = merged.SetKey(key, item) // it was a key
				}
			}
		} else if before := dict.Len(); dict.SetKey(items[i], items[i+1]) != nil || dict.Len() == before {
			return nil, y.faultAt(node.Content[i], "this key is given twice, or is not a plain value")
		}
	}
	if merged.Len() > 0 {
		dict = merged.Union(dict)
	}
	return dict, y.count(itemsPerDict)
}

func (y *yamlConverter) fromScalar(node *yaml.Node) (starlark.Value, error) {
	tag := node.ShortTag()
	if (tag == "!!int" || tag == "!!float" && node.Style == 0) && len(node.Value) < longestYAMLNumber {
		if number, ok := new(big.Int).SetString(node.Value, 0); ok {
			return starlark.MakeBigInt(number), nil
		}
	}
	var flag bool
	var number float64
	var text string
	switch {
	case tag == "!!null":
		return starlark.None, nil
	case tag == "!!bool" && node.Decode(&flag) == nil:
		return starlark.Bool(flag), nil
	case tag == "!!float" && node.Decode(&number) == nil:
		return starlark.Float(number), nil
	case tag == "!!binary" && node.Decode(&text) == nil:
		return starlark.String(text), nil
	case tag == "!!str" || tag == "!!timestamp" || tag == "!!merge":
		return starlark.String(node.Value), nil
	}
	return nil, y.faultAt(node, "cannot read a value with the tag "+tag)
}

func (y *yamlConverter) faultAt(node *yaml.Node, fault string) error {
	return y.call.Errorf("text", "line %d: %s", node.Line, fault).Hint("only plain YAML data can be read")
}
