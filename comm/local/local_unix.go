//go:build unix

package local

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/child"
	"github.com/starprov/starprov/comm/internal/posix"
	"github.com/starprov/starprov/comm/internal/powershell"
	"github.com/starprov/starprov/internal/fsutil"
)

// conn drives sh just as a remote host's is driven, so that a step means the same in both places.
type conn struct {
	*posix.Host
	machine machine
}

func newConn(m machine) comm.Conn {
	return conn{posix.New(m, posix.Options{SudoPassword: m.sudoPassword}), m}
}

func (c conn) Run(ctx context.Context, cmd comm.Command) (int, error) {
	dir, err := fsutil.ExpandHome(cmd.Dir)
	if err != nil {
		return 0, fmt.Errorf("cannot tell where ~ is: %w", err)
	}
	cmd.Dir = dir
	if !powershell.IsInterpreter(cmd.Interpreter) || cmd.Sudo != "" || cmd.PTY {
		return c.Host.Run(ctx, cmd)
	}
	if strings.EqualFold(cmd.Interpreter[0], "powershell") {
		cmd.Interpreter = append([]string{"pwsh"}, cmd.Interpreter[1:]...)
	}
	return powershell.Shell{Exec: c.machine.exec, Program: cmd.Interpreter[0]}.Run(ctx, cmd)
}

// RunSequence runs only the first command, since there is no round trip to save.
func (c conn) RunSequence(ctx context.Context, commands []comm.Command, _ func()) (int, error) {
	return c.Run(ctx, commands[0])
}

// RunBatch stops at a command whose folder [conn.Run] must find.
func (c conn) RunBatch(ctx context.Context, commands []comm.Command) ([]int, error) {
	if at := slices.IndexFunc(commands, func(cmd comm.Command) bool { return fsutil.StartsAtHome(cmd.Dir) }); at >= 0 {
		commands = commands[:at]
	}
	return c.Host.RunBatch(ctx, commands)
}

// detach gives cmd a session of its own, which its context ends as a whole.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }
}

// Lost implements [posix.Transport].
func (machine) Lost() error { return nil }

// IsUp implements [posix.Transport].
func (machine) IsUp() bool { return true }

// Start implements [posix.Transport].
func (m machine) Start(ctx context.Context, line string, terminal bool) (posix.Process, error) {
	process, err := child.Start(child.Command(context.WithoutCancel(ctx), m.dir, "sh", "-c", line), terminal)
	if err != nil {
		return process, m.explain(err)
	}
	return process, nil
}

// Attach implements [comm.Attacher].
func (c conn) Attach(ctx context.Context, session comm.Session) (int, error) {
	argv := []string{cmp.Or(os.Getenv("SHELL"), "sh"), "-l"}
	if line := posix.LineOf(session); line != "" {
		argv = []string{argv[0], "-c", line}
	}
	return child.Attach(ctx, c.machine.dir, argv, session)
}
