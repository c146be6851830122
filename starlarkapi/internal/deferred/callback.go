package deferred

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
)

// Callback readies a function for the runtime to call, under the limits of a deferred computation.
// run gets the runtime's one input, and calls the function.
func (e *Engine) Callback(name string, function starlark.Value, run func(*Engine, starlark.Value) (starlark.Value, error)) (runtime.Func, error) {
	// What is itself computed later has no other thread to share its values with.
	if !e.computing {
		if err := e.capture(function, true); err != nil {
			return nil, err
		}
	}
	op := Operation{Name: name, Run: positional(func(e *Engine, args starlark.Tuple) (starlark.Value, error) { return run(e, args[0]) })}
	input := &node{shape: leaf, flags: hasHole}
	e.calls++
	later := &call{op, &node{shape: tupleShape, items: []*node{input}}, nil, e.Pos(), e, e.calls}
	return later.compute, nil
}
