// Package steps carries out single steps on a connection: guards, time limits and retries included.
package steps

import (
	"context"
	"fmt"
	"io"
	"time"

	"github.com/starprov/starprov/comm"
)

// Step is a step whose arguments are all known.
type Step struct {
	Action Action
	// Creates and Unless skip the step, if the path exists or the command succeeds.
	Creates, Unless string
	// Timeout bounds each attempt; zero leaves it to the action.
	Timeout    time.Duration
	Retries    int
	RetryDelay time.Duration
}

// Action is what a step does: an [Exec], [Upload], [Download], [Wait] or [Reboot].
type Action interface {
	attempt(ctx context.Context, r *runner) error
	// setting returns a command with the user, folder and environment that guards run in.
	setting() comm.Command
}

// Host is the machine that a step runs on.
type Host interface {
	// Conn returns the host's connection, dialling if there is none.
	Conn(ctx context.Context) (comm.Conn, error)
	// Drop closes a connection that is of no more use, so that Conn dials again.
	Drop(conn comm.Conn)
}

// Observer is told how a step goes.
type Observer interface {
	// Output returns where the output of one attempt goes; done is called when it has ended.
	Output() (stdout, stderr io.Writer, done func())
	Waiting(reason string)
	Progress(done, total int64)
}

// Result is what a step gave. It is filled as far as the step got, also beside an error.
type Result struct {
	// Skipped is the reason that the step was skipped, if it was.
	Skipped  string
	Exited   bool
	ExitCode int
	Transfer *comm.Transfer
}

// ExitError is a command's exit with a status that was not accepted.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d", e.Code) }

// TimeoutError is the end of a step's time limit.
type TimeoutError struct {
	Limit time.Duration
	// Detail says what the step was still waiting for, if that is known.
	Detail string
}

func (e *TimeoutError) Error() string {
	if e.Detail == "" {
		return fmt.Sprintf("timed out after %s", e.Limit)
	}
	return fmt.Sprintf("timed out after %s: %s", e.Limit, e.Detail)
}

// Hint says what to do about it.
func (e *TimeoutError) Hint() string { return "if it needs longer, raise the step's timeout" }
