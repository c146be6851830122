package deferred

import (
	"context"

	"github.com/starprov/starprov/runtime"
)

// NewLocked returns a secret whose key is missing. Computing it fails with missing. If evaluation cannot
// wait for it, the error is that of needed. kind is its type, or empty.
func NewLocked(missing *runtime.Diagnostic, kind string, needed func() error) *Value {
	fail := func(context.Context, []runtime.Value) (runtime.Value, error) { return runtime.Value{}, missing }
	v := newValue(runtime.Call(missing.Pos, fail), "an encrypted value", kind, nil, hasSecret)
	v.needed = needed
	return v
}
