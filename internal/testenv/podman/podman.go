// Package podman gives tests real containers, in a podman whose settings and storage are in a temporary
// folder. They have no network and no image, and see this machine's /usr and /etc without being able to write there.
package podman

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
)

const (
	engineSettings = `[containers]
default_ulimits = []
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "none"
lock_type = "file"
tmp_dir = "%[1]s/tmp"
[network]
network_config_dir = "%[1]s/networks"
`
	storageSettings = `[storage]
driver = "vfs"
runroot = "%[1]s/run"
graphroot = "%[1]s/graph"
`
)

// Engine is a podman of one test's own.
type Engine struct {
	dir string
	// Env holds the variables that make podman use it.
	Env map[string]string
}

// New returns an engine with no container, or skips the test.
func New(t testing.TB) (*Engine, error) {
	t.Helper()
	need.Sandbox(t)
	need.Program(t, "podman", "runc")
	dir, err := os.MkdirTemp("/tmp", "podman-") // it refuses a long path
	if err != nil {
		return nil, err
	}
	e := &Engine{dir, map[string]string{"CONTAINERS_CONF": dir + "/engine.conf", "CONTAINERS_STORAGE_CONF": dir + "/storage.conf"}}
	return e, errors.Join(
		os.WriteFile(e.Env["CONTAINERS_CONF"], fmt.Appendf(nil, engineSettings, dir), 0o644),
		os.WriteFile(e.Env["CONTAINERS_STORAGE_CONF"], fmt.Appendf(nil, storageSettings, dir), 0o644))
}

// Run runs podman.
func (e *Engine) Run(arguments ...string) error {
	command := exec.Command("podman", arguments...)
	command.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + e.dir}
	for name, value := range e.Env {
		command.Env = append(command.Env, name+"="+value)
	}
	if output, err := command.CombinedOutput(); err != nil {
		return fmt.Errorf("podman %s: %w\n%s", arguments[0], err, output)
	}
	return nil
}

// reaper is a container's first process, which collects the orphans.
const reaper = `trap exit TERM; while :; do sleep 600 & wait; done`

// Start starts a container whose home is a folder of this machine, at the same path.
func (e *Engine) Start(name, home string) error {
	root := filepath.Join(e.dir, "roots", name)
	err := errors.Join(os.MkdirAll(home, 0o755), os.MkdirAll(root+"/tmp", 0o755), os.Chmod(root+"/tmp", os.ModeSticky|0o777))
	for _, folder := range []string{"bin", "sbin", "lib", "lib64"} {
		err = errors.Join(err, os.Symlink("usr/"+folder, filepath.Join(root, folder)))
	}
	if err != nil {
		return err
	}
	return e.Run("run", "--detach", "--name", name, "--hostname", name, "--network=none", "--no-hosts", "--passwd=false", "--env", "HOME="+home,
		"--volume", "/usr:/usr:ro", "--volume", "/etc:/etc:ro", "--volume", home+":"+home, "--rootfs", root, "sh", "-c", reaper)
}

// Close removes the containers and the storage.
func (e *Engine) Close() error {
	if err := e.Run("rm", "--all", "--force", "--time=0"); err != nil {
		return err
	}
	_ = os.RemoveAll(e.dir) // podman's own clean-up runs in the background, and may leave some empty folders
	return nil
}
