package program

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime/value"
)

// Operate is the kind of step that runs an [Operation]. Its arguments are the options of every step,
// "sudo", "env", "cwd" and "secret", and these:
//
//   - "arguments": a map of what the operation is given, for plans and the fingerprint
//   - "written": if it is there, what the script wrote, which stands in for "arguments" in both
//   - "reaches": other values that count in the fingerprint
//   - "inputs": whatever Run needs, which counts for nothing
//   - "plain": the arguments of its Plain step
//   - "reached": a list of the arguments of its Steps, which counts for nothing
const Operate StepKind = "operation"

// FactsTask names the task that gathers a resource's facts, which are its result. It goes before the
// resource's other tasks. If the resource has an attribute "facts", readers get that instead.
//
// It is for starprov's own use, and may change.
const FactsTask = ".facts"

// Operation is code that looks at a host, and does the steps that are needed.
type Operation struct {
	// Name is what plans and errors call it.
	Name string
	// Digest stands for all the code and values that Run can reach. A plan shows its start.
	Digest string
	// Files lists the absolute paths of the local files and folders that Run can reach. They count by
	// their content.
	Files []string
	// WritesFiles says that it may do steps that write local files.
	WritesFiles bool
	// Plain, if not nil, is a step that does the same and is no operation. The step counts as that one in
	// fingerprints and records.
	Plain *Step
	// Steps lists the steps that it is given or can reach, for plans to show.
	Steps []*Step
	// Origin names its function, if a step of it can be made again from its "arguments" alone. Remake, if
	// not nil, returns such an operation among those that this one can reach, or nil. That is how an
	// operation that was notified stays owed.
	Origin string
	Remake func(origin string) *Operation
	// Run does the work with the step's arguments, and returns its result as an Expr that reads nothing. It
	// may be called any number of times, and concurrently. Its error wraps [ErrUnforeseen] if it needs what
	// host cannot tell.
	Run func(ctx context.Context, host Host, arguments value.Value) (*Expr, error)
}

// Host is the machine as one run of an [Operation] sees it: a real one, a made-up one, or one whose
// changes are only foreseen. It applies the step's "sudo", "env" and "cwd" to all that it is asked.
// Its methods are called one at a time.
//
// The steps that it is given have arguments that read nothing, and no Connection of their own.
type Host interface {
	// Facts returns a map of what the machine is.
	Facts(ctx context.Context) (value.Value, error)
	// Read returns the text of a file, following links, or null if there is no such path.
	Read(ctx context.Context, path string) (value.Value, error)
	// Stat describes a path without following a last link. It returns nil if there is no such path.
	Stat(ctx context.Context, path string) (*FileInfo, error)
	// Ask runs a [RemoteExec] step that changes nothing. Any status is an answer.
	Ask(ctx context.Context, command *Step) (CommandResult, error)
	// Do runs steps in order, until one fails. With check, that failure is its error.
	Do(ctx context.Context, steps []*Step, check bool) (Done, error)
	// Own says that the operation declares a thing, which a task with Prune may come to own.
	Own(ctx context.Context, thing Thing) error
}

// Printer is a [Host] that shows what an operation prints.
//
// It is for starprov's own use, and may change.
type Printer interface{ Print(text string) }

// EffectHost is a [Host] that is given both the steps to do and others with the same effect, where an operation
// has those. Any other host is given the effect alone.
//
// It is for starprov's own use, and may change.
type EffectHost interface {
	DoWithEffect(ctx context.Context, steps, effect []*Step, check bool) (Done, error)
}

// SecretHider is a [Host] that masks a secret which an operation has computed, wherever it shows.
//
// It is for starprov's own use, and may change.
type SecretHider interface{ HideSecret(text string) }

// ErrUnforeseen is wrapped by the error that ends an operation in a live plan, where it needs the result
// of a step that has not run. A [Host] returns it, or gives an unknown value, which ends the operation
// only if that reads it.
var ErrUnforeseen = errors.New("this is not known until apply")

// FileInfo describes a path on a [Host].
type FileInfo struct {
	// Type is "file", "directory", "link" or "other".
	Type string
	// Mode holds the twelve bits of chmod.
	Mode         uint32
	Owner, Group string
	Size         int64
	// Target is where a link points.
	Target string
}

// Done is what [Host.Do] did.
type Done struct {
	// Changed and Failed are booleans.
	Changed, Failed value.Value
	// CommandResult is that of the last command. Its fields are null if there was none.
	CommandResult
	// Result is what the last of the steps that is an operation returned.
	Result value.Value
}

// CommandResult is what a command gave: two strings, each less its final line end, and a number.
type CommandResult struct {
	Stdout, Stderr, ExitCode value.Value
}
