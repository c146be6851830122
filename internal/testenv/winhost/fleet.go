//go:build linux

// Package winhost stands in for Windows hosts in tests: WS-Management servers that run real
// PowerShell 7, enforce Windows' quotas, and play faults, delays and restarts. A host runs PowerShell
// for Linux, which is quick, or with [Options.Wine] the Windows build.
//
// A host is no sandbox, but nothing in it can restart this machine: see windows/bin/guard.
package winhost

import (
	"crypto/tls"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"testing"

	"github.com/starprov/starprov/internal/testenv/freeport"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/wine"
)

// The one account of every host.
const (
	User     = "Administrator"
	Password = "pässw0rd <&> ]]>"
)

// Fleet is what hosts share: warm PowerShells, the acceptor of logins, and a certificate.
type Fleet struct {
	// CAFile holds the certificate of the hosts that speak HTTPS.
	CAFile string

	dir, network string
	certificate  tls.Certificate
	acceptor     *acceptor
	workers      *pool

	mu    sync.Mutex
	hosts []*Host
}

// New returns an empty fleet, which runs at most so many scripts at once in warm PowerShells.
func New(workers int) (*Fleet, error) {
	network, err := freeport.Network()
	if err != nil {
		return nil, err
	}
	dir, err := os.MkdirTemp("", "winhost")
	if err != nil {
		return nil, err
	}
	f := &Fleet{dir: dir, CAFile: filepath.Join(dir, "ca.pem"), network: network + "."}
	f.acceptor, f.workers = &acceptor{dir: dir}, newPool(workers, environment(dir))
	if err := f.makeCertificate(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

// Need skips a test unless a host with these options can run.
func Need(t testing.TB, options Options) {
	t.Helper()
	need.Sandbox(t) // for the guard
	Pwsh(t)
	if options.Wine {
		wine.Need(t)
	}
}

// Add starts a host at an address of its own.
func (f *Fleet) Add(options Options) (*Host, error) {
	if _, err := os.Stat(need.ToolPath(pwsh)); err != nil {
		return nil, fmt.Errorf("STARPROV_TEST_TOOLS must name the folder in which .ci/test has installed PowerShell: %w", err)
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	if len(f.hosts) == maxHosts {
		return nil, fmt.Errorf("a fleet holds at most %d hosts", maxHosts)
	}
	host, err := newHost(f, len(f.hosts)+1, options)
	if err == nil {
		f.hosts = append(f.hosts, host)
	}
	return host, err
}

const maxHosts = 250

// Start adds a host for the length of a test, which fails if it leaves a shell open.
func (f *Fleet) Start(t testing.TB, options Options) *Host {
	t.Helper()
	Need(t, options)
	host, err := f.Add(options)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if open := host.Stats().Shells; open > 0 {
			t.Errorf("%d shells were left open", open)
		}
		host.Close()
	})
	return host
}

// Close ends every host and process, and removes their files.
func (f *Fleet) Close() error {
	for _, host := range f.hosts {
		host.Close()
	}
	f.workers.close()
	f.acceptor.close()
	return os.RemoveAll(f.dir)
}

func source(name string) string {
	_, file, _, _ := runtime.Caller(0)
	return filepath.Join(filepath.Dir(file), "windows", name)
}

const pwsh = "windows/powershell/pwsh"

// Pwsh returns the path of the real PowerShell, or skips the test.
func Pwsh(t testing.TB) string {
	t.Helper()
	return need.Tool(t, pwsh)
}

// Settings keep PowerShell off the network, and spare the CPU that .NET spends to speed up a long life.
var Settings = []string{
	"POWERSHELL_TELEMETRY_OPTOUT=1", "POWERSHELL_UPDATECHECK=Off", "DOTNET_EnableDiagnostics=0", "DOTNET_TieredPGO=0",
	"DOTNET_TC_CallCounting=0", "DOTNET_EnableWriteXorExecute=0", "DOTNET_gcConcurrent=0",
	"DOTNET_ThreadPool_UnfairSemaphoreSpinLimit=0", "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT=1", "LANG=C.UTF-8",
}

// environment is what a PowerShell needs to find the stand-ins, with its own files below dir.
func environment(dir string) []string {
	return append([]string{
		"PATH=" + source("bin") + ":/usr/bin:/bin", "ComSpec=" + source("bin/cmd.exe"), "HOME=" + dir,
		"WINHOST_BIN=" + source("bin"), "WINHOST_PWSH=" + need.ToolPath(pwsh),
	}, Settings...)
}
