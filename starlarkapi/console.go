package starlarkapi

import (
	"context"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// Console runs what a user types, with the names of a script. It takes one call at a time.
type Console struct{ inner *eval.Console }

// OpenConsole evaluates a script as [Evaluate] does. Options.Check is not used.
func OpenConsole(ctx context.Context, script string, options Options) (*Console, error) {
	inner, err := eval.OpenConsole(ctx, script, options.inner())
	if err != nil {
		return nil, err
	}
	return &Console{inner}, nil
}

// Program returns what the script declares, for [runtime.Observe].
func (c *Console) Program() *runtime.Program { return c.inner.Program }

// Enter runs statements, whose names stay defined. If the last is an expression it returns its value, and
// else nil. A resource gives all its attributes.
func (c *Console) Enter(ctx context.Context, text string) (*runtime.Expr, error) {
	return c.inner.Enter(ctx, text)
}
