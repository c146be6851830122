package jinja

import (
	"errors"
	"io"
	"math"
	"regexp"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"
	"go.yaml.in/yaml/v3"
)

// yamlKinds match the plain scalars that YAML 1.1 takes for a number or a date.
type yamlKinds struct{ int, float, timestamp *regexp.Regexp }

var (
	yamlKindsOnce  sync.Once
	builtYAMLKinds yamlKinds
)

func yamlPatterns() *yamlKinds {
	yamlKindsOnce.Do(func() {
		const sixties, exponent = `(:[0-5]?\d)+`, `([eE][-+]\d+)?`
		builtYAMLKinds = yamlKinds{
			int:   regexp.MustCompile(`^[-+]?(0b[01_]+|0x[\da-fA-F_]+|0[0-7_]*|[1-9][\d_]*(` + sixties + `)?)$`),
			float: regexp.MustCompile(`^([-+]?\d[\d_]*(\.[\d_]*` + exponent + `|` + sixties + `\.[\d_]*)|\.\d[\d_]*` + exponent + `|[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN))$`),
			timestamp: regexp.MustCompile(
				`^\d{4}-(\d\d-\d\d|\d\d?-\d\d?([Tt]|[ \t]+)\d\d?:\d\d:\d\d(\.\d*)?([ \t]*(Z|[-+]\d\d?(:\d\d)?))?)$`),
		}
	})
	return &builtYAMLKinds
}

// plainKind names the type that YAML 1.1 gives a scalar without quotes.
func plainKind(text string) string {
	switch text {
	case "", "~", "null", "Null", "NULL":
		return "null"
	case "yes", "Yes", "YES", "true", "True", "TRUE", "on", "On", "ON":
		return "true"
	case "no", "No", "NO", "false", "False", "FALSE", "off", "Off", "OFF":
		return "false"
	case "<<":
		return "merge"
	case "=":
		return "value"
	}
	switch {
	case !strings.ContainsAny(text[:1], "0123456789+-."):
	case yamlPatterns().int.MatchString(text):
		return "int"
	case yamlPatterns().float.MatchString(text):
		return "float"
	case yamlPatterns().timestamp.MatchString(text):
		return "timestamp"
	}
	return "str"
}

// fromYAML is from_yaml and from_yaml_all.
func fromYAML(r *run, c *call) value {
	text, isText := asText(c.subject)
	switch {
	case c.subject == starlark.None && c.name == "from_yaml_all":
		return &list{}
	case !isText:
		return c.subject
	case len(text) > MaxFileSize:
		c.fail("the text is larger than the limit of %d MiB", MaxFileSize>>20)
	}
	r.charge(10 * len(text))
	if hasEmptyTag(text) {
		c.fail("the tag ! is not supported")
	}
	var documents []value
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			c.fail("%v", err)
		}
		documents = append(documents, (&yamlReader{r, map[*yaml.Node]value{}}).read(document.Content[0]))
	}
	switch {
	case c.name == "from_yaml_all":
		return newList(documents)
	case len(documents) == 0:
		return starlark.None
	case len(documents) > 1:
		c.fail("the text has more than one document")
	}
	return documents[0]
}

// hasEmptyTag looks for a lone ! where a value starts, which Go's parser drops without a trace.
func hasEmptyTag(text string) bool {
	previous := "-"
	for field := range strings.FieldsSeq(text) {
		if field == "!" && strings.ContainsAny(previous[len(previous)-1:], "-?:,[{") {
			return true
		}
		previous = field
	}
	return false
}

type yamlReader struct {
	run      *run
	anchored map[*yaml.Node]value
}

func (y *yamlReader) read(node *yaml.Node) value {
	y.run.descend()
	defer y.run.ascend()
	if node.Kind == yaml.AliasNode {
		if y.anchored[node.Alias] == nil {
			fail("from_yaml: a value contains itself")
		}
		return y.anchored[node.Alias]
	}
	if node.Style&yaml.TaggedStyle != 0 && (node.Tag != "!!str" || node.Kind != yaml.ScalarNode) {
		fail("from_yaml: the tag %v is not supported", node.Tag)
	}
	var result value = starlark.String(node.Value)
	switch {
	case node.Kind == yaml.MappingNode:
		result = y.mapping(node)
	case node.Kind == yaml.SequenceNode:
		items := make([]value, len(node.Content))
		for i, item := range node.Content {
			items[i] = y.read(item)
		}
		result = newList(items)
	case node.Style == 0:
		result = y.run.plainScalar(node.Value)
	}
	if node.Anchor != "" {
		y.anchored[node] = result
	}
	return result
}

// mapping puts the keys that << brings first, and lets its own win.
func (y *yamlReader) mapping(node *yaml.Node) value {
	result := &dict{}
	var own []value
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value != "<<" || pair[0].Style != 0 || pair[0].Kind != yaml.ScalarNode {
			own = append(own, newTuple(y.read(pair[0]), y.read(pair[1])))
			continue
		}
		sources := []value{y.read(pair[1])}
		if several, ok := sources[0].(*list); ok {
			sources = several.items
		}
		for _, source := range slices.Backward(sources) {
			if !is[*dict](source) {
				fail("from_yaml: << takes dicts, not %s", aType(source))
			}
			y.run.update(result, source)
		}
	}
	y.run.update(result, newList(own))
	return result
}

func (r *run) plainScalar(text string) value {
	switch kind := plainKind(text); kind {
	case "str":
		return starlark.String(text)
	case "null":
		return starlark.None
	case "true", "false":
		return starlark.Bool(kind == "true")
	case "int", "float":
		if number := r.yamlNumber(strings.ToLower(strings.ReplaceAll(text, "_", "")), kind == "float"); number != nil {
			return number
		}
	}
	panic(errorf("from_yaml: %q is a date or the like, which is not supported", text).withHint("put it in quotes"))
}

// yamlNumber gives nil for one that is not supported.
func (r *run) yamlNumber(text string, isFloat bool) value {
	sign, digits := cutSign(text)
	switch {
	case digits == ".nan":
		return starlark.Float(math.NaN())
	case isFloat:
		if number, ok := parseFloat(strings.Replace(text, ".inf", "inf", 1)); ok {
			return starlark.Float(number)
		}
		return nil
	case strings.Contains(digits, ":"):
		var total value = starlark.MakeInt(0)
		for part := range strings.SplitSeq(digits, ":") {
			total = r.arithmetic("+", r.arithmetic("*", total, starlark.MakeInt(60)), parseInt(sign+part, 10))
		}
		return total
	case isDigits(digits) && digits[0] == '0':
		return parseInt(text, 8)
	}
	return parseInt(text, 0)
}
