package steps

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/dag"
)

// maxRedials bounds how often an operation that never began is tried on a new connection.
const maxRedials = 3

type runner struct {
	step     *Step
	host     Host
	observer Observer
	result   Result
}

// Run carries out step on host.
func Run(ctx context.Context, step *Step, host Host, observer Observer) (Result, error) {
	r := &runner{step: step, host: host, observer: observer}
	for attempt := 1; ; attempt++ {
		r.result = Result{}
		err := r.attempt(ctx)
		if ctx.Err() != nil && err != nil {
			return r.result, context.Cause(ctx)
		}
		if err == nil || attempt > step.Retries {
			if err != nil && attempt > 1 {
				err = fmt.Errorf("%w (after %d attempts)", err, attempt)
			}
			return r.result, err
		}
		observer.Waiting(fmt.Sprintf("%v; retry %d of %d in %s", err, attempt, step.Retries, step.RetryDelay))
		if err := sleep(ctx, step.RetryDelay); err != nil {
			return r.result, err
		}
	}
}

func (r *runner) attempt(ctx context.Context) (err error) {
	if r.result.Skipped, err = r.reasonToSkip(ctx); err != nil || r.result.Skipped != "" {
		return err
	}
	return r.step.Action.attempt(ctx, r)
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

func sleep(ctx context.Context, pause time.Duration) error {
	timer := time.NewTimer(pause)
	defer timer.Stop()
	return dag.Receive(ctx, timer.C)
}
