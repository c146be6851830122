//go:build !windows

package ssh

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"syscall"
)

// shellCommand runs command in the user's shell, as ssh does. It gets a session of its own, so that
// Ctrl-C leaves a proxy running while the remote commands are being stopped through it.
func shellCommand(ctx context.Context, command, dir string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("SHELL"), "/bin/sh"), "-c", command)
	cmd.Dir = dir
	cmd.WaitDelay = proxyGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.Cancel = func() error { return syscall.Kill(-cmd.Process.Pid, syscall.SIGHUP) }
	return cmd
}

func usualAgent() string { return os.Getenv("SSH_AUTH_SOCK") }

func dialAgent(ctx context.Context, socket string) (io.ReadWriteCloser, error) {
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}
