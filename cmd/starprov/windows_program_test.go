//go:build linux

package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/patience"
	"github.com/starprov/starprov/internal/testenv/providertest"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
	"github.com/starprov/starprov/internal/testenv/wine"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

// desktop is a Wine machine that has starprov.exe, PowerShell, and nothing else.
type desktop struct {
	*testing.T
	machine *wine.Machine
	// dir is the working folder, below the drive C.
	dir string
}

func TestWindowsProgramUnderWine(t *testing.T) {
	t.Parallel()
	machine := wine.Start(t, "STARPROV_REGISTRY=off", `STARPROV_PLUGIN_DIR=C:\mirror`, "STARPROV_PROVIDER_LOG=provider.log",
		"STARPROV_VAR_password="+winhost.Password)
	provider := filepath.Join(machine.C, "mirror/registry.opentofu.org", providertest.Fake, "1.0.0/windows_amd64/terraform-provider-fake_v1.0.0.exe")
	err := errors.Join(wine.Build(filepath.Join(machine.C, "windows/starprov.exe"), "cmd/starprov"), wine.Build(provider, "internal/testenv/providertest/fake"))
	if err != nil {
		t.Fatal(err)
	}
	for name, run := range map[string]func(desktop){
		"first run":            firstRunOnWindows,
		"a provider and hosts": providerAndHostsFromWindows,
		"failures":             failuresOnWindows,
	} {
		t.Run(name, func(t *testing.T) {
			d := desktop{t, machine, "my " + name}
			// Wine adds a folder's access list to that of a file in it, even to one that is to inherit nothing.
			if err := os.Mkdir(d.path("."), 0o700); err != nil {
				t.Fatal(err)
			}
			run(d)
		})
	}
}

func (d desktop) path(name string) string { return filepath.Join(d.machine.C, d.dir, name) }

func (d desktop) write(name, content string) {
	d.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(d.path(name)), 0o755), os.WriteFile(d.path(name), []byte(content), 0o644)); err != nil {
		d.Fatal(err)
	}
}

// starprov checks that the command succeeds, and says each of parts on one output or the other.
func (d desktop) starprov(args string, parts ...string) {
	d.Helper()
	if err := d.try(args, 0, parts...); err != nil {
		d.Error(err)
	}
}

// try is starprov for any status. It returns the error for a part that is missing.
func (d desktop) try(args string, wantStatus int, parts ...string) error {
	d.Helper()
	ctx, cancel := context.WithTimeout(d.Context(), 5*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	status, err := d.machine.Run(ctx, wine.Process{Line: "starprov.exe " + args, Dir: `C:\` + d.dir, Stdout: &stdout, Stderr: &stderr})
	said := stdout.String() + stderr.String()
	if status != wantStatus || err != nil {
		d.Fatalf("starprov %s: status %d, %v:\n%s", args, status, err, said)
	}
	for _, part := range parts {
		if !strings.Contains(said, part) {
			return fmt.Errorf("starprov %s did not say %q:\n%s", args, part, said)
		}
	}
	return nil
}

// wantPrivate goes by the mode, into which Wine turns an access list. A file that was given none is open to others.
func (d desktop) wantPrivate(want bool, names ...string) {
	d.Helper()
	for _, name := range names {
		info, err := os.Stat(d.path(name))
		if err != nil {
			d.Error(err)
		} else if private := info.Mode()&0o007 == 0; private != want {
			d.Errorf("%s has the mode %v", name, info.Mode())
		}
	}
}

func firstRunOnWindows(d desktop) {
	d.starprov("new")
	d.starprov("apply --yes", "| hello from 127.")
	d.starprov("apply --yes", "No changes.")
	d.starprov("destroy --yes")
	if left, _ := filepath.Glob(d.path(".starprov/loopback/lo-*")); len(left) > 0 {
		d.Errorf("left: %q", left)
	}
}

// linuxHost adds a host, and gives the script its connection as linux in hosts.star.
func (d desktop) linuxHost() *sshfleet.Host {
	host := sshfleet.Start(d, sshfleet.Options{})
	d.write("hosts.star", fmt.Sprintf("linux = ssh(%q, port = %d, user = %q, private_key_file = %q, known_hosts = %q)\n",
		host.Address, host.Port, sshfleet.User, wine.Path(host.Fleet.KeyFile), wine.Path(host.Fleet.KnownHosts)))
	return host
}

const fromWindows = `load("hosts.star", "linux")

thing = provider("example/fake", dir = "cloud").thing("a", name = "a")
instance("linux", linux, provision = [
    file("app", source = "app"),
    file("text", content = "#!/bin/sh"),
    remote_exec("app/bin/run " + thing.name),
    download("app/notes", "private"),
    download("app/notes", "public", mode = "0644"),
])
instance("windows", winrm(%q, password = var("password", secret = True)), provision = [
    file("C:/app", source = "app"),
    remote_exec('"WinRM says $(6 * 7)"'),
])
null_resource("here", provision = [local_exec('"Windows is $IsWindows, é"')])
`

func providerAndHostsFromWindows(d desktop) {
	linux, windows := d.linuxHost(), newWindowsFleet(d).Start(d, winhost.Options{})
	d.write("app/bin/run", "#!/bin/sh\necho \"SSH says $1\"\n")
	d.write("app/notes", "plain")
	d.write("main.star", strings.ReplaceAll(fmt.Sprintf(fromWindows, windows.Address), "\n", "\r\n"))
	d.starprov("apply --yes", "| SSH says a", "| WinRM says 42", "| Windows is True, é")
	for name, want := range map[string]fs.FileMode{"app/bin/run": 0o755, "app/notes": 0o644, "text": 0o644} {
		if info, err := os.Stat(linux.Path(name)); err != nil || info.Mode() != want {
			d.Errorf("%s: got %v and %v, want the mode %v", name, info, err, want)
		}
	}
	if content, err := os.ReadFile(filepath.Join(windows.Dir, "C/app/notes")); string(content) != "plain" {
		d.Errorf("the WinRM host got %q: %v", content, err)
	}
	d.starprov("plan --detailed-exitcode --out saved.plan")
	d.starprov("state export --out exported.json")
	d.wantPrivate(true, ".starprov", ".starprov/main.db", "private", "saved.plan", "exported.json", "provider.log")
	d.wantPrivate(false, "public")
	d.starprov("destroy --yes")
}

const failingFromWindows = `load("hosts.star", "linux")

instance("linux", linux, provision = [remote_exec("mkdir -p two; echo 1 >two/Name; echo 2 >two/name"), download("two", "two")])
instance("off", winrm(%q, password = "x", timeout = var("timeout")), provision = [remote_exec("1")])
`

func failuresOnWindows(d desktop) {
	d.linuxHost()
	off := newWindowsFleet(d).Start(d, winhost.Options{})
	off.Stop()
	d.write("main.star", fmt.Sprintf(failingFromWindows, off.Address))
	err := patience.Escalate(5*time.Second, func(limit time.Duration) error {
		return d.try("apply --yes --var timeout="+limit.String(), 1, "are one name", "connection refused", "winrm quickconfig")
	})
	if err != nil {
		d.Error(err)
	}
}
