package deferred

import (
	"errors"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
)

// primitives gives the interpreter's own indexing, which it does not export.
var primitives = sync.OnceValue(func() starlark.StringDict {
	const source = "def index(x, i): return x[i]\ndef slice(x, a, b, c): return x[a:b:c]\ndef assign(x, i, v): x[i] = v\n"
	globals, err := starlark.ExecFileOptions(&syntax.FileOptions{}, &starlark.Thread{}, hiddenFile, source, nil)
	if err != nil {
		panic(err)
	}
	return globals
})

func (e *Engine) primitive(name string, args ...starlark.Value) (starlark.Value, error) {
	result, err := starlark.Call(e.Thread, primitives()[name], args, nil)
	if e.halted != nil {
		return nil, e.halted
	}
	return result, errors.Unwrap(err)
}

// Attribute returns x.name.
func (e *Engine) Attribute(x starlark.Value, name string) (starlark.Value, error) {
	v, err := e.findAttribute(x, name)
	if v != nil || err != nil {
		return v, err
	}
	what := TypeOf(x)
	if _, ok := x.(Object); ok {
		what = x.String()
	} else if module, ok := x.(*starlarkstruct.Module); ok {
		what = module.Name
	}
	names, _ := attributeNames(x)
	problem := Errorf("%s has no .%s field or method", what, name)
	if e.onSecrets { // a dict's keys may be secret
		return nil, problem
	}
	if len(names) > 0 && len(names) <= 10 {
		problem = problem.Hint("it has " + strings.Join(names, ", "))
	}
	return nil, problem.Hint(runtime.DidYouMean(name, names)).Hint(otherLanguages[what+"."+name])
}

// findAttribute returns x.name, or nil. A dict's string keys are attributes too, after its methods.
func (e *Engine) findAttribute(x starlark.Value, name string) (starlark.Value, error) {
	switch x := Plain(x).(type) {
	case Object:
		return x.Field(e, name)
	case *Value:
		return e.deferredAttribute(x, name)
	case starlark.HasAttrs:
		v, err := x.Attr(name)
		if _, missing := errors.AsType[starlark.NoSuchAttrError](err); missing {
			return nil, nil
		}
		if method, ok := v.(*starlark.Builtin); ok && method.Receiver() != nil && hasMethods(x) {
			return bindMethod(x, name), nil
		}
		if dict, ok := x.(*starlark.Dict); ok && v == nil {
			return itemOf(dict, starlark.String(name), 0), nil
		}
		return v, err
	}
	return nil, nil
}

func (e *Engine) deferredAttribute(x *Value, name string) (starlark.Value, error) {
	if sample := samples[x.kind]; sample != nil {
		if names, _ := attributeNames(sample); !slices.Contains(names, name) {
			return nil, nil
		}
		return bindMethod(x, name), nil
	}
	v, err := e.deferOn("."+name, "", false, func(e *Engine, args starlark.Tuple) (starlark.Value, error) {
		return e.Attribute(args[0], name)
	}, x)
	if field, ok := v.(*Value); ok && field != Failed && field.receiver == nil { // it is new
		field.receiver = x
		field.method = name
	}
	return v, err
}

func attributeNames(x starlark.Value) (names []string, complete bool) {
	switch x := Plain(x).(type) {
	case Object:
		return x.Fields()
	case *Value:
		if sample := samples[x.kind]; sample != nil {
			return attributeNames(sample)
		}
		return nil, false
	case starlark.HasAttrs:
		names = x.AttrNames()
	}
	if dict, ok := x.(*starlark.Dict); ok {
		for key := range dict.Entries() {
			if name, ok := key.(starlark.String); ok {
				names = append(names, string(name))
			}
		}
	}
	return names, true
}

// Index returns x[i].
func (e *Engine) Index(x, i starlark.Value) (starlark.Value, error) {
	if object, ok := x.(IndexedObject); ok {
		return e.objectItem(object, i)
	}
	i, wait, err := e.lookupKey(i)
	x = Plain(x)
	switch {
	case err != nil:
		return nil, err
	case wait || isDeferred(x):
		return e.deferOn("indexing", textOnly(x), true, func(e *Engine, args starlark.Tuple) (starlark.Value, error) {
			return e.Index(args[0], args[1])
		}, x, i)
	}
	dict, isDict := x.(*starlark.Dict)
	if !isDict {
		if sequence, ok := x.(starlark.Indexable); ok && i.Type() == "int" {
			if place, err := starlark.AsInt32(i); err == nil && place >= 0 && place < sequence.Len() {
				return sequence.Index(place), nil
			}
		}
		return e.primitive("index", x, i)
	}
	item, found, err := dict.Get(i)
	if found || err != nil {
		return item, err
	}
	problem := Errorf("key %s not in dict", i)
	if name, ok := i.(starlark.String); ok && dict.Len() < 1000 && len(name) < 100 {
		names, _ := attributeNames(dict)
		problem = problem.Hint(runtime.DidYouMean(string(name), names[len(dict.AttrNames()):]))
	}
	return nil, problem
}

func (e *Engine) objectItem(object IndexedObject, i starlark.Value) (starlark.Value, error) {
	i, err := Known(i, "an attribute's name")
	if err != nil {
		return nil, err
	}
	name, ok := i.(starlark.String)
	if !ok {
		return nil, Errorf("a %s is indexed by an attribute's name, not by %s", object.Type(), i.Type())
	}
	item, err := object.Item(e, string(name))
	if item == nil && err == nil {
		names, _ := object.Fields()
		err = Errorf("%s has no attribute %s", object, name).Hint(runtime.DidYouMean(string(name), names))
	}
	return item, err
}

// textOnly returns "string" for a string, whose parts are strings too.
func textOnly(x starlark.Value) string {
	if TypeOf(x) == "string" {
		return "string"
	}
	return ""
}

func (e *Engine) slice(args starlark.Tuple) (starlark.Value, error) {
	if slices.ContainsFunc(args, isDeferred) {
		return e.deferOn("slicing", TypeOf(args[0]), true, (*Engine).slice, args...)
	}
	result, err := e.primitive("slice", Plain(args[0]), args[1], args[2], args[3])
	if err != nil || result.Type() == "range" {
		return result, err
	}
	if shapeOf(result) == leaf {
		return result, e.Reserve(starlark.Len(result))
	}
	return result, e.Charge(starlark.Len(result) * itemSize / bytesPerStep)
}

// target is what the x of `x[i] = v` becomes, so that the change is seen when it happens.
type target struct {
	starlark.Value
	engine *Engine
}

func (t target) Get(starlark.Value) (starlark.Value, bool, error) { return nil, false, nil }

func (t target) SetKey(i, v starlark.Value) error {
	if container, ok := t.Value.(*Value); ok {
		return container.cannotChange()
	}
	var err error
	if shapeOf(t.Value) == dictShape {
		i, err = t.engine.key(i)
	} else {
		i, err = Known(i, "this assignment")
	}
	if err != nil {
		return err
	}
	t.engine.willChange(t.Value)
	_, err = t.engine.primitive("assign", t.Value, i, v)
	return err
}

func (v *Value) cannotChange() error {
	if v == Failed {
		return ErrReported
	}
	return Errorf("a deferred or secret value cannot be changed").Safe().
		Hint("make a new one, as with x + [item] or x | {key: value}, or use compute(fn, x)")
}
