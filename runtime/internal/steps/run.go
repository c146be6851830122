package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/value"
)

const (
	// maxRedials bounds how often an operation that never began is tried on a new connection.
	maxRedials = 3
	// The pause between two tries of a poll doubles from the first to the longest.
	firstPause   = 100 * time.Millisecond
	longestPause = 2 * time.Second
)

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
	// Print shows text as the step's output, which gives the task no result.
	Print(text string)
	// Do runs a step that the running one does, as the task runs its own: it is reported, and notifies.
	// There is an error if and only if the step Failed, whatever its on_failure says.
	Do(ctx context.Context, st *Step) (Result, error)
}

// Outcome says how a step ended.
type Outcome = event.StepOutcome

// The outcomes.
const (
	Changed   = event.OutcomeChanged
	Unchanged = event.OutcomeUnchanged
	Skipped   = event.OutcomeSkipped
	Failed    = event.OutcomeFailed
)

// Result is what a step gave. It is filled as far as the step got, also beside an error.
type Result struct {
	Outcome Outcome
	// Changed says that some attempt changed something, or may have before it failed or was cut off.
	Changed bool
	// SkipReason says why the step was skipped.
	SkipReason string
	Exited     bool
	ExitCode   int
	// Stdout and Stderr are kept for a step that has KeepOutput or ChangedWhen.
	Stdout, Stderr Capture
	// Secret says that they are secret to the script, and Returned is an operation's result.
	Secret   bool
	Returned value.Value
	Transfer *comm.Transfer
	// BackupSuffix ends the names of the backups that Transfer counts.
	BackupSuffix string
}

// runner is one step as it runs.
type runner struct {
	step     *Step
	action   Action // the step's, with its content
	host     Host
	observer Observer
	result   Result
}

// Run carries out a step whose arguments are all known. There is an error if and only if it Failed.
func Run(ctx context.Context, st *Step, host Host, observer Observer) (Result, error) {
	r := &runner{step: st, action: st.Action, host: host, observer: observer}
	err := r.load()
	if err == nil {
		err = r.retry(ctx)
	}
	if err != nil {
		r.result.Outcome = Failed
	}
	return r.result, err
}

func (r *runner) load() (err error) {
	if action, ok := r.action.(loader); ok {
		r.action, err = action.load(r.step)
	}
	return err
}

// retry attempts the step until that succeeds, or no retry is left.
func (r *runner) retry(ctx context.Context) error {
	for attempt := 1; ; attempt++ {
		err := r.attempt(ctx)
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil && !errors.Is(err, comm.ErrUnaccounted):
			return context.Cause(ctx)
		case r.step.Retries == 0, errors.Is(err, errJudging):
			return err
		case attempt > r.step.Retries:
			return fmt.Errorf("%w (after %d attempts)", err, attempt)
		}
		r.observer.Waiting(fmt.Sprintf("%v; retry %d of %d in %s", err, attempt, r.step.Retries, r.step.RetryDelay))
		if err := sleep(ctx, r.step.RetryDelay); err != nil {
			return err
		}
	}
}

func (r *runner) attempt(ctx context.Context) error {
	r.result = Result{Changed: r.result.Changed, Secret: r.step.HasSecretResults()}
	reason, err := r.reasonToSkip(ctx)
	if err != nil {
		return err
	}
	var changed bool
	if r.step.Keeper != nil && r.step.MayDeclare() {
		changed, err = r.attemptAndDeclare(ctx, reason != "")
	} else if reason == "" {
		changed, err = r.action.attempt(ctx, r)
	}
	if reason != "" {
		r.result.Outcome = Skipped
		r.result.SkipReason = reason
		return err
	}
	r.result.Changed = r.result.Changed || changed && !r.step.ReadOnly
	r.result.Outcome = Unchanged
	if r.result.Changed {
		r.result.Outcome = Changed
	}
	return err
}

// runShown runs a command whose output is the step's own.
func (r *runner) runShown(ctx context.Context, conn comm.Conn, command comm.Command) (int, error) {
	stdout, stderr, done := r.observer.Output()
	defer done()
	if r.step.KeepOutput || r.step.ChangedWhen != nil {
		stdout = io.MultiWriter(&r.result.Stdout, stdout)
		stderr = io.MultiWriter(&r.result.Stderr, stderr)
	}
	command.Stdout, command.Stderr = stdout, stderr
	return conn.Run(ctx, command)
}

// brokeOff reports whether a connection was lost after an operation had begun on it.
func brokeOff(err error) bool {
	return errors.Is(err, comm.ErrLost) && !errors.Is(err, comm.ErrNotStarted)
}

// transfer copies files, and reports whether that changed anything. One that fails once it has begun may
// have, unless it is atomic and was not cut off.
func (r *runner) transfer(ctx context.Context, atomic bool, copyFiles func(context.Context, comm.Conn) (comm.Transfer, error)) (changed bool, err error) {
	var counts comm.Transfer
	err = r.connected(ctx, r.step.Timeout, func(ctx context.Context, conn comm.Conn) (err error) {
		counts, err = copyFiles(ctx, conn)
		changed = !errors.Is(err, comm.ErrNotStarted) && (!atomic || ctx.Err() != nil || brokeOff(err))
		return err
	})
	if err != nil {
		return changed, err
	}
	r.result.Transfer = &counts
	return counts.Changed(), nil
}

// connected runs operation on the host's connection, within limit if that is not zero. Connecting
// has a limit of its own.
func (r *runner) connected(ctx context.Context, limit time.Duration, operation func(context.Context, comm.Conn) error) error {
	for redials := 0; ; redials++ {
		conn, err := r.host.Conn(ctx)
		if err != nil {
			return err
		}
		err = within(ctx, limit, func(ctx context.Context) error { return operation(ctx, conn) })
		if errors.Is(err, comm.ErrLost) {
			r.host.Drop(conn)
		}
		if !errors.Is(err, comm.ErrNotStarted) || redials == maxRedials || ctx.Err() != nil {
			return err
		}
	}
}

func within(ctx context.Context, limit time.Duration, operation func(context.Context) error) error {
	if limit == 0 {
		return operation(ctx)
	}
	limited, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	err := operation(limited)
	if err != nil && limited.Err() != nil && ctx.Err() == nil {
		return &TimeoutError{Limit: limit}
	}
	return err
}

// poll calls try until that gives no reason to go on, or an error. It holds no slot meanwhile.
func (r *runner) poll(ctx context.Context, limit time.Duration, try func(context.Context) (reason string, err error)) error {
	defer dag.Idle(ctx)()
	var lastReason string
	err := within(ctx, limit, func(ctx context.Context) error {
		for pause := firstPause; ; pause = min(2*pause, longestPause) {
			reason, err := try(ctx)
			if err != nil || reason == "" {
				return err
			}
			if reason != lastReason && ctx.Err() == nil {
				lastReason = reason
				r.observer.Waiting(reason)
			}
			if err := sleep(ctx, pause); err != nil {
				return err
			}
		}
	})
	if timeout, ok := errors.AsType[*TimeoutError](err); ok {
		timeout.Detail = lastReason
	}
	return err
}

func sleep(ctx context.Context, pause time.Duration) error {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	return dag.Receive(ctx, timer.C)
}
