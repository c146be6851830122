// Package local is a [comm.Conn] to this machine.
//
// Commands inherit this process's environment, less starprov's own secrets. They run apart from
// its terminal, so Ctrl-C does not reach them: they end when their context does.
package local

import (
	"cmp"
	"context"
	"errors"
	"io"
	"os"
	"os/exec"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/child"
)

// New returns a connection to this machine, where relative paths start at dir. In a command's Dir,
// ~ is the user's own home. It holds nothing between calls.
func New(dir string) comm.Conn { return newConn(machine{dir: dir}) }

// Config says how to work on this machine.
type Config struct {
	// Dir is as for [New].
	Dir          string
	SudoPassword string
}

// NewDialer returns a way to this machine that never fails.
func NewDialer(config Config) comm.Dialer { return machine{config.Dir, config.SudoPassword} }

// machine starts processes in dir.
type machine struct{ dir, sudoPassword string }

func (m machine) Dial(context.Context, func(string)) (comm.Conn, error) { return newConn(m), nil }

// exec runs one program to its end, or ends it and its children with ctx.
func (m machine) exec(ctx context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	cmd := child.Command(ctx, m.dir, argv...)
	cmd.Stdout = stdout
	cmd.Stderr = stderr
	cmd.WaitDelay = time.Second // for a background child that keeps the outputs open
	detach(cmd)
	input, err := cmd.StdinPipe()
	if err == nil {
		err = cmd.Start()
	}
	if err != nil {
		return 0, cmp.Or(context.Cause(ctx), m.explain(err))
	}
	go func() {
		defer input.Close()
		_, _ = io.Copy(input, stdin) // the program may stop reading at any time
	}()
	err = cmd.Wait()
	if _, exited := errors.AsType[*exec.ExitError](err); exited || errors.Is(err, exec.ErrWaitDelay) {
		err = nil
	}
	return cmd.ProcessState.ExitCode(), cmp.Or(context.Cause(ctx), err)
}

// explain says why a program could not be started.
func (m machine) explain(err error) error {
	if _, missing := os.Stat(m.dir); missing != nil && m.dir != "" {
		return missing
	}
	if notFound, ok := errors.AsType[*exec.Error](err); ok {
		return comm.WithHint(errors.New("cannot find "+notFound.Name+" on this machine"), "install it, or add its folder to PATH")
	}
	return err
}
