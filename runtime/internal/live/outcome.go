package live

import (
	"cmp"

	"github.com/starprov/starprov/runtime/internal/hostview"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// outcome is how a step is foreseen to end.
type outcome struct {
	// isChanged says that it changes something if the host is as it is now, and doubt why that may turn out otherwise.
	isChanged bool
	doubt     string
	// isReadOnly says that it changes nothing, whatever the doubt.
	isReadOnly bool
	// isUnknown says that isChanged is not even likely, and isCutShort that an operation could not be played to its end.
	isUnknown, isCutShort bool
	// sure, if not nil, counts what an operation is sure to do before any doubt arises.
	sure    *progress
	skipped string

	changes     []change
	commands    []string
	moduleDiffs []moduleDiff
	// drift says how the host differs, other than by changes.
	drift string
	// result is what its last command gives, if it has one, and returned what an operation does.
	result   *program.CommandResult
	returned value.Value

	// err says why it fails. It is kept only if that is sure, or if isUnreachable.
	err           error
	isUnreachable bool
	// isPartial says that it could not be compared with the host, for lack of a value.
	isPartial bool
}

type progress struct{ changes, commands, moduleDiffs int }

// change is a foreseen change of one path.
type change struct {
	hostview.Change
	pathKey pathKey
	// isCause says that it counts as drift.
	isCause bool
	// isOwnText says that the new content is the script's own, and fit to show once it is masked.
	isOwnText bool
}

func (o *outcome) likelihood() Likelihood {
	switch {
	case o.isReadOnly:
		return No
	case o.doubt != "" && (o.sure == nil || o.isCutShort):
		return Maybe
	case o.isChanged:
		return Surely
	}
	return No
}

func (o *outcome) addDoubt(cause string) { o.doubt = cmp.Or(o.doubt, cause) }

// giveUp says that nothing is known of what the step does.
func (o *outcome) giveUp(cause string) {
	o.addDoubt(cause)
	o.isUnknown = true
}

func unknownResult() *program.CommandResult {
	return &program.CommandResult{Stdout: value.Unknown(), Stderr: value.Unknown(), ExitCode: value.Unknown()}
}
