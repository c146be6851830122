package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/freeport"
	"github.com/starprov/starprov/internal/testenv/need"
)

func init() { scriptCommands["machine"] = machineCommand }

const machineLibrary = `def machine(user = "root"):
    return ssh("127.0.0.1", port = %s, user = user, private_key_file = %q, known_hosts = %q, timeout = "15m")
`

// With norandmaps, qemu translates a program's code once, and not at each start. What is masked only slows the boot.
const kernelOptions = "root=/dev/vda rw console=ttyS0 quiet mitigations=off norandmaps net.ifnames=0" +
	" systemd.default_timeout_start_sec=15m systemd.mask=getty.target systemd.mask=e2scrub_reap.service module_blacklist=kvm,libata"

// machineCommand boots the virtual machine of .ci/setup.d/machine.sh, and writes its connection to machine.star.
// Its disk is thrown away, and it can reach nothing. What its console shows goes to the test's log.
func machineCommand(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 0, "machine")
	need.Sandbox(testOf(ts))
	need.Program(testOf(ts), "qemu-system-x86_64")
	folder := need.Tool(testOf(ts), "machine")
	ports, err := freeport.Find(1)
	ts.Check(err)
	hostKey := ts.ReadFile(filepath.Join(folder, "host_key.pub"))
	ts.Check(os.WriteFile(ts.MkAbs("known_hosts"), fmt.Appendf(nil, "[127.0.0.1]:%s %s", ports[0], hostKey), 0o644))
	library := fmt.Appendf(nil, machineLibrary, ports[0], filepath.Join(folder, "key"), ts.MkAbs("known_hosts"))
	ts.Check(os.WriteFile(ts.MkAbs("machine.star"), library, 0o644))

	console, err := os.Create(ts.MkAbs("console.log"))
	ts.Check(err)
	defer console.Close()
	ctx, cancel := context.WithCancel(context.Background())
	qemu := exec.CommandContext(ctx, "qemu-system-x86_64", "-nodefaults", "-display", "none", "-accel", "tcg", "-m", "512",
		"-kernel", "kernel", "-initrd", "initrd", "-append", kernelOptions,
		"-snapshot", "-drive", "file=disk,format=raw,if=virtio", "-device", "virtio-rng-pci", "-serial", "stdio",
		"-nic", "user,model=virtio-net-pci,restrict=on,hostfwd=tcp:127.0.0.1:"+ports[0]+"-10.0.2.15:22")
	qemu.Dir = folder
	qemu.Stdout, qemu.Stderr = console, console
	ts.Defer(func() {
		cancel()
		_ = qemu.Wait() // it was killed
		shown, _ := os.ReadFile(console.Name())
		ts.Logf("the console:\n%s", shown)
	})
	ts.Check(qemu.Start())
}
