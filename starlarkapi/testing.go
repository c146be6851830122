package starlarkapi

import (
	"context"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/testlib"
)

// Test is a function named test_* in a file named *_test.star. Package scripttest finds and runs them.
type Test struct {
	Name string
	Pos  runtime.Pos

	inner testlib.Test
}

// LoadTests runs the top level of a test file, and returns its tests in the order of their lines.
// Options.Inputs is not used: a test gives its own.
func LoadTests(ctx context.Context, file string, options Options) ([]Test, error) {
	tests, err := testlib.LoadTests(ctx, file, options.inner())
	return convertAll(tests, func(test testlib.Test) Test { return Test{Name: test.Name, Pos: test.Pos, inner: test} }), err
}

// Run runs the test, and returns why it failed. The tests of one file must run one at a time.
func (t Test) Run(ctx context.Context) error {
	return t.inner.Run(ctx)
}
