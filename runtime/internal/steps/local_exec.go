package steps

import (
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/program"
)

var localExecKind = &Kind{
	Name:           program.LocalExec,
	Traits:         Traits{Local: true, WritesFiles: true, GivesResults: true},
	SourceArgument: "script",
	decode:         decodeLocalExec,
	rules:          execRules,
}

// decodeLocalExec gives the action of remote_exec, which runs the same way on the connection to this machine.
func decodeLocalExec(a *argument.Reader, _ folders.Set) Action {
	action := decodeExec(a)
	action.command.Dir = fromHome(action.command.Dir)
	return action
}
