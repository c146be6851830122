package steps

import (
	"math"
	"time"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

const defaultRetryDelay = 5 * time.Second

// OwnMachine stands for the task's own resource in a step's Machine.
const OwnMachine = "own"

// Step is a step with its arguments evaluated, as far as they are known. Kind and Action
// can be made again from the name of the kind and the Arguments.
type Step struct {
	Kind      *Kind
	Pos       diag.Pos
	Arguments value.Value
	// Folders names the local paths in Arguments.
	Folders folders.Set

	// These are read from Arguments.
	Action Action
	// Creates and Unless skip the step, if the path exists or the command succeeds.
	Creates, Unless string
	// Timeout bounds each attempt; zero leaves it to the action.
	Timeout           time.Duration
	Retries           int
	RetryDelay        time.Duration
	ContinueOnFailure bool
	// SecretOutput hides all that the step prints.
	SecretOutput bool
	// ReadOnly says that the step changes nothing.
	ReadOnly bool
	// NoLive says that a live plan runs no command for the step, and finds no drift in it.
	NoLive bool
	// Source is the local file or folder that the step sends or runs, if any, less what Exclude matches.
	Source  string
	Exclude []string

	// These are set by whoever decoded the step. The first two are as in [program.Step].
	OnDestroy bool
	Standard  string
	// Notify and ChangedWhen are as in [program.Reactions].
	Notify      []*Step
	ChangedWhen program.Func
	// KeepOutput puts what a command prints in its [Result].
	KeepOutput bool
	// Endpoint is nil for this machine.
	Endpoint *connect.Endpoint
	// Machine is a digest of where the step runs, or OwnMachine. It is empty while that is not known.
	Machine string
	// FromState says that a notified step was read from a record, and its Tree with it.
	FromState bool
	// Private says that a recorded source was closed to others. Its file may be gone by now.
	Private bool
	// Writers ranks the work that the step's task waits for: in a plan what is still to run, and in an
	// apply what has run.
	Writers localfs.Writers
	// Built says that an earlier step of the same task may still write the source.
	Built bool

	// These are set for an operation. Plain, if not nil, stands for it in fingerprints and records.
	Operation *program.Operation
	Plain     *Step
	Reached   []Reached
	// RebootRefusal, if not nil, says why it must not restart its machine.
	RebootRefusal error
	scope         *Scope

	// Keeper, if not nil, is told what the step declares. Outer is the operation that does the step, if one does.
	Keeper Keeper
	Outer  *Step

	// Tree is what [Step.FindSource] found at Source.
	Tree *localfs.Tree
	// Digest is what [Step.Fingerprint] made of what the step does. It is empty while that is not known.
	Digest string
}

// Decode checks the arguments of a step of this kind, and gives them their types.
func (k *Kind) Decode(pos diag.Pos, arguments value.Value, paths folders.Set) (*Step, error) {
	a := argument.NewReader(string(k.Name), values.OrEmptyMap(arguments))
	st := &Step{
		Kind:              k,
		Pos:               pos,
		Arguments:         a.All(),
		Folders:           paths,
		SecretOutput:      a.Flag("secret"),
		Creates:           a.Word("creates"),
		Unless:            a.Word("unless"),
		Timeout:           a.Duration("timeout", 0),
		Retries:           a.Number("retries", 0, math.MaxInt32),
		RetryDelay:        a.Duration("retry_delay", defaultRetryDelay),
		ContinueOnFailure: continuesOnFailure(a),
	}
	st.ReadOnly = k.OnlyLooks
	if !k.verbatim {
		live := a.OptionalFlag("live")
		st.NoLive = live != nil && !*live
	}
	if k.rules["read_only"].incidental {
		st.ReadOnly = a.Flag("read_only")
	}
	if k.Local {
		st.Creates = fromHome(st.Creates)
	}
	if k.SourceArgument != "" {
		st.Exclude = a.Texts("exclude")
		st.Source = paths.Absolute(a.Word(k.SourceArgument))
	}
	st.Action = k.decode(a, paths)
	return st, problem.Locate(a.Err(), "", pos, nil)
}

func continuesOnFailure(a *argument.Reader) bool {
	policy := a.Text("on_failure")
	if policy != "" && policy != "fail" && policy != "continue" {
		a.Refuse("on_failure", `"fail" or "continue"`, a.Get("on_failure"))
	}
	return policy == "continue"
}

// Known reports whether all that it takes to run the step is known.
func (st *Step) Known() bool { return st.Arguments.IsKnown() && st.Endpoint.Known() }

// Rank says what running the step can do to local files.
func (st *Step) Rank() localfs.Writers {
	if st.Kind.WritesFiles || st.Operation != nil && st.Operation.WritesFiles || st.Endpoint.MayBeThisMachine() {
		return localfs.LocalWork
	}
	return localfs.RemoteWork
}

// Product returns the local file or folder that the step makes, if it is known to make one, or "".
func (st *Step) Product() string {
	if action, ok := st.Action.(producer); ok {
		return action.product()
	}
	return ""
}

// MapLocalText rewrites those of a step's arguments that may hold paths on this machine.
func (k *Kind) MapLocalText(arguments value.Value, rewrite func(string) string) value.Value {
	for name, v := range arguments.Fields() {
		if k.Local || k.rules[name].localPath {
			arguments = value.With(arguments, name, values.MapText(v, rewrite))
		}
	}
	return arguments
}

// fromHome resolves a local path that starts with ~. Any other is left for the command to resolve.
func fromHome(path string) string {
	if fsutil.StartsAtHome(path) {
		return fsutil.Resolve("", path)
	}
	return path
}
