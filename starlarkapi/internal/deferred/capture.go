package deferred

import (
	"errors"
	"maps"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/runtime"
)

const passHint = "pass what it needs as an argument: compute(fn, value, ...)"

// Effect is a builtin that declares something or reads a file, which a deferred computation cannot do.
type Effect interface {
	starlark.Callable
	HasEffect() bool
}

// capture records what a function that runs later saw in the variables around it.
type capture struct {
	function  *starlark.Function
	variables []variable
	pos       runtime.Pos
}

type variable struct {
	name  string
	value starlark.Value // nil if it has none yet
}

// outerVariables returns what a function reads from outside itself.
func outerVariables(function *starlark.Function) []variable {
	var variables []variable
	for i := range function.NumFreeVars() {
		binding, value := function.FreeVar(i)
		variables = append(variables, variable{binding.Name, value})
	}
	uses := UnitOf(function).usesOf(function)
	if len(uses.globals) > 0 {
		globals := function.Globals()
		for _, name := range uses.globals {
			variables = append(variables, variable{name, globals[name]})
		}
	}
	for _, name := range uses.predeclared {
		variables = append(variables, variable{name, function.Module().Predeclared()[name]})
	}
	return variables
}

// Capture readies a function to be called later, on another thread: it freezes all that the
// function can reach. [Engine.CheckCaptures] then finds the variables that were assigned again.
func (e *Engine) Capture(function starlark.Value) error { return e.capture(function, false) }

func (e *Engine) captureAll(n *node, pure bool) error {
	if n.flags&hasFunction == 0 {
		return nil
	}
	if n.shape == leaf {
		return e.capture(n.value, pure)
	}
	for _, item := range n.items {
		if err := e.captureAll(item, pure); err != nil {
			return err
		}
	}
	return nil
}

// capturedID names a function or a container all of whose reach has been captured. That is frozen,
// so once is enough, however many deferred calls use it.
type capturedID struct {
	containerID
	pure bool
}

func (e *Engine) capture(root starlark.Value, pure bool) error {
	seen := map[capturedID]bool{}
	for queue := []variable{{value: root}}; len(queue) > 0; queue = queue[1:] {
		name, v := queue[0].name, queue[0].value
		if later, isDeferred := v.(*Value); isDeferred {
			later.used.Store(true)
		}
		if pure {
			if err := checkPure(name, v); err != nil {
				return err
			}
		}
		function, isFunction := v.(*starlark.Function)
		if isFunction || shapeOf(v) != leaf {
			id := capturedID{idOf(v), pure}
			if seen[id] || e.captured[id] {
				continue
			}
			seen[id] = true
		}
		for _, part := range partsOf(v) {
			queue = append(queue, variable{name, part})
		}
		if !isFunction {
			continue
		}
		variables := outerVariables(function)
		for _, reached := range append(variables, variable{value: function}) {
			if err := e.Freeze(reached.value); err != nil {
				return err
			}
		}
		queue, e.captures = append(queue, variables...), append(e.captures, capture{function, variables, e.Pos()})
	}
	if e.captured == nil {
		e.captured = map[capturedID]bool{}
	}
	maps.Copy(e.captured, seen)
	return e.Freeze(root)
}

// partsOf returns what v holds, without a function's outer variables.
func partsOf(v starlark.Value) (parts []starlark.Value) {
	switch v := v.(type) {
	case *starlark.Function:
		for i := range v.NumParams() {
			parts = append(parts, v.ParamDefault(i))
		}
	case *starlark.Builtin:
		parts = append(parts, v.Receiver())
	case *starlarkstruct.Module:
		for _, member := range v.Members {
			parts = append(parts, member)
		}
	default:
		for key, item := range entries(v) {
			parts = append(parts, key, item)
		}
	}
	return parts
}

func checkPure(name string, v starlark.Value) error {
	if name == "" {
		name = "a default argument"
	}
	switch v := v.(type) {
	case *Value:
		if v == Failed {
			return ErrReported
		}
		return Errorf("this function runs later, and cannot use the deferred or secret value in %s", name).Hint(passHint)
	case Object:
		return Errorf("this function runs later, and cannot use the %s in %s", v.Type(), name).Hint(passHint)
	case Effect:
		if v.HasEffect() {
			return Errorf("this function runs later, and cannot call %s", v.Name()).
				Hint("call it outside the function; to declare things later, use module(..., late = True)")
		}
	}
	return nil
}

// CheckCaptures refuses the functions that would see another value than when they were captured.
func (e *Engine) CheckCaptures() error {
	var problems []error
	reported := map[runtime.Pos]bool{}
	for _, captured := range e.captures {
		for i, now := range outerVariables(captured.function) {
			if !reported[captured.pos] && !identical(now.value, captured.variables[i].value) {
				reported[captured.pos] = true
				problems = append(problems, Errorf("this function runs later, but %s is assigned again before then", now.name).
					At(captured.pos).Note(PosOf(captured.function.Position()), "the function that reads "+now.name).
					Hint("pass "+now.name+" to it as an argument, or bind it now with a default: "+now.name+" = "+now.name))
			}
		}
	}
	return errors.Join(problems...)
}

func identical(a, b starlark.Value) bool {
	switch {
	case a == nil || b == nil:
		return a == nil && b == nil
	case shapeOf(a) != leaf || shapeOf(b) != leaf:
		return idOf(a) == idOf(b)
	}
	return digestOfLeaf(a) == digestOfLeaf(b)
}

// Freeze freezes v, which may be nil. The interpreter does that by unbounded recursion, so it
// first walks the same way, with bounds.
func (e *Engine) Freeze(v starlark.Value) error {
	if v == nil {
		return nil
	}
	if err := e.checkFreeze(v, 0); err != nil {
		e.frozen = nil
		return err
	}
	v.Freeze()
	return nil
}

func (e *Engine) checkFreeze(v starlark.Value, depth int) error {
	if depth > MaxNesting {
		return tooDeep()
	}
	if shape := shapeOf(v); shape != leaf && shape != tupleShape { // these remember that they are frozen
		if e.frozen[v] {
			return nil
		} else if e.frozen == nil {
			e.frozen = map[starlark.Value]bool{}
		}
		e.frozen[v] = true
	}
	parts := partsOf(v)
	if function, ok := v.(*starlark.Function); ok {
		for i := range function.NumFreeVars() {
			_, value := function.FreeVar(i)
			parts = append(parts, value)
		}
	}
	for _, part := range parts {
		if err := e.checkFreeze(part, depth+1); err != nil {
			return err
		}
	}
	return e.Charge(1 + len(parts))
}
