package deferred

import (
	"context"
	"errors"
	"fmt"
	"strconv"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/quiet"
	"github.com/starprov/starprov/runtime"
)

// Inquiry is one call of a function on values that are only partly known. It ends where the function
// first depends on an unknown part.
type Inquiry struct {
	Engine *Engine
	// Needed names that part, and Failure is the function's own fail(...).
	Needed  string
	Failure *runtime.Diagnostic
}

// Inquirer runs a function as an inquiry. Its error is any other that ends the function.
type Inquirer func(ctx context.Context, run func(*Inquiry) error) (*Inquiry, error)

// Inquirer readies a function for the runtime to call, under the limits of a deferred computation.
func (e *Engine) Inquirer(name string, function starlark.Value) (Inquirer, error) {
	maker := &call{op: Operation{Name: name}, maker: e}
	return func(ctx context.Context, run func(*Inquiry) error) (*Inquiry, error) {
		inquiry := &Inquiry{Engine: maker.engine(ctx, false)}
		if quiet.Is(ctx) {
			inquiry.Engine.Print = func(runtime.Pos, string) {}
		}
		var own error
		err := inquiry.Engine.Run(func() error {
			own = run(inquiry)
			return own
		})
		problem, isProblem := errors.AsType[*Problem](own)
		switch {
		case ctx.Err() != nil:
			return nil, ctx.Err()
		case isProblem && problem.fromFail:
			inquiry.Failure = runtime.Diagnostics(err)[0]
		case inquiry.Needed == "":
			return inquiry, err
		}
		return inquiry, nil
	}, e.capture(function, true)
}

// Convert returns v for the function, which knows it as path.
func (q *Inquiry) Convert(path string, v runtime.Value) starlark.Value {
	if v.IsKnown() {
		return FromValue(v)
	}
	var keys, items []starlark.Value
	shape := listShape
	switch v.Kind() {
	case runtime.KindMap:
		shape = dictShape
		for key, item := range v.Fields() {
			keys = append(keys, starlark.String(key))
			items = append(items, q.Convert(path+"["+strconv.Quote(key)+"]", item))
		}
	case runtime.KindList:
		for i := range v.Len() {
			items = append(items, q.Convert(fmt.Sprintf("%s[%d]", path, i), v.Index(i)))
		}
	default:
		hole := New(runtime.Const(v), path, "")
		hole.needed = func() error {
			q.Needed = path
			return Errorf("%s is not known", path).Fatal()
		}
		return hole
	}
	container := shape.build(keys, items)
	container.Freeze()
	return container
}
