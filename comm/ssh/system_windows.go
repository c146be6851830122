package ssh

import (
	"cmp"
	"context"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
)

// shellCommand runs command in cmd.exe. It gets a process group of its own, so that Ctrl-C leaves
// a proxy running while the remote commands are being stopped through it.
func shellCommand(ctx context.Context, command, dir string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, cmp.Or(os.Getenv("ComSpec"), "cmd.exe"))
	cmd.Dir = dir
	cmd.WaitDelay = proxyGrace
	cmd.SysProcAttr = &syscall.SysProcAttr{CmdLine: `cmd.exe /d /s /c "` + command + `"`, CreationFlags: syscall.CREATE_NEW_PROCESS_GROUP}
	return cmd
}

func usualAgent() string { return cmp.Or(os.Getenv("SSH_AUTH_SOCK"), `\\.\pipe\openssh-ssh-agent`) }

func dialAgent(ctx context.Context, socket string) (io.ReadWriteCloser, error) {
	socket = filepath.FromSlash(socket)
	if strings.HasPrefix(socket, `\\.\pipe\`) {
		// Without overlapped I/O, a pending read would block every write, and Close.
		return os.OpenFile(socket, os.O_RDWR|syscall.FILE_FLAG_OVERLAPPED, 0)
	}
	return new(net.Dialer).DialContext(ctx, "unix", socket)
}
