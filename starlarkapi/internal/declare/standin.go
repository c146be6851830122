package declare

import (
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// A script with errors is evaluated to its end, and what it declares is checked too, so that one run
// finds all that is wrong. Stand-ins take the place of what failed, so that it causes no more errors.

func standInStep(pos runtime.Pos, kind runtime.StepKind) *stepHandle {
	if kind == runtime.Download { // it may make the files that later steps send
		kind = runtime.LocalExec
	} else if kind != runtime.LocalExec {
		kind = runtime.RemoteExec
	}
	return &stepHandle{eval.NewHandle("step", string(kind)+"(...)"), &runtime.Step{Pos: pos, Kind: kind, Arguments: oneArgument("commands", "false")}, true}
}

// StandInConnection returns a connection to a host that cannot exist.
func StandInConnection(pos runtime.Pos) *runtime.Connection {
	return &runtime.Connection{Pos: pos, Kind: "ssh", Arguments: oneArgument("host", "test.invalid")}
}

func oneArgument(name, value string) *runtime.Expr {
	return runtime.Const(runtime.Map(runtime.Field{Key: name, Value: runtime.String(value)}))
}
