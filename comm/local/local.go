// Package local is a [comm.Conn] to this machine.
package local

import (
	"context"
	"errors"
	"io"
	"os/exec"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/posix"
)

type conn struct{ posix.Host }

func (conn) Close() error { return nil }

// New returns a connection to this machine, where dir plays the part of the login's home.
func New(dir string) comm.Conn {
	return conn{func(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
		cmd := exec.CommandContext(ctx, "sh", "-c", line)
		cmd.Dir, cmd.Stdin, cmd.Stdout, cmd.Stderr = dir, stdin, stdout, stderr
		err := cmd.Run()
		if exit, ok := errors.AsType[*exec.ExitError](err); ok && ctx.Err() == nil {
			return exit.ExitCode(), nil
		}
		return 0, errors.Join(err, context.Cause(ctx))
	}}
}
