//go:build unix

package local

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"time"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/posix"
	"github.com/starprov/starprov/comm/internal/powershell"
	"github.com/starprov/starprov/internal/fsutil"
)

// conn drives sh just as a remote host's is driven, so that a step means the same in both places.
type conn struct {
	*posix.Host
	machine machine
}

func newConn(m machine) comm.Conn { return conn{posix.New(m, posix.Options{}), m} }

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
	cmd := m.command(context.WithoutCancel(ctx), "sh", "-c", line)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: terminal}
	connect := connectPipes
	if terminal {
		connect = connectTerminal
	}
	ours, theirs, err := connect()
	if err != nil {
		return posix.Process{}, err
	}
	defer closeAll(theirs)
	cmd.Stdin = theirs[0]
	cmd.Stdout = theirs[1]
	cmd.Stderr = theirs[2]
	if err := cmd.Start(); err != nil {
		closeAll(ours)
		return posix.Process{}, m.explain(err)
	}
	return posix.Process{Stdin: ours[0], Stdout: ours[1], Stderr: ours[2], Close: func() {
		closeAll(ours)
		exited := make(chan error, 1)
		go func() { exited <- cmd.Wait() }()
		select {
		case <-exited:
		case <-time.After(time.Second):
		}
	}}, nil
}

// streams are one end of a process's stdin, stdout and stderr.
type streams [3]*os.File

func closeAll(files streams) {
	for _, file := range files {
		file.Close()
	}
}

func connectPipes() (ours, theirs streams, err error) {
	var errs [3]error
	theirs[0], ours[0], errs[0] = os.Pipe()
	ours[1], theirs[1], errs[1] = os.Pipe()
	ours[2], theirs[2], errs[2] = os.Pipe()
	err = errors.Join(errs[:]...)
	if err != nil {
		closeAll(ours)
		closeAll(theirs)
	}
	return ours, theirs, err
}

func connectTerminal() (ours, theirs streams, err error) {
	blocking, terminal, err := pty.Open()
	if err != nil {
		return ours, theirs, err
	}
	defer blocking.Close()
	_ = pty.Setsize(blocking, &pty.Winsize{Rows: 50, Cols: 200}) // programs manage without
	// Only a file that does not block can be closed while it is being read.
	fd, err := unix.FcntlInt(blocking.Fd(), unix.F_DUPFD_CLOEXEC, 0)
	if err != nil {
		terminal.Close()
		return ours, theirs, err
	}
	_ = unix.SetNonblock(fd, true) // cannot fail on an open descriptor
	controller := os.NewFile(uintptr(fd), "terminal")
	return streams{controller, controller}, streams{terminal, terminal, terminal}, nil
}
