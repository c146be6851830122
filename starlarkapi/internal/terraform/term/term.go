// Package term holds a module's values twice over: as far as the script's evaluation knows them, and as the
// runtime's expressions that give them in a plan or an apply.
package term

import (
	"context"
	"slices"

	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
)

// Node is something that a reference can lead to. Reading a part of it waits for less than reading the whole.
// Nodes remember what they have returned, so only one goroutine may use them at a time.
type Node interface {
	// Whole returns its value. pos is where that is first read.
	Whole(pos runtime.Pos) *Term
	// Part returns an attribute or an element, or nil if that has to be taken from the whole.
	Part(pos runtime.Pos, key cty.Value) Node
}

// Term is a value.
type Term struct {
	// Static is what is known of it before any plan.
	Static cty.Value

	isConstant bool
	// plain gives it as data. typed gives the same with its exact type attached, and is made by makeTyped.
	plain, typed *runtime.Expr
	makeTyped    func() *runtime.Expr
	// parts is set if it was made of them.
	parts *Collection
}

// Constant returns a term that reads nothing. v must be wholly known.
func Constant(v cty.Value) *Term { return &Term{Static: v, isConstant: true} }

// Null returns a constant null.
func Null() *Term { return Constant(cty.NullVal(cty.DynamicPseudoType)) }

// Failed returns what stands in for a value whose error has been reported.
func Failed() *Term { return Of(runtime.Pos{}, runtime.Const(runtime.Unknown()), cty.DynamicVal) }

// Of returns the term that an expression of the runtime gives, of which static is known and has the type.
func Of(pos runtime.Pos, plain *runtime.Expr, static cty.Value) *Term {
	return Read(pos, plain, static, nil, func(v, _ runtime.Value) cty.Value { return Typed(v, static.Type()) })
}

// Read is like [Of], with a function that gives the value its type, from the value of help.
func Read(pos runtime.Pos, plain *runtime.Expr, static cty.Value, help *runtime.Expr, typed func(v, help runtime.Value) cty.Value) *Term {
	attach := runtime.Func(func(_ context.Context, inputs []runtime.Value) (runtime.Value, error) {
		return inputs[0].WithNative(native{typed(inputs[0], inputs[1])}), nil
	})
	return &Term{Static: static, plain: plain, makeTyped: func() *runtime.Expr { return program.Partial(pos, attach, nil, plain, help) }}
}

// IsConstant reports whether Static is all there is to t.
func (t *Term) IsConstant() bool { return t.isConstant }

// IsNull reports whether t is sure to be null.
func (t *Term) IsNull() bool { return t.Static.IsKnown() && t.Static.IsNull() }

// Expr returns the expression that gives t as data.
func (t *Term) Expr() *runtime.Expr {
	if t.plain == nil {
		t.plain = runtime.Const(Plain(t.Static))
	}
	return t.plain
}

// TypedExpr returns an expression like [Term.Expr], for a value that a module reads again.
func (t *Term) TypedExpr() *runtime.Expr {
	switch {
	case t.typed != nil:
	case t.isConstant:
		t.typed = runtime.Const(Plain(t.Static).WithNative(native{t.Static}))
	default:
		t.typed = t.makeTyped()
	}
	return t.typed
}

// Whole implements [Node].
func (t *Term) Whole(runtime.Pos) *Term { return t }

// Part implements [Node].
func (t *Term) Part(pos runtime.Pos, key cty.Value) Node {
	if t.parts == nil {
		return nil
	}
	return t.parts.Part(pos, key)
}

// Func computes a value from others, any of which may hold unknowns. It may be called concurrently.
type Func func(ctx context.Context, inputs []cty.Value) (cty.Value, error)

type staticKey struct{}

// IsStatic reports whether a [Func] is being called by [Derive] itself, with no plan around it.
func IsStatic(ctx context.Context) bool { return ctx.Value(staticKey{}) != nil }

// Derive returns the result of compute, which it calls at once with what is known of the inputs. Beside that
// call's error it returns a term of which nothing is known, and which calls compute again.
func Derive(pos runtime.Pos, compute Func, inputs ...*Term) (*Term, error) {
	statics := make([]cty.Value, len(inputs))
	isConstant := true
	for i, input := range inputs {
		statics[i] = input.Static
		isConstant = isConstant && input.isConstant
	}
	static, err := compute(context.WithValue(context.Background(), staticKey{}, true), statics)
	if err != nil {
		static = cty.DynamicVal
	}
	if isConstant && static.IsWhollyKnown() {
		return Constant(static), nil
	}
	var places []int
	var reads []*runtime.Expr
	for i, input := range inputs {
		if !input.isConstant {
			places, reads = append(places, i), append(reads, input.TypedExpr())
		}
	}
	expr := program.Partial(pos, func(ctx context.Context, given []runtime.Value) (runtime.Value, error) {
		values := slices.Clone(statics)
		for i, place := range places {
			values[place] = given[i].Native().(native).value
		}
		result, err := compute(ctx, values)
		if err != nil {
			return runtime.Value{}, err
		}
		return Plain(result).WithNative(native{result}), nil
	}, nil, reads...)
	return &Term{Static: static, plain: expr, typed: expr}, err
}

// Apply is [Derive] for a function of one value that cannot fail.
func (t *Term) Apply(pos runtime.Pos, change func(cty.Value) cty.Value) *Term {
	result, _ := Derive(pos, func(_ context.Context, inputs []cty.Value) (cty.Value, error) { return change(inputs[0]), nil }, t)
	return result
}

// After returns t for users that also wait for some declarations, and for what some expressions read.
func (t *Term) After(pos runtime.Pos, declarations []runtime.Declaration, reads ...*runtime.Expr) *Term {
	if len(declarations)+len(reads) == 0 {
		return t
	}
	first := func(_ context.Context, inputs []runtime.Value) (runtime.Value, error) { return inputs[0], nil }
	expr := program.Partial(pos, first, declarations, append([]*runtime.Expr{t.TypedExpr()}, reads...)...)
	return &Term{Static: t.Static, plain: expr, typed: expr}
}

// Resumed returns the term for an expression that gives the value of a [Term.TypedExpr], or an unknown.
func Resumed(pos runtime.Pos, expr *runtime.Expr) *Term {
	resume := func(_ context.Context, inputs []runtime.Value) (runtime.Value, error) {
		if inputs[0].Native() == nil {
			return inputs[0].WithNative(native{cty.DynamicVal}), nil
		}
		return inputs[0], nil
	}
	return &Term{Static: cty.DynamicVal, plain: expr, typed: program.Partial(pos, resume, nil, expr)}
}
