package stateserver

import (
	"os"
	"syscall"
)

// attributes makes a server end with the test, and keeps one that refuses to be root from being so.
func attributes(unprivileged bool) *syscall.SysProcAttr {
	const nobody = 65534
	attributes := &syscall.SysProcAttr{Pdeathsig: syscall.SIGQUIT}
	if unprivileged && os.Geteuid() == 0 {
		attributes.Credential = &syscall.Credential{Uid: nobody, Gid: nobody}
	}
	return attributes
}
