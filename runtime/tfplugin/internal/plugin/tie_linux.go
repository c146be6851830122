package plugin

import "syscall"

func dieWithParent(attributes *syscall.SysProcAttr) bool {
	attributes.Pdeathsig = syscall.SIGKILL
	return true
}
