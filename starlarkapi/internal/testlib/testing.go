package testlib

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/eval"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// Test is a function named test_* in a file named *_test.star. Package scripttest finds and runs them.
type Test struct {
	Name string
	Pos  runtime.Pos

	file     *eval.Evaluation
	function *starlark.Function
}

// LoadTests runs the top level of a test file, and returns its tests in the order of their lines.
// Options.Inputs is not used: a test gives its own.
func LoadTests(ctx context.Context, file string, options eval.Options) ([]Test, error) {
	options.Inputs = nil
	options.UnknownInputs = false
	// The globals are frozen so that no test can change what another sees.
	e, globals, err := eval.RunFrozen(ctx, file, options)
	if err != nil {
		return nil, err
	}
	var tests []Test
	for name, value := range globals {
		if function, ok := value.(*starlark.Function); ok && strings.HasPrefix(name, "test_") {
			tests = append(tests, Test{Name: name, Pos: deferred.PosOf(function.Position()), file: e, function: function})
		}
	}
	slices.SortFunc(tests, func(a, b Test) int { return cmp.Or(a.Pos.Line-b.Pos.Line, strings.Compare(a.Name, b.Name)) })
	return tests, nil
}

// Run runs the test, and returns why it failed. The tests of one file must run one at a time.
func (t Test) Run(ctx context.Context) error {
	e := t.file.Child(ctx)
	if places := deferred.UnitOf(t.function).Definitions(t.Name); len(places) > 1 {
		return e.Finish(deferred.Errorf("%s is defined twice, so the first would never run", t.Name).
			At(places[1]).Note(places[0], "first defined here").Hint("give each a name of its own"))
	}
	e.Inputs = eval.NewInputs(nil)
	e.Engine.Report = nil // the first error ends a test
	return e.Finish(e.Engine.Run(func() error {
		_, err := starlark.Call(e.Engine.Thread, t.function, nil, nil)
		return err
	}))
}

type warningsKey struct{}

// WithWarnings returns a context in which a test's plans give their warnings to note.
func WithWarnings(ctx context.Context, note func(*runtime.Diagnostic)) context.Context {
	return context.WithValue(ctx, warningsKey{}, note)
}

func noteWarnings(ctx context.Context, warnings []*runtime.Diagnostic) {
	if note, isWanted := ctx.Value(warningsKey{}).(func(*runtime.Diagnostic)); isWanted {
		for _, warning := range warnings {
			note(warning)
		}
	}
}
