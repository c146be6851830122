package deferred

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/capped"
)

func typeOf(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var x starlark.Value
	if err := starlark.UnpackPositionalArgs("type", args, kwargs, 1, &x); err != nil {
		return nil, err
	}
	if kind := TypeOf(x); kind != "" {
		return starlark.String(kind), nil
	}
	return e.Defer(Operation{Name: "type", Result: "string", Run: typeOf}, args, nil)
}

func getattr(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var x, name, fallback starlark.Value
	if err := starlark.UnpackPositionalArgs("getattr", args, kwargs, 2, &x, &name, &fallback); err != nil {
		return nil, err
	}
	if isDeferred(name) || isDeferred(x) && fallback != nil {
		result, err := e.Defer(Operation{Name: "getattr", Shares: true, Run: getattr}, args, nil)
		if err != nil {
			return nil, err
		}
		return result, e.Freeze(fallback)
	}
	text, ok := name.(starlark.String)
	if !ok {
		return nil, Errorf("getattr: got %s for the name, want string", TypeOf(name)).Safe()
	}
	if fallback == nil {
		return e.Attribute(x, string(text))
	}
	if found, err := hasattr(e, args[:2], nil); err != nil || found == starlark.False {
		return fallback, err
	}
	return e.Attribute(x, string(text))
}

func hasattr(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if slices.ContainsFunc(args, isDeferred) {
		return e.Defer(Operation{Name: "hasattr", Result: "bool", Shares: true, Run: hasattr}, args, kwargs)
	}
	var x starlark.Value
	var name string
	if err := starlark.UnpackPositionalArgs("hasattr", args, kwargs, 2, &x, &name); err != nil {
		return nil, err
	}
	object, ok := x.(Object)
	if !ok {
		found, err := e.findAttribute(x, name)
		return starlark.Bool(found != nil), err
	}
	names, complete := object.Fields()
	if found := slices.Contains(names, name); found || complete {
		return starlark.Bool(found), nil
	}
	return nil, unlisted(object)
}

func dir(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	var x starlark.Value
	if err := starlark.UnpackPositionalArgs("dir", args, kwargs, 1, &x); err != nil {
		return nil, err
	}
	if isDeferred(x) {
		return e.Defer(Operation{Name: "dir", Result: "list", Run: dir}, args, nil)
	}
	names, complete := attributeNames(x)
	if !complete {
		return nil, unlisted(x)
	}
	var items []starlark.Value
	for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
		items = append(items, starlark.String(name))
	}
	return starlark.NewList(items), nil
}

func unlisted(x starlark.Value) error {
	return Errorf("the attributes of %s are not known while the script is evaluated", x).Hint("read the attribute itself; a wrong name is reported")
}

// message joins the arguments of print or fail. Deferred and secret values become notes.
func message(e *Engine, name string, args starlark.Tuple, kwargs []starlark.Tuple) (string, error) {
	separator := " "
	if err := starlark.UnpackArgs(name, nil, kwargs, "sep?", &separator); err != nil {
		return "", err
	}
	found, err := e.measure(args)
	if err == nil {
		err = e.Reserve(capped.Product(len(args), len(separator)))
	}
	if err != nil {
		return "", err
	}
	if found.flags&hasFailure != 0 {
		return "", ErrReported
	}
	parts := make([]string, len(args))
	for i, arg := range args {
		if known, err := Known(arg, name); err == nil {
			arg = known
		}
		var isString bool
		parts[i], isString = starlark.AsString(Plain(arg))
		if !isString {
			parts[i] = arg.String()
		}
	}
	return strings.Join(parts, separator), nil
}

func printValues(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	text, err := message(e, "print", args, kwargs)
	if e.onSecrets {
		text = "(secret)"
	}
	if err == nil && e.Print != nil {
		e.Print(e.Pos(), text)
	}
	return starlark.None, err
}

func fail(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	text, err := message(e, "fail", args, kwargs)
	if err != nil {
		text = err.Error()
	} else if text == "" {
		text = "fail() was called"
	}
	problem := Errorf("%s", text).Fatal()
	problem.fromFail = true
	return nil, problem
}
