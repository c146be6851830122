//go:build unix

package child

import (
	"os"
	"syscall"

	"github.com/creack/pty"
	"golang.org/x/sys/unix"
)

func apart(terminal bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setsid: true, Setctty: terminal}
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

func hangUp(leader *os.Process) error { return syscall.Kill(-leader.Pid, syscall.SIGHUP) }

func statusOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return 128 + int(status.Signal())
	}
	return state.ExitCode()
}
