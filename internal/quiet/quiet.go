// Package quiet marks a context in which a script's function is called only to be looked into, so that
// what it prints is not shown.
package quiet

import "context"

type key struct{}

// With returns ctx with the mark.
func With(ctx context.Context) context.Context { return context.WithValue(ctx, key{}, true) }

// Is reports whether ctx has the mark.
func Is(ctx context.Context) bool { return ctx.Value(key{}) != nil }
