package inventory

import (
	"regexp"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/jinja"
)

type shape uint8

const (
	scalar shape = iota
	list
	mapping
)

// node is a value as a file gives it. Hosts share nodes, and nothing changes them once they are read.
type node struct {
	pos   runtime.Pos
	shape shape
	// constant is the frozen value of a scalar. A list or a mapping has one if no part is a template or secret.
	constant starlark.Value
	keys     []starlark.Value
	items    []*node
	// keyLines says where a mapping of a YAML file has its keys, and index finds them.
	keyLines []int
	index    *starlark.Dict

	template *jinja.File
	isSecret bool
	// secret gives a secret scalar as a script gets it, or the text of a template that may spell out a secret.
	secret func() *deferred.Value
	// lock is set for a value that could not be decrypted.
	lock *lock
}

func (n *node) isPlain() bool { return n.constant != nil && n.template == nil && !n.isSecret }

func (n *node) isNull() bool { return n.constant == starlark.None }

// set adds to a mapping. A key that it has keeps its place.
func (n *node) set(key starlark.Value, line int, item *node) {
	if n.index == nil {
		n.index = &starlark.Dict{}
	}
	if i := n.find(key); i >= 0 {
		n.items[i] = item
		return
	}
	_ = n.index.SetKey(key, starlark.MakeInt(len(n.keys))) // keys are scalars
	n.keys = append(n.keys, key)
	n.keyLines = append(n.keyLines, line)
	n.items = append(n.items, item)
}

// find returns the place of a mapping's key, or -1.
func (n *node) find(key starlark.Value) int {
	if n.index == nil {
		return -1
	}
	place, found, _ := n.index.Get(key)
	if !found {
		return -1
	}
	i, _ := starlark.AsInt32(place)
	return i
}

// complete gives a list or a mapping its constant, if it has one.
func (n *node) complete() *node {
	if !slices.ContainsFunc(n.items, func(item *node) bool { return !item.isPlain() }) {
		n.constant, _ = n.build(func(item *node) (starlark.Value, error) { return item.constant, nil })
		n.constant.Freeze()
	}
	return n
}

// build makes the list or the dict of a node's items.
func (n *node) build(convert func(*node) (starlark.Value, error)) (_ starlark.Value, err error) {
	items := make([]starlark.Value, len(n.items))
	for i, item := range n.items {
		items[i], err = convert(item)
		if err != nil {
			return nil, err
		}
	}
	if n.shape == list {
		return starlark.NewList(items), nil
	}
	dict := starlark.NewDict(len(items))
	for i, key := range n.keys {
		_ = dict.SetKey(key, items[i]) // keys are scalars
	}
	return dict, nil
}

// origin is the file that nodes come from.
type origin struct {
	name string
	// secret says that the file is encrypted.
	secret bool
	names  *secretNames
}

// errorf leaves what it would quote out of an error in an encrypted file.
func (o origin) errorf(pos runtime.Pos, format string, quoted ...string) *deferred.Problem {
	args := make([]any, len(quoted))
	for i, text := range quoted {
		args[i] = text
		if o.secret {
			args[i] = "(secret)"
		}
	}
	return deferred.Errorf(format, args...).At(pos)
}

var templateTag = regexp.MustCompile(`(?s)\{\{.*?\}\}|\{%.*?%\}`)

var onlyReference = regexp.MustCompile(`^\{\{\s*[\w.]+\s*\}\}$`)

// scalar returns the node of a value. A string may be a template if it is trusted.
func (o origin) scalar(pos runtime.Pos, value starlark.Value, isTrusted bool) *node {
	n := &node{pos: pos, constant: value, isSecret: o.secret && value != starlark.None}
	text, isText := value.(starlark.String)
	if isText && isTrusted && jinja.IsTemplate(string(text)) {
		n.template = jinja.NewFile(o.name, string(text))
	}
	if n.isSecret && (n.template == nil || !onlyReference.MatchString(string(text))) {
		n.secret = o.names.declare(pos, value)
	}
	if n.secret != nil && n.template != nil {
		// What it spells out is masked even in a run that does not evaluate it, as for a destroy step.
		for _, literal := range templateTag.Split(string(text), -1) {
			o.names.declare(pos, starlark.String(literal))
		}
	}
	return n
}

// nodeOf converts a literal of an INI file.
func (o origin) nodeOf(pos runtime.Pos, value starlark.Value) *node {
	if !deferred.IsContainer(value) {
		return o.scalar(pos, value, true)
	}
	n := &node{pos: pos, shape: list}
	if value.Type() == "dict" {
		n.shape = mapping
	}
	for key, item := range deferred.Entries(value) {
		if key == nil {
			n.items = append(n.items, o.nodeOf(pos, item))
		} else {
			n.set(key, pos.Line, o.nodeOf(pos, item))
		}
	}
	return n.complete()
}
