package helpers

import (
	"cmp"
	"errors"
	"strings"
	"unicode/utf8"

	"github.com/pelletier/go-toml/v2"
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/tomltext"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// maxTOMLSize is low because the decoder's time grows with the square of a table's keys.
const maxTOMLSize = 256 << 10

func decodeTOML(c *eval.Call) (starlark.Value, error) {
	text := strings.TrimPrefix(c.Text("text"), "\ufeff")
	if len(text) > maxTOMLSize {
		return nil, c.Errorf("text", "the text is larger than the limit of %d KiB", maxTOMLSize>>10).Hint("use JSON for large data").Safe()
	}
	if err := c.Engine.Charge(len(text)); err != nil {
		return nil, err
	}
	table, root, err := tomltext.Decode(text)
	if fault, ok := errors.AsType[*tomltext.Error](err); ok {
		return nil, c.Errorf("text", "line %d: %s", max(fault.Line, 1), fault.Reason).Hint("strings need quotes, and a key is given once")
	}
	return fromTOML(c, table, root, 0)
}

func fromTOML(c *eval.Call, value any, key *tomltext.Key, depth int) (_ starlark.Value, err error) {
	if depth > deferred.MaxNesting {
		return nil, c.Errorf("text", "the text is nested more than %d deep", deferred.MaxNesting).Hint("check that it is the text you meant").Safe()
	}
	switch value := value.(type) {
	case bool:
		return starlark.Bool(value), nil
	case int64:
		return starlark.MakeInt64(value), nil
	case float64:
		return starlark.Float(value), nil
	case map[string]any:
		dict := starlark.NewDict(len(value))
		for _, name := range key.Names(value) {
			item, err := fromTOML(c, value[name], key.Below(name), depth+1)
			if err != nil {
				return nil, err
			}
			_ = dict.SetKey(starlark.String(name), item) // a string is always a key
		}
		return dict, nil
	case []any:
		items := make([]starlark.Value, len(value))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = fromTOML(c, value[i], key, depth+1)
		}
		return starlark.NewList(items), err
	}
	return starlark.String(tomltext.Text(value)), nil
}

func encodeTOML(c *eval.Call) (starlark.Value, error) {
	value, err := c.Known("value")
	if err != nil {
		return nil, err
	}
	if value.Kind() != runtime.KindMap {
		return nil, c.Errorf("value", "value must be a dict").Hint(`put it under a key, as in {"items": value}`).Safe()
	}
	table, err := toTOML(c, value, 0)
	if err != nil {
		return nil, err
	}
	out := &boundedText{engine: c.Engine}
	err = toml.NewEncoder(out).Encode(table)
	return starlark.String(out.text.String()), cmp.Or(out.err, err)
}

// toTOML converts a value whose path has pathSize bytes. The header of each table repeats its path.
func toTOML(c *eval.Call, v runtime.Value, pathSize int) (_ any, err error) {
	if err := c.Engine.Charge(10 + pathSize); err != nil {
		return nil, err
	}
	switch v.Kind() {
	case runtime.KindNull:
		return nil, c.Errorf("value", "TOML has no None").Hint("leave that key or item out").Safe()
	case runtime.KindBool:
		return v.AsBool(), nil
	case runtime.KindInt:
		if !v.AsInt().IsInt64() {
			return nil, c.Errorf("value", "TOML has no integer beyond 64 bits").Hint("write it as a string").Safe()
		}
		return v.AsInt().Int64(), nil
	case runtime.KindFloat:
		return v.AsFloat(), nil
	case runtime.KindMap:
		table := make(map[string]any, v.Len())
		for name, item := range v.Fields() {
			table[name], err = toTOML(c, item, pathSize+len(name))
			if err := cmp.Or(err, checkUTF8(c, name)); err != nil {
				return nil, err
			}
		}
		return table, nil
	case runtime.KindList:
		items := make([]any, v.Len())
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = toTOML(c, v.Index(i), pathSize)
		}
		return items, err
	}
	return v.AsString(), checkUTF8(c, v.AsString())
}

func checkUTF8(c *eval.Call, text string) error {
	if utf8.ValidString(text) {
		return nil
	}
	return c.Errorf("value", "a string in value is not valid UTF-8").Hint("pass binary data through base64.encode").Safe()
}
