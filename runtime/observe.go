package runtime

import (
	"context"

	"github.com/starprov/starprov/runtime/internal/engine"
	"github.com/starprov/starprov/runtime/state"
)

// Observer computes expressions from a program's resources and tasks as state has them. It reads data
// sources, but contacts no host and changes nothing.
type Observer struct{ inner *engine.Observer }

// Observe reads a state once, and takes no lock.
func Observe(ctx context.Context, program *Program, store state.Store, options Options) (*Observer, error) {
	inner, err := engine.Observe(ctx, program, store, engine.Options(options))
	if err != nil {
		return nil, err
	}
	return &Observer{inner}, nil
}

// Value returns what x is. What has not been applied yet is unknown.
func (o *Observer) Value(ctx context.Context, x *Expr) (Value, error) { return o.inner.Value(ctx, x) }

// Close ends the providers that were started.
func (o *Observer) Close() { o.inner.Close() }
