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

func (r *runner) attempt(ctx context.Context) error {
	if r.step.Creates != "" {
		skip, err := r.holds(ctx, r.step.Timeout, r.pathProbe(r.step.Creates))
		if err != nil {
			return fmt.Errorf("checking `creates`: %w", err)
		} else if skip {
			r.result.Skipped = r.step.Creates + " exists"
			return nil
		}
	}
	if r.step.Unless != "" {
		skip, err := r.holds(ctx, r.step.Timeout, r.commandProbe([]string{r.step.Unless}))
		if err != nil {
			return fmt.Errorf("checking `unless`: %w", err)
		} else if skip {
			r.result.Skipped = "`unless` succeeded"
			return nil
		}
	}
	return r.step.Action.attempt(ctx, r)
}

// probe gives the command that tests a condition on a platform. It exits with 0 if that holds.
type probe func(comm.Platform) comm.Command

func (r *runner) pathProbe(path string) probe {
	return func(platform comm.Platform) comm.Command {
		setting := r.step.Action.setting()
		command := dialectOf(platform).pathExists(setting.Dir, path)
		command.Sudo = setting.Sudo
		return command
	}
}

func (r *runner) commandProbe(lines []string) probe {
	return func(comm.Platform) comm.Command {
		setting := r.step.Action.setting()
		return comm.Command{Lines: lines, Sudo: setting.Sudo, Dir: setting.Dir, Env: setting.Env}
	}
}

func (r *runner) holds(ctx context.Context, limit time.Duration, test probe) (bool, error) {
	var code int
	err := r.connected(ctx, limit, func(ctx context.Context, conn comm.Conn) (err error) {
		code, err = conn.Run(ctx, test(conn.Platform()))
		return err
	})
	return err == nil && code == 0, err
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
