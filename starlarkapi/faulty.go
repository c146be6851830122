package starlarkapi

import (
	"errors"
	"io/fs"
	"slices"

	"github.com/starprov/starprov/runtime"
)

// A script with errors is evaluated to its end, and what it declares is checked too, so that one run
// finds all that is wrong. Stand-ins keep what failed from causing errors of its own.

func standInStep(pos runtime.Pos, kind runtime.StepKind) *stepHandle {
	if kind == runtime.Download { // it may make the files that later steps send
		kind = runtime.LocalExec
	} else if kind != runtime.LocalExec {
		kind = runtime.RemoteExec
	}
	return &stepHandle{handle{"step", string(kind) + "(...)"}, &runtime.Step{Pos: pos, Kind: kind, Arguments: oneArgument("commands", "false")}, true}
}

func standInConnection(pos runtime.Pos) *runtime.Connection {
	return &runtime.Connection{Pos: pos, Kind: "ssh", Arguments: oneArgument("host", "test.invalid")}
}

func oneArgument(name, value string) *runtime.Expr {
	return runtime.Const(runtime.Map(runtime.Field{Key: name, Value: runtime.String(value)}))
}

// checkFaulty adds to the errors of a script those that Options.Check finds in the rest of it.
func (e *evaluation) checkFaulty(own error) error {
	problems := runtime.Diagnostics(own)
	if len(problems) >= maxErrors {
		return own
	}
	program := e.program()
	program.Moves = nil // their targets may be among what failed
	more := slices.DeleteFunc(runtime.Diagnostics(e.options.Check(program)), func(problem *runtime.Diagnostic) bool {
		return e.lacksWait && errors.Is(problem, fs.ErrNotExist) || // what was to make the file failed
			slices.ContainsFunc(problems, func(known *runtime.Diagnostic) bool { return known.Pos == problem.Pos })
	})
	if cancelled := e.engine.Context().Err(); cancelled != nil {
		return cancelled
	}
	return e.present(append(problems, more...))
}
