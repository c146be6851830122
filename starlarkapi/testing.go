package starlarkapi

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// Test is a function named test_* in a file named *_test.star. Package scripttest finds and runs them.
type Test struct {
	Name string
	Pos  runtime.Pos

	file     *evaluation
	function *starlark.Function
}

// LoadTests runs the top level of a test file, and returns its tests in the order of their lines.
// Options.Inputs is not used: a test gives its own.
func LoadTests(ctx context.Context, file string, options Options) ([]Test, error) {
	options.Inputs, options.UnknownInputs = nil, false
	e, err := newEvaluation(ctx, file, options)
	if err != nil {
		return nil, err
	}
	main, err := e.open(location{path: e.script})
	if err == nil {
		err = e.runMain(main)
	}
	if err == nil { // so that no test can change what another sees
		err = e.engine.Run(func() error { return e.freeze(main) })
	}
	if err := e.finish(err); err != nil {
		return nil, err
	}
	var tests []Test
	for name, value := range main.globals {
		if function, ok := value.(*starlark.Function); ok && strings.HasPrefix(name, "test_") {
			tests = append(tests, Test{Name: name, Pos: deferred.PosOf(function.Position()), file: e, function: function})
		}
	}
	slices.SortFunc(tests, func(a, b Test) int { return cmp.Or(a.Pos.Line-b.Pos.Line, strings.Compare(a.Name, b.Name)) })
	return tests, nil
}

// Run runs the test, and returns why it failed. The tests of one file must run one at a time.
func (t Test) Run(ctx context.Context) error {
	e := t.file.start(ctx, t.file)
	if places := deferred.UnitOf(t.function).Definitions(t.Name); len(places) > 1 {
		return e.finish(deferred.Errorf("%s is defined twice, so the first would never run", t.Name).
			At(places[1]).Note(places[0], "first defined here").Hint("give each a name of its own"))
	}
	e.inputs, e.engine.Report = newInputs(nil), nil // the first error ends a test
	return e.finish(e.engine.Run(func() error {
		_, err := starlark.Call(e.engine.Thread, t.function, nil, nil)
		return err
	}))
}

func testBuiltins() []Builtin {
	all := slices.Concat(planBuiltins(), assertBuiltins())
	for i := range all {
		all[i].TestOnly = true
	}
	return all
}
