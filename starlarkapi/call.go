package starlarkapi

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// Call is one call of a [Builtin], valid while its Run lasts. An error that Run returns is shown at
// the call, with the hint that comm.WithHint gave it.
type Call struct {
	_     [0]func() // so that no program comes to compare two
	inner *eval.Call
}

// Pos returns where the script makes the call.
func (c *Call) Pos() runtime.Pos {
	return c.inner.Pos
}

// Argument returns an argument as the script gave it, or nil if it was left out. It may be or hold a
// deferred value, which only [Call.Expr] can read.
func (c *Call) Argument(name string) starlark.Value {
	return c.inner.Argument(name)
}

// Expr returns an argument that is data, deferred or not. It is nil if the argument was left out.
func (c *Call) Expr(name string) (*runtime.Expr, error) {
	return c.inner.Expr(name)
}

// Known returns an argument that is data, and refuses one that is deferred or secret in any part.
// It is null if the argument was left out.
func (c *Call) Known(name string) (runtime.Value, error) {
	return c.inner.Known(name)
}

// Arguments returns a map of the arguments that were given, less those named in except.
func (c *Call) Arguments(except ...string) (*runtime.Expr, error) {
	return c.inner.Arguments(slices.Clone(except)...)
}

// Value returns the result of expr, for the script. It is deferred unless expr is a constant.
func (c *Call) Value(expr *runtime.Expr) (starlark.Value, error) {
	return c.inner.Value(expr)
}

// Step returns a step. arguments is a map, as [runtime.Step] describes. If the builtin has the
// parameters `connection` and `when`, they are used as for every step.
func (c *Call) Step(kind runtime.StepKind, arguments *runtime.Expr) (starlark.Value, error) {
	return declare.Step(c.inner, kind, arguments)
}

// Connection returns a connection of a kind that [runtime.Options] has a communicator for.
// arguments is a map. If the builtin has the parameter `jump`, it is the connection to go through.
func (c *Call) Connection(kind string, arguments *runtime.Expr) (starlark.Value, error) {
	return declare.Connection(c.inner, kind, arguments)
}

// Resource declares a resource of the provider that [runtime.Options] has under source. arguments
// is a map. If the builtin has the parameters `connection`, `provision`, `depends_on`, `lifecycle`
// or `triggers`, they are used as for every resource.
func (c *Call) Resource(name, resourceType, source string, arguments *runtime.Expr) (starlark.Value, error) {
	return declare.Resource(c.inner, name, resourceType, source, arguments)
}
