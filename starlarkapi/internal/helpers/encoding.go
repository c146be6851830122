package helpers

import (
	"bytes"
	"cmp"
	"encoding/base64"
	gojson "encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	ctyjson "github.com/zclconf/go-cty/cty/json"
	"go.starlark.net/lib/json"
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func encodingBuiltins() []eval.Builtin {
	value := param.Required("value", param.Any, "Any data.")
	text := textParam("What to convert.")
	return []eval.Builtin{
		eval.Helper(eval.Builtin{
			Name: "json.encode", Doc: "Writes data as JSON, with keys sorted.", Returns: "a string", Example: `json.encode({"port": 80}, indent = 2)`,
			Params: []param.Param{
				value,
				param.Option("indent", param.Count, "Spreads the text over lines, with this many spaces a level."),
				param.Option("terraform", param.Bool, "Gives the bytes of Terraform's `jsonencode`, which always escapes `&`, `<` and `>` and writes `1.0` as `1`. An imported resource then sees no change."),
			},
		}, "string", encodeJSON),
		eval.Helper(eval.Builtin{Name: "json.decode", Doc: "Reads JSON.", Returns: "data", Params: []param.Param{text}, Example: `json.decode('{"port": 80}')["port"]`}, "", decodeJSON),
		eval.Helper(eval.Builtin{Name: "yaml.encode", Doc: "Writes data as YAML, with keys in their order.", Returns: "a string", Params: []param.Param{value}, Example: `yaml.encode({"ports": [80, 443]})`}, "string", encodeYAML),
		eval.Helper(eval.Builtin{Name: "yaml.decode", Doc: "Reads one YAML document. Dates stay strings. It warns of an unquoted value that may be misread, such as `089`, `12e34` or `no`.", Returns: "data", Params: []param.Param{text}, Example: `yaml.decode("ports: [80, 443]")["ports"]`}, "", decodeYAML),
		eval.Helper(eval.Builtin{Name: "base64.encode", Doc: "Writes a string in Base64.", Returns: "a string", Params: []param.Param{text}, Example: `base64.encode("hello")`}, "string", encodeBase64),
		eval.Helper(eval.Builtin{Name: "base64.decode", Doc: "Reads Base64, with or without padding and line ends.", Returns: "a string", Params: []param.Param{text}, Example: `base64.decode("aGVsbG8=")`}, "string", decodeBase64),
	}
}

func callJSON(c *eval.Call, name string, argument starlark.Value) (starlark.Value, error) {
	return json.Module.Members[name].(*starlark.Builtin).CallInternal(c.Engine.Thread, starlark.Tuple{argument}, nil)
}

func encodeJSON(c *eval.Call) (starlark.Value, error) {
	if _, err := c.Known("value"); err != nil {
		return nil, err
	}
	encoded, err := callJSON(c, "encode", c.Argument("value"))
	if err != nil {
		return nil, err
	}
	compact := string(encoded.(starlark.String))
	width := c.Number("indent", 0)
	if strings.Contains(compact, `\x7f`) { // the encoder writes DEL as Go does, which JSON lacks
		compact = strings.NewReplacer(`\\`, `\\`, `\x7f`, `\u007f`).Replace(compact)
	}
	if c.Flag("terraform") {
		compact, err = asTerraformJSON(c, compact)
		if err != nil {
			return nil, err
		}
	}
	if c.Argument("indent") == nil {
		return starlark.String(compact), nil
	}
	if width > 16 {
		return nil, c.Errorf("indent", "indent is more than 16").Hint("use 2 or 4")
	}
	shape := measureJSON(compact)
	if err := c.Engine.Reserve(len(compact) + shape.levels*width); err != nil {
		return nil, err
	}
	var indented bytes.Buffer
	err = gojson.Indent(&indented, []byte(compact), "", strings.Repeat(" ", width))
	return starlark.String(indented.String()), err
}

// asTerraformJSON writes text anew with the library that Terraform's jsonencode uses.
func asTerraformJSON(c *eval.Call, text string) (string, error) {
	// An escape has six bytes, and a float is written with all its digits.
	const longestEscape, longestFloat = 6, 330
	shape := measureJSON(text)
	if err := c.Engine.Reserve(longestEscape*len(text) + longestFloat*shape.items); err != nil {
		return "", err
	}
	// The library reads each part once more for every level above it.
	if err := c.Engine.Charge(shape.levels + shape.depth*len(text)/bytesPerStep); err != nil {
		return "", err
	}
	var value ctyjson.SimpleJSONValue
	if err := value.UnmarshalJSON([]byte(text)); err != nil {
		return "", err
	}
	encoded, err := value.MarshalJSON()
	return string(encoded), err
}

// bytesPerStep is how much JSON is read in about the time of one step of a script.
const bytesPerStep = 16

// jsonShape is what can be told of JSON text without decoding it.
type jsonShape struct {
	depth, items, dicts int
	levels              int // the sum of every item's depth
	longestNumber       int
}

func measureJSON(text string) (shape jsonShape) {
	depth, digits := 0, 0
	for i := 0; i < len(text); i++ {
		digits++
		if text[i] < '0' || text[i] > '9' {
			digits = 0
		}
		switch text[i] {
		case '"':
			for i++; i < len(text) && text[i] != '"'; i++ {
				if text[i] == '\\' {
					i++
				}
			}
		case '{':
			shape.dicts++
			fallthrough
		case '[':
			depth++
			fallthrough
		case ',':
			shape.items++
			shape.levels += depth
		case '}', ']':
			depth--
		}
		shape.depth = max(shape.depth, depth)
		shape.longestNumber = max(shape.longestNumber, digits)
	}
	return shape
}

// itemsPerDict is how many items take as much memory as an empty dict.
const itemsPerDict = 3

func decodeJSON(c *eval.Call) (starlark.Value, error) {
	text := strings.TrimPrefix(c.Text("text"), "\ufeff")
	shape := measureJSON(text)
	if shape.depth > deferred.MaxNesting || shape.longestNumber > deferred.MaxIntBits/4 {
		return nil, c.Errorf("", "the text is nested more than %d deep, or has a huge number", deferred.MaxNesting).Hint("check that it is the text you meant")
	}
	if err := cmp.Or(c.Engine.ReserveItems(shape.items+shape.dicts*itemsPerDict), c.Engine.Charge(shape.items)); err != nil {
		return nil, err
	}
	result, err := callJSON(c, "decode", starlark.String(text))
	if err != nil {
		return nil, deferred.Errorf("%s", withLine(err.Error(), text)).Hint("the text must be one JSON value, with no comments or trailing commas")
	}
	return result, nil
}

// withLine turns the offset in an error of the JSON decoder into a line of text.
func withLine(message, text string) string {
	rest, _ := strings.CutPrefix(message, "json.decode: at offset ")
	digits, reason, _ := strings.Cut(rest, ", ")
	offset, err := strconv.Atoi(digits)
	if err != nil {
		return message
	}
	return fmt.Sprintf("json.decode: line %d: %s", 1+strings.Count(text[:min(offset, len(text))], "\n"), reason)
}

func encodeBase64(c *eval.Call) (starlark.Value, error) {
	return starlark.String(base64.StdEncoding.EncodeToString([]byte(c.Text("text")))), nil
}

func decodeBase64(c *eval.Call) (starlark.Value, error) {
	decoded, err := base64.RawStdEncoding.DecodeString(strings.TrimRight(strings.TrimSpace(c.Text("text")), "="))
	if offset, ok := errors.AsType[base64.CorruptInputError](err); ok {
		return nil, c.Errorf("text", "the text is not Base64, at byte %d", int64(offset)).Hint("Base64 has letters, digits, + and /").Safe()
	}
	return starlark.String(decoded), err
}
