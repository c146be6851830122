package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/text"
)

// statusHidden is how a test of a path says that a folder on the way is closed to the user.
const statusHidden = 13

// newTail returns a writer for a command's output, of which only the end matters.
func newTail() *text.Tail { return &text.Tail{Size: 8 << 10} }

// probe gives the command that tests a condition. It exits with 0 if that holds.
type probe func(dialect) comm.Command

func (r *runner) pathProbe(path string) probe {
	return func(d dialect) comm.Command {
		setting := r.action.guardSetting()
		command := d.pathExists(setting.Dir, path)
		command.Sudo = setting.Sudo
		return command
	}
}

func (r *runner) commandProbe(lines []string) probe {
	return func(d dialect) comm.Command {
		setting := r.action.guardSetting()
		return comm.Command{Lines: d.condition(lines), Sudo: setting.Sudo, Dir: setting.Dir, Env: setting.Env}
	}
}

// test returns a probe's status, and copies both of its outputs to output.
func (r *runner) test(ctx context.Context, limit time.Duration, p probe, output io.Writer) (status int, err error) {
	err = r.connected(ctx, limit, func(ctx context.Context, conn comm.Conn) (err error) {
		stdout := newTail()
		d := dialectOf(conn.Platform())
		command := p(d)
		command.Stdout, command.Stderr = io.MultiWriter(stdout, output), output
		status, err = conn.Run(ctx, command)
		if status == 0 && d.saysNo(stdout.WholeLines()) {
			status = 1
		}
		return err
	})
	return status, err
}

func hidden(path string) string {
	return "a folder on the way to " + path + " is closed to this user"
}

// reasonToSkip checks the step's guards, and returns "" if the step is to run.
func (r *runner) reasonToSkip(ctx context.Context) (string, error) {
	if path := r.step.Creates; path != "" {
		status, err := r.test(ctx, r.step.Timeout, r.pathProbe(path), io.Discard)
		if err == nil && status == statusHidden { // taken for missing, it would repeat what must happen once
			err = comm.WithHint(errors.New(hidden(path)), "give the step sudo = True, which `creates` is checked with too")
		}
		if err != nil {
			return "", fmt.Errorf("checking `creates`: %w", err)
		}
		if status == 0 {
			return path + " exists", nil
		}
	}
	if r.step.Unless != "" {
		status, err := r.test(ctx, r.step.Timeout, r.commandProbe([]string{r.step.Unless}), io.Discard)
		if err != nil {
			return "", fmt.Errorf("checking `unless`: %w", err)
		}
		if status == 0 {
			return "`unless` succeeded", nil
		}
	}
	return "", nil
}
