package varfile

import (
	"errors"

	"github.com/starprov/starprov/internal/tomltext"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

func parseTOML(f *file) ([]starlarkapi.Input, error) {
	table, root, err := tomltext.Decode(f.text)
	if fault, ok := errors.AsType[*tomltext.Error](err); ok {
		return nil, f.invalid(runtime.Pos{Line: fault.Line, Column: fault.Column}, "this is not valid TOML: "+fault.Reason, "")
	}
	inputs, err := f.tomlTable(table, root, 1)
	for i := range inputs {
		inputs[i].Origin = f.at(root.Below(inputs[i].Name).Offset)
	}
	return inputs, err
}

func (f *file) tomlTable(table map[string]any, key *tomltext.Key, depth int) ([]starlarkapi.Input, error) {
	var fields []starlarkapi.Input
	for _, name := range key.Names(table) {
		value, err := f.tomlValue(table[name], key.Below(name), depth+1)
		if err != nil {
			return nil, err
		}
		fields = append(fields, starlarkapi.Input{Name: name, Value: value})
	}
	return fields, nil
}

func (f *file) tomlValue(value any, key *tomltext.Key, depth int) (result runtime.Value, err error) {
	if depth > maxDepth {
		return result, f.tooDeep(f.at(key.Offset))
	}
	switch value := value.(type) {
	case bool:
		return runtime.Bool(value), nil
	case int64:
		return runtime.Int(value), nil
	case float64:
		return runtime.Float(value), nil
	case map[string]any:
		fields, err := f.tomlTable(value, key, depth)
		return asMap(fields), err
	case []any:
		items := make([]runtime.Value, len(value))
		for i := 0; i < len(items) && err == nil; i++ {
			items[i], err = f.tomlValue(value[i], key, depth+1)
		}
		return runtime.List(items...), err
	}
	return runtime.String(tomltext.Text(value)), nil
}
