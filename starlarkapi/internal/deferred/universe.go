package deferred

import (
	"cmp"
	"errors"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/starlarkapi/internal/capped"
	"github.com/starprov/starprov/starlarkapi/internal/rewrite"
)

// universe holds the hidden functions, and Starlark's builtins made aware of deferred values.
var universe = sync.OnceValue(func() starlark.StringDict {
	names := starlark.StringDict{rewrite.None: starlark.None}
	addHidden(names)
	for name, result := range map[string]string{
		"abs": "", "any": "bool", "all": "bool", "bytes": "bytes", "chr": "string", "float": "float", "hash": "int",
		"ord": "int", "range": "range", "repr": "string", "set": "set", "str": "string",
	} {
		names[name] = Lift(starlark.Universe[name].(*starlark.Builtin), result)
	}
	for name, result := range map[string]string{
		"bool": "bool", "len": "int", "dict": "dict", "enumerate": "list", "list": "list", "reversed": "list", "tuple": "tuple", "zip": "list",
	} {
		names[name] = survivable(name, structural(name, result))
	}
	for name, run := range map[string]Function{
		"sorted": ordering("sorted"), "min": ordering("min"), "max": ordering("max"), "int": toInt,
		"type": typeOf, "getattr": getattr, "hasattr": hasattr, "dir": dir, "print": printValues, "fail": fail,
	} {
		names[name] = survivable(name, run)
	}
	return names
})

func addHidden(names starlark.StringDict) {
	add := func(name string, run func(*Engine, starlark.Tuple) (starlark.Value, error)) {
		names[name] = starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
			return run(EngineOf(thread), args)
		})
	}
	type tuple = starlark.Tuple
	type value = starlark.Value
	text := func(v value) string { return string(v.(starlark.String)) }
	count := func(v value) int { n, _ := starlark.AsInt32(v); return n }
	for _, op := range []syntax.Token{syntax.EQL, syntax.NEQ, syntax.LT, syntax.GT, syntax.LE, syntax.GE, syntax.IN, syntax.NOT_IN} {
		add(rewrite.Binary(op), func(e *Engine, a tuple) (value, error) { return e.ReportAndGoOn(e.Binary(op, a[0], a[1])) })
	}
	for augmented := syntax.PLUS_EQ; augmented <= syntax.GTGT_EQ; augmented++ {
		op := augmented - syntax.PLUS_EQ + syntax.PLUS
		addArithmetic(names, rewrite.Binary(op), op, func(e *Engine, x, y value) (value, error) { return e.ReportAndGoOn(e.Binary(op, x, y)) })
		addArithmetic(names, rewrite.Binary(augmented), op, func(e *Engine, x, y value) (value, error) { return e.augmented(op, x, y) })
	}
	for _, op := range []syntax.Token{syntax.PLUS, syntax.MINUS, syntax.TILDE, syntax.NOT} {
		add(rewrite.Unary(op), func(e *Engine, a tuple) (value, error) { return e.ReportAndGoOn(e.unary(op, a[0])) })
	}
	add(rewrite.Condition, func(_ *Engine, a tuple) (value, error) { return condition(a[0], text(a[1])) })
	add(rewrite.Iterate, func(e *Engine, a tuple) (value, error) { return e.Items(a[0], count(a[1]), "this `for`") })
	add(rewrite.Spread, func(e *Engine, a tuple) (value, error) { return e.spread(a[0]) })
	add(rewrite.SpreadFor, func(e *Engine, a tuple) (value, error) { return e.spreadFor(a[0], a[1]) })
	add(rewrite.Drop, func(e *Engine, a tuple) (value, error) { return e.ReportAndGoOn(starlark.None, drop(a[0])) })
	add(rewrite.Unpack, func(e *Engine, a tuple) (value, error) { return e.unpack(a[0], count(a[1])) })
	add(rewrite.Key, func(e *Engine, a tuple) (value, error) { return e.key(a[0]) })
	add(rewrite.Target, func(e *Engine, a tuple) (value, error) { return target{a[0], e}, nil })
	add(rewrite.Attribute, func(e *Engine, a tuple) (value, error) { return e.ReportAndGoOn(e.Attribute(a[0], text(a[1]))) })
	add(rewrite.Index, func(e *Engine, a tuple) (value, error) { return e.ReportAndGoOn(e.Index(a[0], a[1])) })
	add(rewrite.Slice, func(e *Engine, a tuple) (value, error) { return e.ReportAndGoOn(e.slice(a)) })
}

// addArithmetic adds a hidden operator that goes straight to the interpreter's for small ints, which no limit concerns.
func addArithmetic(names starlark.StringDict, name string, op syntax.Token, run func(e *Engine, x, y starlark.Value) (starlark.Value, error)) {
	names[name] = starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, _ []starlark.Tuple) (starlark.Value, error) {
		if isSmallInt(args[0]) && isSmallInt(args[1]) {
			if result, err := starlark.Binary(op, args[0], args[1]); err == nil {
				return result, nil
			}
		}
		return run(EngineOf(thread), args[0], args[1])
	})
}

func isSmallInt(v starlark.Value) bool {
	i, isInt := v.(starlark.Int)
	return isInt && intBits(i) == 64
}

func survivable(name string, run Function) *starlark.Builtin {
	return starlark.NewBuiltin(name, func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		e := EngineOf(thread)
		return e.ReportAndGoOn(run(e, args, kwargs))
	})
}

func native(builtin starlark.Value) Function {
	return func(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		return builtin.(*starlark.Builtin).CallInternal(e.Thread, args, kwargs)
	}
}

// Lift returns a builtin that waits for whatever is deferred in the arguments of a pure one, whose
// name no other has. result is as in [Operation].
func Lift(builtin *starlark.Builtin, result string) *starlark.Builtin {
	op := Operation{Name: builtin.Name(), Result: result, Run: native(builtin)}
	return survivable(builtin.Name(), func(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		if op.Name == "str" && len(args) == 1 && len(kwargs) == 0 && isDeferred(args[0]) && TypeOf(args[0]) == "string" && args[0].(*Value).known == nil {
			return args[0], nil
		}
		return e.Apply(op, args, kwargs)
	})
}

// structural wraps a builtin that moves or counts items without looking at them.
func structural(name, result string) Function {
	counts := name == "bool" || name == "len"
	var run Function
	run = func(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		if slices.ContainsFunc(args, isDeferred) {
			deferred, err := e.Defer(Operation{Name: name, Result: result, Shares: !counts, Run: run}, args, kwargs)
			for i := 0; i < len(kwargs) && err == nil; i++ {
				err = e.Freeze(kwargs[i][1])
			}
			return deferred, err
		}
		if counts && len(args) == 1 {
			args = starlark.Tuple{Plain(args[0])}
		} else if err := e.reserveStructure(name, args); err != nil {
			return nil, err
		}
		return native(starlark.Universe[name])(e, args, kwargs)
	}
	return run
}

func (e *Engine) reserveStructure(name string, args starlark.Tuple) error {
	if len(args) == 0 {
		return nil
	}
	if name == "dict" {
		return e.reserveEntries(args[0])
	}
	count := itemCount(args[0])
	if name == "zip" {
		for _, other := range args {
			count = min(count, itemCount(other))
		}
		count = capped.Product(count, (len(args)+1)/2)
	}
	return cmp.Or(e.ReserveItems(count), e.Charge(count/2))
}

// ordering wraps sorted, min or max. They are tried at once, since the order is often settled
// without the deferred parts, as in sorted(d.items()). The interpreter refuses to order those.
func ordering(name string) Function {
	run := native(starlark.Universe[name])
	return func(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		all, _ := pack(args, kwargs)
		found, err := e.measure(all)
		if err != nil {
			return nil, err
		}
		if !slices.ContainsFunc(all, isDeferred) {
			result, err := run(e, args, kwargs)
			if err == nil || found.flags&(hasHole|hasPath) == 0 || !isAboutOrder(err) {
				return result, cmp.Or(err, e.Charge(found.size/itemSize))
			}
		}
		op := Operation{Name: name, Result: "list", Shares: true, Run: run}
		if name != "sorted" {
			op.Result = ""
		}
		result, err := e.Apply(op, args, kwargs)
		if len(args) > 1 && name != "sorted" && err == nil { // the result is one of them
			err = e.Freeze(args)
		}
		return result, err
	}
}

func isAboutOrder(err error) bool {
	_, ok := errors.AsType[orderError](err)
	return ok || strings.Contains(err.Error(), "not implemented") || strings.Contains(err.Error(), "this comparison")
}

func toInt(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	return e.Apply(Operation{Name: "int", Result: "int", Run: func(e *Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
		all, _ := pack(args, kwargs)
		if slices.ContainsFunc(all, func(v starlark.Value) bool { return starlark.Len(v) > MaxIntBits/4 }) {
			return nil, intTooLarge()
		}
		return native(starlark.Universe["int"])(e, args, kwargs)
	}}, args, kwargs)
}
