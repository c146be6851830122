package varfile

import (
	"encoding/json"
	"errors"
	"math/big"
	"strconv"
	"strings"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// maxDigits keeps the quadratic parsing of a huge number from taking long.
const maxDigits = 1000

// jsonReader walks tokens, because decoding into a map loses order, positions and repeated keys.
type jsonReader struct {
	file    *file
	decoder *json.Decoder
}

func parseJSON(f *file) ([]starlarkapi.Input, error) {
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(f.text), new(json.RawMessage))); ok {
		offset := max(0, int(syntax.Offset)-1)
		return nil, f.invalid(f.at(offset), "this is not valid JSON: "+syntax.Error(), jsonHint(f.text[:offset], f.text[offset:]))
	}
	r := jsonReader{f, json.NewDecoder(strings.NewReader(f.text))}
	r.decoder.UseNumber()
	if token, pos := r.next(); token != json.Delim('{') {
		return nil, f.fail(pos, "a variable file must hold one object", `write {"name": value, ...}`)
	}
	return r.object(1)
}

func jsonHint(before, after string) string {
	before = strings.TrimSpace(before)
	switch {
	case strings.HasPrefix(after, "/") || strings.HasPrefix(after, "#"):
		return "JSON has no comments; YAML and TOML do"
	case strings.HasSuffix(before, ",") && strings.IndexAny(after, "]}") == 0:
		return "remove the comma after the last item"
	case strings.IndexAny(after, "'“”‘’") == 0:
		return `JSON's strings are in straight double quotes (")`
	case strings.HasSuffix(before, `\`):
		return `write a backslash as \\`
	}
	return ""
}

// next cannot fail, since the text is known to be valid.
func (r jsonReader) next() (json.Token, runtime.Pos) {
	rest := strings.TrimLeft(r.file.text[r.decoder.InputOffset():], " \t\n,:")
	token, _ := r.decoder.Token()
	return token, r.file.at(len(r.file.text) - len(rest))
}

func (r jsonReader) object(depth int) ([]starlarkapi.Input, error) {
	var fields entries
	for r.decoder.More() {
		key, pos := r.next()
		name, _ := key.(string)
		value, err := r.value(depth)
		if err != nil {
			return nil, err
		}
		if err := fields.add(starlarkapi.Input{Name: name, Value: value, Origin: pos}); err != nil {
			return nil, err
		}
	}
	r.next()
	return fields.list, nil
}

func (r jsonReader) value(depth int) (runtime.Value, error) {
	token, pos := r.next()
	switch token := token.(type) {
	case string:
		return runtime.String(token), nil
	case bool:
		return runtime.Bool(token), nil
	case json.Number:
		return r.file.decimal(pos, string(token))
	case json.Delim:
		if depth == maxDepth {
			return runtime.Value{}, r.file.tooDeep(pos)
		}
		if token == '[' {
			return r.array(depth + 1)
		}
		fields, err := r.object(depth + 1)
		return asMap(fields), err
	}
	return runtime.Value{}, nil
}

func (r jsonReader) array(depth int) (runtime.Value, error) {
	var items []runtime.Value
	for r.decoder.More() {
		item, err := r.value(depth)
		if err != nil {
			return item, err
		}
		items = append(items, item)
	}
	r.next()
	return runtime.List(items...), nil
}

// decimal reads a well-formed number, and keeps every digit of an integer.
func (f *file) decimal(pos runtime.Pos, text string) (runtime.Value, error) {
	if len(text) <= maxDigits {
		if integer, ok := new(big.Int).SetString(text, 10); ok {
			return runtime.BigInt(integer), nil
		}
		if float, err := strconv.ParseFloat(text, 64); err == nil {
			return runtime.Float(float), nil
		}
	}
	return runtime.Value{}, f.fail(pos, "this number is too large", "put it in quotes if it is text")
}
