package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/freeport"
)

func init() { scriptCommands["machine"] = machineCommand }

// TestFullScript runs the scripts that cost too much for every run.
func TestFullScript(t *testing.T) {
	if os.Getenv("STARPROV_TEST_FULL") == "" {
		t.Skip("set STARPROV_TEST_FULL=1")
	}
	t.Parallel()
	testscript.Run(t, scriptParams(filepath.Join("testdata", "full")))
}

// bootOptions keep systemd from giving up on its services when the emulator is slow.
const bootOptions = "root=/dev/vda rw console=ttyS0 quiet mitigations=off systemd.getty_auto=0 " +
	"systemd.default_timeout_start_sec=15min systemd.service_watchdogs=0"

// machineCommand boots the virtual machine of .ci/setup.d/std.sh, and writes its connection to machine.star.
// Its disk is thrown away, and it can reach nothing.
func machineCommand(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 0, "machine")
	ports, err := freeport.Find(1)
	ts.Check(err)
	ctx, cancel := context.WithCancel(context.Background())
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", "-nodefaults", "-display", "none", "-accel", "tcg", "-m", "512", "-snapshot",
		"-kernel", "kernel", "-initrd", "initrd", "-append", bootOptions,
		"-drive", "file=disk,format=raw,if=virtio", "-serial", "file:"+ts.MkAbs("console.log"),
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:"+ports[0]+"-10.0.2.15:22")
	qemu.Dir = filepath.Join(ts.Getenv("STARPROV_TEST_TOOLS"), "machine")
	ts.Defer(cancel)
	ts.Check(qemu.Start())
	ts.Defer(func() {
		cancel()
		_ = qemu.Wait() // it was killed
	})
	const library = "machine = ssh(\"127.0.0.1\", port = %s, user = \"deploy\", private_key_file = %q, host_key_policy = \"off\", timeout = \"15m\")\n"
	ts.Check(os.WriteFile(ts.MkAbs("machine.star"), fmt.Appendf(nil, library, ports[0], filepath.Join(qemu.Dir, "key")), 0o644))
}
