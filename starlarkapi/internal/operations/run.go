package operations

import (
	"context"
	"errors"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// The limits of one step, with the operations that it does.
const (
	maxHostCalls = 10_000
	maxDepth     = 20
)

// body is an operation's function with the arguments of one step.
type body struct {
	fn *starlark.Function
	// inputs holds the arguments, as [deferred.PackCall] has them.
	inputs deferred.Snapshot
	// byName has it take the step's "arguments" instead, which state can keep.
	byName bool
	scope  *eval.Evaluation
	files  []source.Location
}

// budget is what the operations of one step have used, which run one at a time.
type budget struct {
	hostCalls, depth int
	steps            uint64
}

type budgetKey struct{}

// run is the Run of a [runtime.Operation].
func (b *body) run(ctx context.Context, host runtime.Host, arguments runtime.Value) (*runtime.Expr, error) {
	used, isNested := ctx.Value(budgetKey{}).(*budget)
	if !isNested {
		used = &budget{}
		ctx = context.WithValue(ctx, budgetKey{}, used)
	}
	if used.depth == maxDepth {
		return nil, deferred.Errorf("operations are nested more than %d deep, which is the limit", maxDepth).Hint("look for one that does itself")
	}
	used.depth++
	defer func() { used.depth-- }()

	e := b.scope.StartOperation(ctx, b.files)
	e.Engine.Thread.Steps = used.steps
	defer func() { used.steps = e.Engine.Thread.Steps }()
	e.Engine.Print = func(_ runtime.Pos, text string) {
		if printer, ok := host.(program.Printer); ok {
			printer.Print(e.Masked(text))
		}
	}
	handle := &hostHandle{Handle: eval.NewHandle(hostType, "host"), host: host, scope: e, used: used}
	var result *runtime.Expr
	err := e.Engine.Run(func() (err error) {
		result, err = b.call(e.Engine, handle, b.given(arguments))
		if errors.Is(handle.failure, program.ErrUnforeseen) {
			return nil // a live plan ends operations so all the time, and needs no diagnostic
		}
		return err
	})
	switch {
	case errors.Is(handle.failure, program.ErrUnforeseen):
		return nil, handle.failure
	case err == nil:
		return result, e.Finish(nil)
	}
	return nil, withoutLibraryPlaces(e.Finish(err))
}

func (b *body) call(engine *deferred.Engine, host *hostHandle, inputs starlark.Value) (*runtime.Expr, error) {
	copies, err := engine.Copy(inputs)
	if err != nil {
		return nil, err
	}
	args, kwargs := deferred.UnpackCall(copies)
	result, err := starlark.Call(engine.Thread, b.fn, append(starlark.Tuple{host}, args...), kwargs)
	if err != nil {
		return nil, err
	}
	return host.resultOf(b.fn, result)
}

// withoutLibraryPlaces leaves out the lines of the built-in library, which users cannot change, and repeats.
func withoutLibraryPlaces(err error) error {
	for _, problem := range runtime.Diagnostics(err) {
		if deferred.IsStandard(problem.Pos) {
			problem.Pos, problem.Source = runtime.Pos{}, ""
		}
		problem.Notes = slices.DeleteFunc(problem.Notes, func(note runtime.Note) bool { return deferred.IsStandard(note.Pos) })
		problem.Notes = slices.Compact(problem.Notes)
	}
	return err
}
