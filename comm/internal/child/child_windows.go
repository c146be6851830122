package child

import (
	"errors"
	"os"
	"syscall"

	"golang.org/x/sys/windows"

	"github.com/starprov/starprov/comm"
)

func apart(bool) *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: windows.CREATE_NEW_PROCESS_GROUP | windows.CREATE_NO_WINDOW}
}

func connectTerminal() (ours, theirs streams, err error) {
	return ours, theirs, comm.WithHint(errors.New("starprov on Windows cannot give a local program a terminal"), "leave out pty = True, or give `starprov ssh` --no-tty")
}

func hangUp(leader *os.Process) error { return leader.Kill() }

func statusOf(state *os.ProcessState) int { return state.ExitCode() }
