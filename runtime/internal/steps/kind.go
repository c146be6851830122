// Package steps knows what each kind of step is: how its arguments are read, fingerprinted and
// described, and how one step is carried out on a connection, with its guards, time limit and retries.
//
// A kind of step is one file that defines a [Kind], and one line in the table below. Other packages
// ask for a kind's [Traits], and never for which kind it is.
package steps

import (
	"context"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

var builtIn = []*Kind{
	remoteExecKind,
	localExecKind,
	fileKind,
	downloadKind,
	waitForKind,
	rebootKind,
	ansibleModuleKind,
}

// Kind is all that the runtime knows of one kind of step.
type Kind struct {
	Name program.StepKind
	Traits
	// SourceArgument names the argument, if any, that is a local file or folder which the step sends
	// or runs. It counts by its content.
	SourceArgument string

	// decode reads the kind's own arguments. Some may not be known yet, and then the action never runs.
	decode func(a *argument.Reader, paths folders.Set) Action
	// rules says how arguments count in the fingerprint and show in a plan.
	rules map[string]rule
	// verbatim keeps False and empty arguments in the fingerprint, for a kind whose defaults are not known.
	verbatim bool
}

// Traits is what planning must know of a kind of step.
type Traits struct {
	// Local steps run on this machine. All others need a connection.
	Local bool
	// WritesFiles says that the step may write local files, which later steps may read.
	WritesFiles bool
	// GivesResults says that the step has a stdout, a stderr and an exit_code. A task's are those of
	// its last such step.
	GivesResults bool
	// Returns says that the step has a result, as an operation has.
	Returns bool
	// Restarts says that the step restarts its machine.
	Restarts bool
	// OnlyLooks says that the step never changes anything.
	OnlyLooks bool
}

// Action is the part of a step that its kind decodes. It may also be a [loader], a [sourceChecker],
// an [implier] or a [producer].
type Action interface {
	// title names the step in a line, and text is what a plan shows of its content.
	title(st *Step, essentials value.Value) string
	text(st *Step, essentials value.Value, d *Describer) value.Value
	// guardSetting returns a command with the user, folder and environment that creates and unless run in.
	guardSetting() comm.Command
	// attempt tries the step once, and reports whether that changed anything. Beside an error, it
	// reports whether it may have.
	attempt(ctx context.Context, r *runner) (changed bool, err error)
}

// loader is an Action with content, which it takes up only as the step starts so that a plan holds no copies.
type loader interface {
	// load returns a copy of the action that has the content.
	load(st *Step) (Action, error)
}

// sourceChecker is an Action that does not take every source.
type sourceChecker interface {
	checkSource(st *Step, tree *localfs.Tree) error
}

// implier is an Action whose defaults depend on its other arguments, and so count in its fingerprint.
type implier interface {
	implied(st *Step) []value.Field
}

// producer is an Action that makes one local file or folder, and runs again if that is missing.
type producer interface {
	product() string
}

// Table holds the kinds of step of a run, by name.
type Table map[program.StepKind]*Kind

// NewTable returns the kinds that are built in, and those that a program added. A name that the
// program uses is its own, also if a later release gives it to a built-in kind.
func NewTable(added map[program.StepKind]provider.StepRunner) Table {
	table := Table{}
	for _, kind := range builtIn {
		table[kind.Name] = kind
	}
	for name, runner := range added {
		if runner != nil {
			table[name] = addedKind(name, runner)
		}
	}
	return table
}

// Find returns the kind of that name. pos is where it is asked for.
func (t Table) Find(name program.StepKind, pos diag.Pos) (*Kind, error) {
	if kind := t[name]; kind != nil {
		return kind, nil
	}
	return nil, problem.New(pos, "there is no kind of step %q", name).
		WithHint("use the program that adds it, through Steps in the runtime's Options")
}

// Traits returns the traits of the kind of that name. A kind that is not in the table has none.
func (t Table) Traits(name program.StepKind) Traits {
	if kind := t[name]; kind != nil {
		return kind.Traits
	}
	if name == program.Operate { // it is in no table, since only a step with its code can be decoded
		return operationKind.Traits
	}
	return Traits{}
}
