package program

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/value"
)

// FunctionCaller calls a function of a provider.
// It is for starprov's own use, and may change.
type FunctionCaller func(ctx context.Context, of *ProviderConfig, name string, arguments []value.Value) (value.Value, error)

type functionCallerKey struct{}

// WithFunctions returns the context in which a [Func] can use [CallFunction].
// It is for starprov's own use, and may change.
func WithFunctions(ctx context.Context, caller FunctionCaller) context.Context {
	return context.WithValue(ctx, functionCallerKey{}, caller)
}

// CallFunction calls a provider's function from a [Func]. With an unknown argument it only checks the call,
// and the result is unknown. So is that of a function that a test does not mock.
// It is for starprov's own use, and may change.
func CallFunction(ctx context.Context, of *ProviderConfig, name string, arguments []value.Value) (value.Value, error) {
	caller, _ := ctx.Value(functionCallerKey{}).(FunctionCaller)
	if caller == nil {
		return value.Value{}, errors.New("a provider's function cannot be called here; pass its result as an argument of the operation")
	}
	return caller(ctx, of, name, arguments)
}
