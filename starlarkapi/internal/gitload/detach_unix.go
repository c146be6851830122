//go:build unix

package gitload

import (
	"os/exec"
	"syscall"
)

// detach takes the terminal away from git, since ssh would ask there whatever its standard input is,
// and makes cancelling end git's children too.
func detach(git *exec.Cmd) {
	git.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	git.Cancel = func() error { return syscall.Kill(-git.Process.Pid, syscall.SIGKILL) }
}
