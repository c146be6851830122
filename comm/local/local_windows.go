package local

import (
	"errors"
	"os/exec"
	"strconv"
	"syscall"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/powershell"
)

type conn struct{ powershell.Shell }

func newConn(m machine) comm.Conn { return conn{powershell.Shell{Exec: m.exec}} }

func (conn) Close() error { return nil }

// detach keeps the console's Ctrl-C from cmd, and has its context end its children too.
func detach(cmd *exec.Cmd) {
	cmd.SysProcAttr = &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	cmd.Cancel = func() error {
		if err := exec.Command("taskkill", "/T", "/F", "/PID", strconv.Itoa(cmd.Process.Pid)).Run(); err != nil {
			return errors.Join(err, cmd.Process.Kill())
		}
		return nil
	}
}
