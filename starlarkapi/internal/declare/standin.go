package declare

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// A script with errors is evaluated to its end, and what it declares is checked too, so that one run
// finds all that is wrong. Stand-ins take the place of what failed, so that it causes no more errors.

// standInStep returns a step that does nothing of use. One that writesFiles may make those that later steps send.
func standInStep(pos runtime.Pos, writesFiles bool) *stepHandle {
	kind := runtime.RemoteExec
	if writesFiles {
		kind = runtime.LocalExec
	}
	return &stepHandle{eval.NewHandle("step", string(kind)+"(...)"), &runtime.Step{Pos: pos, Kind: kind, Arguments: oneArgument("commands", "false")}, true}
}

func standInForRemote(pos runtime.Pos) starlark.Value { return standInStep(pos, false) }

func standInForWriter(pos runtime.Pos) starlark.Value { return standInStep(pos, true) }

// StandInConnection returns a connection to a host that cannot exist.
func StandInConnection(pos runtime.Pos) *runtime.Connection {
	return &runtime.Connection{Pos: pos, Kind: "ssh", Arguments: oneArgument("host", "test.invalid")}
}

func oneArgument(name, value string) *runtime.Expr {
	return runtime.Const(runtime.Map(runtime.Field{Key: name, Value: runtime.String(value)}))
}
