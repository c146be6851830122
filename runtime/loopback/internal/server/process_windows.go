package server

import (
	"errors"
	"os"
	"os/exec"
	"syscall"
)

func ownSession() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
}

func signalGroup(process *os.Process, _ string) error { return process.Kill() }

func signalName(*os.ProcessState) string { return "" }

func (t *terminalRequest) start(*exec.Cmd) ([]*os.File, error) { return nil, errors.ErrUnsupported }
