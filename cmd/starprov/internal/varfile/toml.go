package varfile

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/pelletier/go-toml/v2"
	"github.com/pelletier/go-toml/v2/unstable"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// tomlKey says where a key, and each key below it, is first written. Decoding keeps neither order
// nor positions.
type tomlKey struct {
	offset int
	below  map[string]*tomlKey
}

func parseTOML(f *file) ([]starlarkapi.Input, error) {
	var table map[string]any
	if err := toml.Unmarshal([]byte(f.text), &table); err != nil {
		var pos runtime.Pos
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			pos.Line, pos.Column = decode.Position()
		}
		return nil, f.invalid(pos, "this is not valid TOML: "+strings.TrimPrefix(err.Error(), "toml: "), "")
	}
	var parser unstable.Parser
	parser.Reset([]byte(f.text))
	root := new(tomlKey)
	for section := root; parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			section.note(expression)
		} else {
			section = root.descend(expression.Key())
		}
	}
	inputs, err := f.tomlTable(table, root, 1)
	for i := range inputs {
		inputs[i].Origin = f.at(root.child(inputs[i].Name, 0).offset)
	}
	return inputs, err
}

func (k *tomlKey) child(name string, offset int) *tomlKey {
	if k.below == nil {
		k.below = map[string]*tomlKey{}
	}
	if k.below[name] == nil {
		k.below[name] = &tomlKey{offset: offset}
	}
	return k.below[name]
}

func (k *tomlKey) descend(dotted unstable.Iterator) *tomlKey {
	for dotted.Next() {
		k = k.child(string(dotted.Node().Data), int(dotted.Node().Raw.Offset))
	}
	return k
}

func (k *tomlKey) note(node *unstable.Node) {
	if node.Kind == unstable.KeyValue {
		k.descend(node.Key()).note(node.Value())
		return
	}
	for children := node.Children(); children.Next(); {
		k.note(children.Node())
	}
}

func (f *file) tomlTable(table map[string]any, key *tomlKey, depth int) ([]starlarkapi.Input, error) {
	var fields []starlarkapi.Input
	inFileOrder := func(a, b string) int { return cmp.Compare(key.child(a, 0).offset, key.child(b, 0).offset) }
	for _, name := range slices.SortedFunc(maps.Keys(table), inFileOrder) {
		value, err := f.tomlValue(table[name], key.child(name, 0), depth+1)
		if err != nil {
			return nil, err
		}
		fields = append(fields, starlarkapi.Input{Name: name, Value: value})
	}
	return fields, nil
}

func (f *file) tomlValue(value any, key *tomlKey, depth int) (result runtime.Value, err error) {
	if depth > maxDepth {
		return result, f.tooDeep(f.at(key.offset))
	}
	switch value := value.(type) {
	case bool:
		return runtime.Bool(value), nil
	case int64:
		return runtime.Int(value), nil
	case float64:
		return runtime.Float(value), nil
	case time.Time:
		return runtime.String(value.Format(time.RFC3339Nano)), nil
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
	return runtime.String(fmt.Sprint(value)), nil // a string, or a date or time without a zone
}
