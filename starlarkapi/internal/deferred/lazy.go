package deferred

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
)

// LazyDict is a dict that cannot be changed, and whose items are made when they are read. Whatever
// needs all of it gets the dict that Resolve gives.
type LazyDict interface {
	IndexedObject
	starlark.IterableMapping
	Len() int
	Has(key starlark.Value) (bool, error)
	// Resolve gives the same frozen dict each time.
	Resolve() (*starlark.Dict, error)
}

// LazyKeyword is the argument in which a [LazySpreader] gets the LazyDict after its **. No script can write it.
const LazyKeyword = "**"

// LazySpreader is a function that may take a LazyDict after ** as it is.
type LazySpreader interface{ SpreadsLazily() bool }

// MustResolve is Resolve for callers that cannot return an error. It unwinds to [Engine.Run].
func MustResolve(lazy LazyDict) *starlark.Dict {
	dict, err := lazy.Resolve()
	if err != nil {
		panic(unwind{err})
	}
	return dict
}

// Resolved returns the dict of a LazyDict, and any other value as it is.
func Resolved(v starlark.Value) (starlark.Value, error) {
	if lazy, ok := v.(LazyDict); ok {
		return lazy.Resolve()
	}
	return v, nil
}

// spreadFor is spread for what follows ** in a call of function.
func (e *Engine) spreadFor(x, function starlark.Value) (starlark.Value, error) {
	_, isLazy := x.(LazyDict)
	if spreader, ok := function.(LazySpreader); ok && isLazy && spreader.SpreadsLazily() {
		return dictShape.build([]starlark.Value{starlark.String(LazyKeyword)}, []starlark.Value{x}), nil
	}
	return e.spread(x)
}

// IsComputing reports whether e computes a deferred value.
func (e *Engine) IsComputing() bool { return e.computing }

// SecretFrom returns v, which was made from the known secrets sources or from none, as a secret. In a deferred
// computation it returns v itself, and makes the computation's result secret. hasOthers says that v was made from more secrets than those.
func (e *Engine) SecretFrom(v starlark.Value, sources []*Value, hasOthers bool) (starlark.Value, error) {
	if e.computing {
		e.madeSecret = true
		return v, nil
	}
	if len(sources) == 1 && shapeOf(v) == leaf && sources[0].kind == v.Type() {
		if same, err := starlark.Equal(v, sources[0].known); same && err == nil {
			return sources[0], nil
		}
	}
	value, err := e.ToValue(v)
	if err != nil {
		return nil, err
	}
	operands := starlark.Tuple{NewSecret(value.Secret())}
	if len(sources) > 0 {
		operands[0] = v
	}
	for _, source := range sources {
		operands = append(operands, source)
	}
	first := func(_ *Engine, args starlark.Tuple) (starlark.Value, error) { return args[0], nil }
	op := Operation{Name: "secret from", Secret: true, OfInputs: !hasOthers, Run: positional(first)}
	return e.Defer(op, operands, nil)
}

// Redacted returns the error of an operation on secrets without the text that may quote them.
func Redacted(err error, operation string) error {
	return &Problem{Diagnostic: *redacted(runtime.Diagnostics(err)[0], err, operation), safe: true}
}
