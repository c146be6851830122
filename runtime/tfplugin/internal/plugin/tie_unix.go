//go:build unix

package plugin

import (
	"os/exec"
	"strconv"
	"syscall"
)

// startTied starts cmd in a session of its own, all of which is killed when this process ends,
// however it does, or when release is called.
func startTied(cmd *exec.Cmd) (release func(), err error) {
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	tiedByKernel := dieWithParent(cmd.SysProcAttr)
	if err := cmd.Start(); err != nil {
		return nil, err
	}
	killGroup := func() { _ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) }

	// The watchdog's input ends when this process does. It also covers the provider's own children.
	watchdog := exec.Command("/bin/sh", "-c", `read -r _; kill -s KILL -- "-$1"`, "starprov-watchdog", strconv.Itoa(cmd.Process.Pid))
	watchdog.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	watchdog.Dir = "/"
	watchdog.Env = []string{}
	lifeline, err := watchdog.StdinPipe()
	if err == nil {
		err = watchdog.Start()
	}
	switch {
	case err == nil:
		return func() {
			_ = lifeline.Close()
			_ = watchdog.Wait() // it fails when nothing was left to kill
		}, nil
	case tiedByKernel: // an image with no shell
		return killGroup, nil
	}
	killGroup()
	_ = cmd.Wait()
	return nil, err
}
