package helpers

import (
	"bytes"
	"cmp"
	gojson "encoding/json"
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

const oneValueHint = "the text must be one JSON value, with no comments or trailing commas"

func jsonBuiltins() []eval.Builtin {
	value := param.Required("value", param.Any, "Any data.")
	text := textParam("What to convert.")
	prefix := param.Option("prefix", param.String, "What each line after the first starts with.").WithDefault(`""`)
	indent := param.Option("indent", param.String, "What stands for one level.").WithDefault(`"\t"`)
	return []eval.Builtin{
		eval.Helper(eval.Builtin{
			Name: "json.encode", Doc: "Writes data as JSON, with keys sorted.", Returns: "a string", Example: `json.encode({"port": 80}, indent = 2)`,
			Params: []param.Param{
				value,
				param.Option("indent", param.Count, "Spreads the text over lines, with this many spaces a level."),
				param.Option("terraform", param.Bool, "Gives the bytes of Terraform's `jsonencode`, which always escapes `&`, `<` and `>` and writes `1.0` as `1`. An imported resource then sees no change."),
			},
		}, "string", encodeJSON),
		eval.Helper(eval.Builtin{
			Name: "json.decode", Doc: "Reads JSON.", Returns: "data", Example: `json.decode('{"port": 80}')["port"]`,
			Params: []param.Param{text, {Name: "default", Type: param.Any, Doc: "If it is given, even as `None`, the result for a text that is not JSON."}},
		}, "", decodeJSON),
		eval.Helper(eval.Builtin{
			Name: "json.encode_indent", Yields: true, Doc: "Writes data as JSON over several lines, with keys sorted.", Returns: "a string",
			Params: []param.Param{value, prefix, indent}, Example: `json.encode_indent({"port": 80}, indent = "  ")`,
		}, "string", encodeIndentedJSON),
		eval.Helper(eval.Builtin{
			Name: "json.indent", Yields: true, Doc: "Spreads JSON text over lines. Keys keep their order.", Returns: "a string",
			Params: []param.Param{text, prefix, indent}, Example: `json.indent('{"port":80}')`,
		}, "string", func(c *eval.Call) (starlark.Value, error) { return indentAsAsked(c, c.Text("text")) }),
	}
}

func callJSON(c *eval.Call, name string, argument starlark.Value) (starlark.Value, error) {
	return json.Module.Members[name].(*starlark.Builtin).CallInternal(c.Engine.Thread, starlark.Tuple{argument}, nil)
}

func encodeJSON(c *eval.Call) (starlark.Value, error) {
	compact, err := compactJSON(c)
	if err != nil {
		return nil, err
	}
	width := c.Number("indent", 0)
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
	return indentJSON(c, compact, "", strings.Repeat(" ", width))
}

// compactJSON writes the argument value.
func compactJSON(c *eval.Call) (string, error) {
	if _, err := c.Known("value"); err != nil {
		return "", err
	}
	encoded, err := callJSON(c, "encode", c.Argument("value"))
	if err != nil {
		return "", err
	}
	compact := string(encoded.(starlark.String))
	if strings.Contains(compact, `\x7f`) { // the encoder writes DEL as Go does, which JSON lacks
		compact = strings.NewReplacer(`\\`, `\\`, `\x7f`, `\u007f`).Replace(compact)
	}
	return compact, nil
}

func indentJSON(c *eval.Call, text, prefix, indent string) (starlark.Value, error) {
	shape := measureJSON(text)
	// An item may have a line for itself, and one for its closing bracket.
	if err := c.Engine.Reserve(len(text) + shape.levels*len(indent) + 2*shape.items*len(prefix)); err != nil {
		return nil, err
	}
	var indented bytes.Buffer
	if err := gojson.Indent(&indented, []byte(text), prefix, indent); err != nil {
		return nil, c.Errorf("text", "%v", err).Hint(oneValueHint)
	}
	return starlark.String(indented.String()), nil
}

// indentAsAsked indents by the arguments prefix and indent.
func indentAsAsked(c *eval.Call, text string) (starlark.Value, error) {
	if c.Argument("indent") == nil {
		return indentJSON(c, text, c.Text("prefix"), "\t")
	}
	return indentJSON(c, text, c.Text("prefix"), c.Text("indent"))
}

func encodeIndentedJSON(c *eval.Call) (starlark.Value, error) {
	compact, err := compactJSON(c)
	if err != nil {
		return nil, err
	}
	return indentAsAsked(c, compact)
}

// givenDefault returns the argument default of json.decode, which counts even if it is None.
func givenDefault(c *eval.Call) starlark.Value {
	if len(c.Args) > 1 {
		return c.Args[1]
	}
	for _, keyword := range c.Kwargs {
		if keyword[0] == starlark.String("default") {
			return keyword[1]
		}
	}
	return nil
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
		if fallback := givenDefault(c); fallback != nil {
			return fallback, nil
		}
		return nil, deferred.Errorf("%s", withLine(err.Error(), text)).Hint(oneValueHint)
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
