package sshfleet

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// initScript is a host's process 1. Its end ends every process on the host. The reboot command
// sends it SIGHUP.
const initScript = `trap 'sleep 0.1; exit 64' HUP
mount --all --fstab /etc/fstab.boot || exit 1
[ ! -e /proc/sysrq-trigger ] || mount --bind /dev/null /proc/sysrq-trigger || exit 1
"$@" &
wait $!`

const (
	rebootStatus = 64
	downtime     = 300 * time.Millisecond
)

// run keeps the host up, through its reboots, until ctx ends.
func (h *Host) run(ctx context.Context) error {
	// The namespaces and mounts belong to this thread, which is never unlocked and so ends with them.
	runtime.LockOSThread()
	if err := h.isolateThread(); err != nil {
		return fmt.Errorf("making namespaces: %w", err)
	}
	root, err := h.mountRoot()
	if err != nil {
		return err
	}
	for {
		err := h.boot(ctx, root)
		if exit, ok := errors.AsType[*exec.ExitError](err); !ok || exit.ExitCode() != rebootStatus {
			return err
		}
		time.Sleep(downtime)
	}
}

func (h *Host) isolateThread() error {
	if err := unix.Unshare(unix.CLONE_FS | unix.CLONE_NEWNS | unix.CLONE_NEWUTS); err != nil {
		return err
	}
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return err
	}
	// Root on a host must not reach what namespaces do not divide, nor the network that all share.
	for _, capability := range []uintptr{unix.CAP_SYS_BOOT, unix.CAP_SYS_MODULE, unix.CAP_SYS_TIME, unix.CAP_SYS_RAWIO, unix.CAP_NET_ADMIN} {
		if err := unix.Prctl(unix.PR_CAPBSET_DROP, capability, 0, 0, 0); err != nil {
			return err
		}
	}
	unix.Umask(0o022)
	return unix.Sethostname([]byte(h.Name))
}

func (h *Host) boot(ctx context.Context, root string) error {
	bootID, err := os.ReadFile("/proc/sys/kernel/random/uuid")
	if err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(h.Dir, "boot_id"), bootID, 0o444); err != nil {
		return err
	}
	log, err := os.OpenFile(filepath.Join(h.Dir, "sshd.log"), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", initScript, "init"}, h.serverCommand()...)...)
	cmd.Dir = "/"
	cmd.Env = []string{"PATH=" + systemPath}
	cmd.Stderr = log
	cmd.SysProcAttr = &syscall.SysProcAttr{
		Chroot: root, Setsid: true, Pdeathsig: syscall.SIGKILL,
		Cloneflags: unix.CLONE_NEWPID | unix.CLONE_NEWNS | unix.CLONE_NEWIPC,
	}
	if err := cmd.Start(); err != nil {
		return err
	}
	h.initPID.Store(int64(cmd.Process.Pid))
	return cmd.Wait()
}
