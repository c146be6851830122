package sshfleet

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"golang.org/x/sys/unix"
)

const systemPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// bootMounts are made by the host's process 1, as only that can mount the host's own /proc.
const bootMounts = `proc /proc proc defaults
/proc/sys /proc/sys none bind,ro
/run/fleet/boot_id /proc/sys/kernel/random/boot_id none bind,ro
`

const rebootScript = "#!/bin/sh\nkill -HUP 1\n"

// mountRoot builds the host's root in the calling thread's mount namespace, and returns its path.
// The empty /run hides the sockets of this machine's init, and there is no /sys and no disk in /dev.
func (h *Host) mountRoot() (string, error) {
	var err error
	mount := func(source, target, kind string, flags uintptr, data string) {
		if err == nil {
			err = os.MkdirAll(target, 0o755)
		}
		if err == nil {
			err = unix.Mount(source, target, kind, flags, data)
			if err != nil {
				err = fmt.Errorf("mounting %s: %w", target, err)
			}
		}
	}
	layers := filepath.Join(h.Dir, "rootfs")
	root := layers + "/root"
	mount("tmpfs", layers, "tmpfs", 0, "mode=755")
	// The overlay's options are relative, since a test's folder may have a comma in its name.
	err = errors.Join(err, os.Mkdir(layers+"/upper", 0o755), os.Mkdir(layers+"/work", 0o755), unix.Chdir(layers))
	mount("overlay", root, "overlay", 0, "lowerdir=/,upperdir=upper,workdir=work")
	mount("tmpfs", root+"/run", "tmpfs", 0, "mode=755")
	mount(h.Dir, root+"/run/fleet", "", unix.MS_BIND, "")
	mount("tmpfs", root+"/dev", "tmpfs", 0, "mode=755")
	mount("devpts", root+"/dev/pts", "devpts", 0, "newinstance,ptmxmode=666,mode=620,gid=5")
	mount("tmpfs", root+"/dev/shm", "tmpfs", 0, "mode=1777")
	for _, folder := range ownFolders {
		mount(filepath.Join(h.Dir, folder), root+"/"+folder, "", unix.MS_BIND, "")
	}
	if h.options.NoexecTmp {
		mount("", root+"/tmp", "", unix.MS_BIND|unix.MS_REMOUNT|unix.MS_NOEXEC, "")
	}
	if err == nil {
		err = errors.Join(makeDevices(root+"/dev"), h.populate(root))
	}
	if err == nil {
		err = unix.Mount(filepath.Join(h.Fleet.Dir, "hosts"), root+"/etc/hosts", "", unix.MS_BIND, "")
	}
	return root, err
}

func makeDevices(dev string) (err error) {
	for name, number := range map[string]uint64{
		"null": unix.Mkdev(1, 3), "zero": unix.Mkdev(1, 5), "full": unix.Mkdev(1, 7),
		"random": unix.Mkdev(1, 8), "urandom": unix.Mkdev(1, 9), "tty": unix.Mkdev(5, 0),
	} {
		path := filepath.Join(dev, name)
		err = errors.Join(err, unix.Mknod(path, unix.S_IFCHR, int(number)), os.Chmod(path, 0o666))
	}
	for name, target := range map[string]string{
		"ptmx": "pts/ptmx", "fd": "/proc/self/fd", "stdin": "fd/0", "stdout": "fd/1", "stderr": "fd/2",
	} {
		err = errors.Join(err, os.Symlink(target, filepath.Join(dev, name)))
	}
	return err
}

// populate writes the host's accounts and commands. An os.Root keeps links from leading out of it.
func (h *Host) populate(path string) error {
	root, err := os.OpenRoot(path)
	if err != nil {
		return err
	}
	defer root.Close()
	write := func(name, content string, mode fs.FileMode) {
		err = errors.Join(err, root.RemoveAll(name), root.WriteFile(name, []byte(content), mode))
	}
	ours := regexp.MustCompile("(?m)^(" + User + "|" + OtherUser + "):.*\n")
	extend := func(name, content string) {
		old, readErr := root.ReadFile(name)
		err = errors.Join(err, readErr)
		write(name, ours.ReplaceAllString(string(old), "")+content, 0o644)
	}
	shell, noPassword := cmp.Or(h.options.Shell, "/bin/sh"), "NOPASSWD: "
	if _, err := os.Stat(shell); err != nil {
		return err
	}
	if h.options.SudoPassword {
		noPassword = ""
	}
	const account = "%s:x:%d:%[2]d::/home/%[1]s:%[3]s\n"
	extend("etc/passwd", fmt.Sprintf(account, User, UserID, shell)+fmt.Sprintf(account, OtherUser, OtherID, "/bin/sh"))
	extend("etc/group", fmt.Sprintf("%s:x:%d:\n%s:x:%d:\n", User, UserID, OtherUser, OtherID))
	extend("etc/shells", shell+"\n")
	write("etc/shadow", fmt.Sprintf("root:*:19000::::::\n%s:%s:19000::::::\n%s:*:19000::::::\n", User, h.passwordHash, OtherUser), 0o600)
	write("etc/sudoers", fmt.Sprintf("Defaults !fqdn, env_reset, use_pty, secure_path=%q\nroot ALL=(ALL:ALL) ALL\n%s ALL=(ALL:ALL) %sALL\n",
		systemPath, User, noPassword), 0o440)
	write("etc/hosts", "", 0o644)
	write("etc/resolv.conf", "nameserver 127.0.0.1\n", 0o644)
	write("etc/fstab.boot", bootMounts, 0o644)
	write("usr/sbin/reboot", rebootScript, 0o755)
	write("usr/sbin/shutdown", rebootScript, 0o755)
	if h.options.NoSFTP {
		err = errors.Join(err, root.RemoveAll("usr/lib/openssh/sftp-server"))
	}
	// Each build of sshd needs its own empty folder.
	return errors.Join(err, root.Mkdir("run/sshd", 0o755), root.MkdirAll("var/empty", 0o755))
}
