package deferred

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"unicode"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/capped"
)

func hasMethods(x starlark.Value) bool {
	switch x.(type) {
	case starlark.String, starlark.Bytes, *starlark.List, *starlark.Dict, *starlark.Set:
		return true
	}
	return false
}

func bindMethod(receiver starlark.Value, name string) starlark.Value {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, b *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return EngineOf(thread).callMethod(b.Receiver(), b.Name(), args, kwargs)
	}).BindReceiver(receiver)
}

func changesReceiver(method string) bool {
	switch method {
	case "append", "clear", "extend", "insert", "pop", "remove", "popitem", "setdefault", "update", "add", "discard":
		return true
	}
	return false
}

// stringMethodResult returns the type that a method of strings gives, if it is one that scripts test for.
func stringMethodResult(method string) string {
	switch method {
	case "capitalize", "format", "join", "lower", "lstrip", "removeprefix", "removesuffix", "replace", "rstrip", "strip", "title", "upper":
		return "string"
	case "count", "find", "index", "rfind", "rindex":
		return "int"
	case "split", "rsplit", "splitlines":
		return "list"
	}
	return ""
}

func nativeMethod(e *Engine, receiver starlark.Value, name string, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	method, _ := receiver.(starlark.HasAttrs).Attr(name)
	return method.(*starlark.Builtin).CallInternal(e.Thread, args, kwargs)
}

func (e *Engine) callMethod(receiver starlark.Value, name string, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if changesReceiver(name) {
		return e.change(receiver, name, args, kwargs)
	}
	return e.ReportAndGoOn(e.query(receiver, name, args, kwargs))
}

// query calls a method that changes nothing.
func (e *Engine) query(receiver starlark.Value, name string, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	op := Operation{Name: name + "()", Run: func(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return e.knownQuery(args[0], name, args[1:], kwargs)
	}}
	if kind := TypeOf(receiver); kind == "string" || kind == "" && name != "index" { // no other type has those methods
		op.Result = stringMethodResult(name)
	}
	all := append(append(make(starlark.Tuple, 0, 1+len(args)), receiver), args...)
	switch receiver := receiver.(type) {
	case *starlark.Dict, *Value:
		if name == "get" && len(args) > 0 {
			return e.get(op, all, kwargs)
		} else if !isDeferred(receiver) { // its values are not looked at
			return e.knownQuery(receiver, name, args, kwargs)
		}
	case *starlark.List: // index
		if len(args) == 1 {
			if place, certain, err := e.find(receiver, args[0]); place >= 0 && certain || err != nil {
				return starlark.MakeInt(place), err
			}
		}
	}
	return e.Apply(op, all, kwargs)
}

// get is dict.get, whose default is not looked at. args starts with the dict.
func (e *Engine) get(op Operation, args starlark.Tuple, kwargs []starlark.Tuple) (_ starlark.Value, err error) {
	var wait bool
	args[1], wait, err = e.lookupKey(args[1])
	if err != nil {
		return nil, err
	}
	if !wait && !isDeferred(args[0]) {
		return nativeMethod(e, args[0], "get", args[1:], kwargs)
	}
	op.Shares = true
	result, err := e.Defer(op, args, kwargs)
	if err == nil && len(args) > 2 {
		err = e.Freeze(args[2])
	}
	return result, err
}

func (e *Engine) knownQuery(receiver starlark.Value, name string, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if text, ok := Plain(receiver).(starlark.String); ok {
		if method, _ := text.Attr(name); method != nil {
			if err := e.reserveStringMethod(string(text), name, args, kwargs); err != nil {
				return nil, err
			}
			return method.(*starlark.Builtin).CallInternal(e.Thread, args, kwargs)
		}
	}
	method, err := e.Attribute(receiver, name)
	if err != nil {
		return nil, err
	}
	receiver = Plain(receiver)
	if !hasMethods(receiver) || method.Type() != "builtin_function_or_method" {
		return nil, Errorf(".%s is a %s, not a function", name, TypeOf(method)).Safe()
	}
	if name == "get" && len(args) > 0 {
		args = slices.Clone(args)
		args[0], _, err = e.lookupKey(args[0])
	} else {
		err = e.Charge(starlark.Len(receiver))
	}
	if err != nil {
		return nil, err
	}
	return nativeMethod(e, receiver, name, args, kwargs)
}

// reserveStringMethod covers the methods whose result can be far larger than their arguments.
func (e *Engine) reserveStringMethod(text, name string, args starlark.Tuple, kwargs []starlark.Tuple) error {
	argument := func(i int) (s string) {
		if i < len(args) {
			s, _ = starlark.AsString(args[i])
		}
		return s
	}
	switch name {
	case "join":
		if len(args) == 1 {
			return e.Reserve(capped.Product(itemCount(args[0]), len(text)))
		}
	case "replace":
		if len(args) < 3 || capped.Product(len(text)+1, len(argument(1))) > 4*MaxSize && args[2] != starlark.MakeInt(1) {
			return e.Reserve(capped.Product(strings.Count(text, argument(0)), len(argument(1))))
		}
	case "format":
		values, _ := pack(args, kwargs)
		return e.reserveFields(strings.Count(text, "{"), values)
	case "split", "rsplit", "splitlines":
		if len(text) > MaxItems && len(args) < 2 {
			return e.ReserveItems(countParts(text, name, argument(0)))
		} else if len(text) > MaxItems {
			most, _ := starlark.AsInt32(args[1])
			if parts := countParts(text, name, argument(0)); most < 0 || most > MaxItems || name == "rsplit" {
				return e.ReserveItems(parts)
			}
		}
	}
	return nil
}

func countParts(text, method, separator string) (count int) {
	switch {
	case method == "splitlines":
		return strings.Count(text, "\n")
	case separator != "":
		return strings.Count(text, separator)
	}
	for range strings.FieldsFuncSeq(text, unicode.IsSpace) {
		count++
	}
	return count
}

// change calls a method that changes its receiver, which can never wait.
func (e *Engine) change(receiver starlark.Value, name string, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if v, ok := receiver.(*Value); ok {
		return nil, v.cannotChange()
	}
	if len(args) > 0 && name != "append" {
		first, err := e.changeArgument(receiver, name, args[0])
		if err != nil {
			return nil, err
		}
		args = slices.Clone(args)
		if name == "remove" && shapeOf(receiver) == listShape {
			e.willChange(receiver)
			args[0] = first
			_, err = nativeMethod(e, receiver, "pop", args, kwargs)
			return starlark.None, err
		}
		args[0] = first
	}
	e.willChange(receiver)
	return nativeMethod(e, receiver, name, args, kwargs)
}

// changeArgument checks the first argument of a change. For list.remove it returns the item's place.
func (e *Engine) changeArgument(receiver starlark.Value, name string, argument starlark.Value) (_ starlark.Value, err error) {
	list, isList := receiver.(*starlark.List)
	switch {
	case name == "extend":
		argument, err = e.Items(argument, 0, "extending a list")
		if err != nil {
			return nil, withHint(err, "make a new list instead: x = x + more")
		}
		if count := itemCount(argument); count > 1 && list.Len()+count > MaxItems {
			return nil, e.ReserveItems(list.Len() + count)
		}
		return argument, e.ReserveItems(itemCount(argument))
	case name == "update" && shapeOf(receiver) == dictShape:
		argument, err = Known(argument, "updating a dict")
		if err != nil {
			return nil, withHint(err, "make a new dict instead: x = x | more")
		}
		return argument, e.reserveEntries(argument)
	case name == "remove" && isList:
		return e.placeToRemove(list, argument)
	case isList:
		return Known(argument, name+"()")
	}
	return e.key(argument)
}

func (e *Engine) placeToRemove(list *starlark.List, item starlark.Value) (starlark.Value, error) {
	place, certain, err := e.find(list, item)
	if !certain && err == nil {
		n, err := e.snapshot(starlark.Tuple{list, item})
		if err != nil {
			return nil, err
		}
		return nil, n.cause.cannotWait("remove()")
	}
	if place < 0 && err == nil {
		err = Errorf("remove: element not found")
	}
	return starlark.MakeInt(place), err
}

// reserveEntries checks what a dict is filled from, since the interpreter hashes keys without bounds.
func (e *Engine) reserveEntries(source starlark.Value) error {
	if err := e.ReserveItems(itemCount(source)); err != nil || shapeOf(source) == dictShape {
		return cmp.Or(err, e.Charge(itemCount(source)))
	}
	for _, pair := range entries(source) {
		for _, key := range entries(pair) {
			if _, err := e.measure(key); err != nil {
				return err
			}
			break
		}
	}
	return nil
}

func withHint(err error, hint string) error {
	if problem, ok := errors.AsType[*Problem](err); ok {
		return problem.Hint(hint)
	}
	return err
}
