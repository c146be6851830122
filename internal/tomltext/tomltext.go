// Package tomltext reads TOML with the order and the places of its keys, which the decoder drops.
package tomltext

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
)

// Error is a fault in a text. Its Line is 0 if the decoder names no place.
type Error struct {
	Line, Column int
	Reason       string
}

func (e *Error) Error() string { return e.Reason }

// Key says where a key, and each key below it, is first written.
type Key struct {
	Offset int
	below  map[string]*Key
}

// Decode returns a document's top table, and the key that stands for that. Its error is an *[Error].
func Decode(text string) (map[string]any, *Key, error) {
	var table map[string]any
	if err := toml.Unmarshal([]byte(text), &table); err != nil {
		fault := &Error{Reason: strings.TrimPrefix(err.Error(), "toml: ")}
		if decode, ok := errors.AsType[*toml.DecodeError](err); ok {
			fault.Line, fault.Column = decode.Position()
		}
		return nil, nil, fault
	}
	var parser unstable.Parser
	parser.Reset([]byte(text))
	root := new(Key)
	for section := root; parser.NextExpression(); {
		if expression := parser.Expression(); expression.Kind == unstable.KeyValue {
			section.note(expression)
		} else {
			section = root.descend(expression.Key())
		}
	}
	return table, root, nil
}

// Below returns the key of that name in k's table, or in any table of k's array.
func (k *Key) Below(name string) *Key { return k.child(name, 0) }

// Names lists the keys of k's table in the order of the text.
func (k *Key) Names(table map[string]any) []string {
	return slices.SortedFunc(maps.Keys(table), func(a, b string) int { return cmp.Compare(k.Below(a).Offset, k.Below(b).Offset) })
}

// Text returns a decoded string, date or time as a string.
func Text(value any) string {
	if moment, hasZone := value.(time.Time); hasZone {
		return moment.Format(time.RFC3339Nano)
	}
	return fmt.Sprint(value)
}

func (k *Key) child(name string, offset int) *Key {
	if k.below == nil {
		k.below = map[string]*Key{}
	}
	if k.below[name] == nil {
		k.below[name] = &Key{Offset: offset}
	}
	return k.below[name]
}

func (k *Key) descend(dotted unstable.Iterator) *Key {
	for dotted.Next() {
		k = k.child(string(dotted.Node().Data), int(dotted.Node().Raw.Offset))
	}
	return k
}

func (k *Key) note(node *unstable.Node) {
	if node.Kind == unstable.KeyValue {
		k.descend(node.Key()).note(node.Value())
		return
	}
	for children := node.Children(); children.Next(); {
		k.note(children.Node())
	}
}
