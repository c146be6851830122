package provider

import (
	"context"
	"io"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/value"
)

// StepRunner is a kind of step that a program adds. Its methods may be called concurrently.
//
// The runtime gives such a step all that its own have: the arguments name, timeout, retries,
// retry_delay, on_failure, creates, unless, sudo and secret; a place in plans and saved plans; and a
// record in state if it runs on destroy. It runs again when an argument changes, other than the first
// five and secret. A path counts by its name, not by its content.
type StepRunner interface {
	// Check reports what is wrong with a step's arguments, a map that may hold unknowns. It contacts nothing.
	Check(arguments value.Value) error
	// Title names a step in one line. The arguments may hold unknowns and secrets, which
	// [value.Value.String] shows as a note.
	Title(arguments value.Value) string
	// Run carries a step out, and reports whether that changed anything. It returns soon after ctx ends.
	// It is called again for a retry, and after an error that wraps [comm.ErrNotStarted].
	Run(ctx context.Context, call StepCall) (changed bool, err error)
}

// LocalStepRunner is a StepRunner that may work on this machine.
type LocalStepRunner interface {
	// Local reports whether its steps run here, as local_exec does. They then need no connection,
	// and later steps may read the files that they write.
	Local() bool
}

// StepCall is one attempt at a step.
type StepCall struct {
	// Arguments is a map, and wholly known.
	Arguments value.Value
	// Conn leads to the step's machine. It is the runtime's to close.
	Conn comm.Conn
	// Sudo is the user that the step is to act as, or empty.
	Sudo string
	// What is written to Stdout and Stderr is shown as the step's output, with secrets masked.
	Stdout, Stderr io.Writer
}
