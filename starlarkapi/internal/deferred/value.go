// Package deferred runs Starlark on values that are not known yet.
//
// It supplies the hidden functions that package rewrite calls. Each does what plain Starlark would
// if its operands are known, and otherwise gives a [Value] whose runtime.Expr does it later. Since
// every operation passes through here, this is also where a script's limits are kept.
package deferred

import (
	"strings"
	"sync/atomic"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
)

// The names under which a Value shows up in the interpreter's own errors.
const (
	typeName       = "deferred value"
	failedTypeName = "failed value"
)

// Value is a value that the runtime computes. It is immutable. Secrets are Values too, so that the
// runtime sees each operation on them.
type Value struct {
	node  node   // the Value as an operand
	reads string // the first thing that it waits for, as a user knows it
	// kind is the Starlark type that it will have, if that is certain.
	kind string
	// numeric says that it will be an int or a float.
	numeric bool
	// known is the frozen result, if evaluation has it already.
	known starlark.Value
	// receiver and method are set for x.method, which may be called.
	receiver *Value
	method   string
	// needed is set if it waits for a key, as in [NewLocked], or is part of an [Inquiry].
	needed func() error
	// used is set once it goes into an Expr, or a function that runs later can reach it.
	used atomic.Bool
}

// Failed stands in for the result of something whose error has been reported. Every operation on it
// gives Failed again, so evaluation can go on to find other errors.
var Failed = newValue(nil, "", "", nil, hasFailure)

func newValue(expr *runtime.Expr, reads, kind string, known starlark.Value, flags flags) *Value {
	v := &Value{reads: reads, kind: kind, known: known}
	flags |= hasHole
	if known == nil {
		flags |= hasUnknown
	} else {
		v.kind = TypeOf(known)
	}
	v.node = node{value: v, flags: flags, size: itemSize, cause: v, input: expr, data: expr}
	v.node.digest = identity(v)
	return v
}

// New returns the Value that expr gives. reads names it in errors; kind is its type, or empty.
func New(expr *runtime.Expr, reads, kind string) *Value { return newValue(expr, reads, kind, nil, 0) }

// NewSecret returns the Value for a constant that is marked as secret.
func NewSecret(secret runtime.Value) *Value {
	return newValue(runtime.Const(secret), "a secret", "", FromValue(secret), hasSecret)
}

// Wrap returns a Value equal to the data v, whose Expr is made from v's by wrap.
func (e *Engine) Wrap(v starlark.Value, wrap func(*runtime.Expr) *runtime.Expr) (starlark.Value, error) {
	if inner, ok := v.(*Value); ok {
		wrapped := newValue(wrap(inner.Expr()), inner.reads, inner.kind, inner.known, inner.node.flags)
		wrapped.needed = inner.needed
		return wrapped, nil
	}
	constant, err := e.ToValue(v)
	if err != nil {
		return nil, err
	}
	return newValue(wrap(runtime.Const(constant)), "", "", FromValue(constant), 0), nil
}

// Expr returns the expression that gives v.
func (v *Value) Expr() *runtime.Expr {
	v.used.Store(true)
	return v.node.input
}

// IsUsed reports whether anything has taken v up.
func (v *Value) IsUsed() bool { return v.used.Load() }

// Kind returns the Starlark type that v will have, or "" if that is not certain.
func (v *Value) Kind() string { return v.kind }

// Peek returns v's result, secret or not, or nil if evaluation does not have it.
func (v *Value) Peek() starlark.Value { return v.known }

// IsSecret reports whether v is certain to be secret.
func (v *Value) IsSecret() bool { return v.node.flags&hasSecret != 0 }

// String returns a note that stands in for v, for print() and errors.
func (v *Value) String() string {
	switch {
	case v.node.flags&hasFailure != 0:
		return "(" + failedTypeName + ")"
	case v.IsSecret():
		return "(secret)"
	case v.known != nil:
		return v.known.String()
	}
	return "(known after apply)"
}

// Type implements starlark.Value. Scripts never see its result, since type() is wrapped.
func (v *Value) Type() string {
	if v.node.flags&hasFailure != 0 {
		return failedTypeName
	}
	return typeName
}

// Freeze implements starlark.Value.
func (v *Value) Freeze() {}

// Truth cannot return an error. Scripts reach it only after a check, but a builtin of an embedding
// program may not check, so it unwinds to [Engine.Run] rather than guess.
func (v *Value) Truth() starlark.Bool {
	if v.known == nil {
		panic(unwind{v.cannotWait("this condition")})
	}
	return v.known.Truth()
}

// Hash implements starlark.Value, by refusing.
func (v *Value) Hash() (uint32, error) { return 0, v.cannotWait("a dict key or set item") }

// CompareSameType implements starlark.Comparable, by refusing.
func (v *Value) CompareSameType(syntax.Token, starlark.Value, int) (bool, error) {
	return false, orderError{v.cannotWait("this comparison")}
}

// Name implements starlark.Callable.
func (v *Value) Name() string { return v.method }

// CallInternal calls a method of a value whose type is not known.
func (v *Value) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	e := EngineOf(thread)
	switch {
	case v == Failed:
		return Failed, nil
	case v.receiver == nil:
		return e.ReportAndGoOn(nil, Errorf("%s is a value, not a function", v.reads))
	}
	return e.callMethod(v.receiver, v.method, args, kwargs)
}

// TypeOf returns the type of v as a script sees it, or "" if that is not known yet.
func TypeOf(v starlark.Value) string {
	switch v := v.(type) {
	case *Value:
		return v.kind
	case Path:
		return "string"
	case LazyDict:
		return "dict"
	}
	return v.Type()
}

// Known returns v itself, or the result of a Value that is known and no secret. Otherwise its error
// says that user, such as "a resource's name", cannot wait.
func Known(v starlark.Value, user string) (starlark.Value, error) {
	later, ok := v.(*Value)
	switch {
	case !ok:
		return v, nil
	case later.known == nil || later.IsSecret():
		return nil, later.cannotWait(user)
	}
	return later.known, nil
}

// Object is a handle on something declared, such as a resource. It is no data.
type Object interface {
	starlark.Value
	// Field returns x.name, or nil if there is none.
	Field(e *Engine, name string) (starlark.Value, error)
	// Fields lists the fields. complete is false if there may be others.
	Fields() (names []string, complete bool)
}

// IndexedObject is an Object that also has x["name"].
type IndexedObject interface {
	Object
	Item(e *Engine, name string) (starlark.Value, error)
}

// Path is an absolute local path. It acts as a string, and operations on it give strings,
// except for adding "/name".
type Path string

func (p Path) String() string { return starlark.String(p).String() }

// Type implements starlark.Value.
func (p Path) Type() string { return "path" }

// Freeze implements starlark.Value.
func (p Path) Freeze() {}

// Truth implements starlark.Value.
func (p Path) Truth() starlark.Bool { return true }

// Hash refuses, since the interpreter would not find a Path equal to its string. Keys are made
// strings before they get here.
func (p Path) Hash() (uint32, error) {
	return 0, Errorf("a path cannot be used as a key here").Hint("use str(path)")
}

// Cmp implements starlark.TotallyOrdered.
func (p Path) Cmp(other starlark.Value, _ int) (int, error) {
	return strings.Compare(string(p), string(other.(Path))), nil
}

// Plain returns the string of a Path, and any other value as it is.
func Plain(v starlark.Value) starlark.Value {
	if path, ok := v.(Path); ok {
		return starlark.String(path)
	}
	return v
}

// IsComputed reports whether v is the result of an operation.
func (v *Value) IsComputed() bool { return v.node.chain > 0 }
