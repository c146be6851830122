package deferred

import (
	"context"
	"errors"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
)

const (
	engineKey = "engine"
	// hiddenFile is what the interpreter gives as the file of a builtin's frame.
	hiddenFile = "<builtin>"
)

// Engine is the state of one Starlark thread. It is not safe for concurrent use, but the Exprs that
// it makes are: each computes on an Engine of its own.
type Engine struct {
	Thread *starlark.Thread
	// Report, if not nil, takes the errors after which evaluation can go on, and says whether it should.
	Report func(*runtime.Diagnostic) bool
	// Print takes what the script prints. It must be safe for concurrent use.
	Print func(runtime.Pos, string)
	// Results counts the memory that the results of the Engine's Exprs take, under Scope.
	Results *Tally
	Scope   string

	ctx    context.Context
	parent *Engine // finished, or waiting for this one
	// computing is set while an Expr is computed, and onSecrets if its inputs are secret.
	computing, onSecrets bool
	// madeSecret says that the computation has come by a secret that is not among its inputs.
	madeSecret bool
	meter      meter
	halted     error
	calls      int // the Exprs made so far

	units     map[string]*Unit // by file
	values    map[digest]*Value
	nodes     map[digest]*node
	snapshots snapshotCache
	texts     map[starlark.String]*runtime.Expr
	captures  []capture
	captured  map[capturedID]bool
	frozen    map[starlark.Value]bool
}

// NewEngine returns an Engine that stops when ctx does. It shares the Values of parent, if not nil.
func NewEngine(ctx context.Context, parent *Engine) *Engine {
	e := &Engine{Thread: &starlark.Thread{}, ctx: ctx, parent: parent}
	e.Thread.SetLocal(engineKey, e)
	e.Thread.SetMaxExecutionSteps(stepsBetweenChecks)
	e.Thread.OnMaxSteps = func(thread *starlark.Thread) {
		e.halted = e.checkLimits()
		if e.halted != nil {
			thread.Cancel("limit")
		}
	}
	return e
}

// EngineOf returns the Engine that runs thread.
func EngineOf(thread *starlark.Thread) *Engine { return thread.Local(engineKey).(*Engine) }

// Context returns the context that the Engine stops with.
func (e *Engine) Context() context.Context { return e.ctx }

// Run calls run, which uses e.Thread, and returns its error as diagnostics. The error is ctx's own
// if that has ended.
func (e *Engine) Run(run func() error) error {
	err := e.guard(run)
	switch {
	case err == nil:
		return nil
	case e.ctx.Err() != nil:
		return e.ctx.Err()
	}
	var all []error
	for _, diagnostic := range e.Diagnose(err) {
		if e.halted != nil {
			limit := runtime.Diagnostics(e.halted)[0]
			diagnostic.Summary = limit.Summary
			diagnostic.Hint = limit.Hint
			diagnostic.Cause = limit.Cause
		} else if e.onSecrets {
			diagnostic = redacted(diagnostic, err, e.Thread.Name)
		}
		all = append(all, diagnostic)
	}
	return errors.Join(all...)
}

// guard calls run, and turns what [Value.Truth] throws into an error.
func (e *Engine) guard(run func() error) (err error) {
	defer func() {
		thrown := recover()
		if unwound, ok := thrown.(unwind); ok {
			err = unwound.error
		} else if thrown != nil {
			panic(thrown)
		}
	}()
	return run()
}

// Guarded calls a builtin that may not know of deferred values.
func (e *Engine) Guarded(call func() (starlark.Value, error)) (result starlark.Value, err error) {
	err = e.guard(func() error { result, err = call(); return err })
	return result, err
}

// Caller returns the innermost function of the script, or nil, and the place that it has reached.
func (e *Engine) Caller() (*starlark.Function, runtime.Pos) {
	for depth := range e.Thread.CallStackDepth() {
		frame := e.Thread.DebugFrame(depth)
		if function, ok := frame.Callable().(*starlark.Function); ok {
			return function, PosOf(frame.Position())
		}
	}
	return nil, runtime.Pos{}
}

// Pos returns the place that the script has reached. Inside the standard library, that is its call.
func (e *Engine) Pos() runtime.Pos {
	pos, _ := e.StandardCall()
	return pos
}

// StandardCall returns the innermost place of the call stack that is outside the standard library,
// and what it calls in that library, or nil.
func (e *Engine) StandardCall() (pos runtime.Pos, callee *starlark.Function) {
	for depth := range e.Thread.CallStackDepth() {
		frame := e.Thread.DebugFrame(depth)
		pos = PosOf(frame.Position())
		switch {
		case IsStandard(pos):
			callee, _ = frame.Callable().(*starlark.Function)
		case pos.File != hiddenFile:
			return pos, callee
		}
	}
	_, pos = e.Caller()
	return pos, callee
}

// IsStandard reports whether pos is in the library that is built in, whose lines users cannot change.
func IsStandard(pos runtime.Pos) bool { return strings.HasPrefix(pos.File, "@std//") }

// Intern returns the Value that create gave for the same owner and name before, or else calls it.
// The Value must keep owner alive.
func Intern[T any](e *Engine, owner *T, name string, create func() *Value) *Value {
	key := identity(owner).with(digestOfText(name))
	if v := e.interned(key); v != nil {
		return v
	}
	return e.intern(key, create())
}

func (e *Engine) interned(key digest) *Value {
	for ; e != nil; e = e.parent {
		if v := e.values[key]; v != nil {
			return v
		}
	}
	return nil
}

func (e *Engine) intern(key digest, v *Value) *Value {
	if e.values == nil {
		e.values = map[digest]*Value{}
	}
	e.values[key] = v
	return v
}

// Release drops what only the Engine's own thread needs, once that has ended.
func (e *Engine) Release() {
	e.nodes = nil
	e.snapshots = snapshotCache{}
	e.texts = nil
	e.captures = nil
	e.captured = nil
	e.frozen = nil
}
