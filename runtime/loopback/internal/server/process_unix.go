//go:build !windows

package server

import (
	"errors"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"

	"github.com/starprov/starprov/internal/process"
)

// shellCommand returns a process in a session of its own.
func shellCommand(config Config, command string) (*exec.Cmd, error) {
	cmd := exec.Command(config.Shell, "-c", command)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	return cmd, nil
}

func signalGroup(leader *os.Process, name string) error {
	signal := unix.SignalNum("SIG" + name)
	if signal == 0 {
		return errors.ErrUnsupported
	}
	return syscall.Kill(-leader.Pid, signal)
}

// signalName names the signal that ended a process, or is "".
func signalName(state *os.ProcessState) string {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return strings.TrimPrefix(unix.SignalName(status.Signal()), "SIG")
	}
	return ""
}

func (t *terminalRequest) start(cmd *exec.Cmd) ([]*os.File, error) {
	ours, theirs, err := pty.Open()
	if err != nil {
		return nil, err
	}
	defer theirs.Close()
	cmd.Stdin = theirs
	cmd.Stdout = theirs
	cmd.Stderr = theirs
	cmd.Env = append(cmd.Env, "TERM="+t.Term)
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	err = pty.Setsize(ours, &pty.Winsize{Rows: uint16(t.Rows), Cols: uint16(t.Columns)})
	if err == nil && runtime.GOOS == "linux" {
		// Package pty leaves the file blocking, and then Close would not hang up while a read waits.
		err = syscall.SetNonblock(int(ours.Fd()), true)
	}
	if err == nil {
		err = process.Start(cmd)
	}
	if err != nil {
		ours.Close()
		return nil, err
	}
	return []*os.File{ours}, nil
}
