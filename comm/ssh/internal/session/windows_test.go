//go:build linux

package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/commtest"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
	"github.com/starprov/starprov/internal/testenv/wine"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

// windowsHost returns an sshd on which "powershell" starts the real pwsh.
func windowsHost(t *testing.T, shell string) (*sshfleet.Host, func(*testing.T) comm.Conn) {
	host := sshfleet.Start(t, sshfleet.Options{Config: []string{"SetEnv " + strings.Join(winhost.Settings, " ")}})
	administer(t, host, fmt.Sprintf("ln -s %s /usr/bin/powershell; printf '#!/bin/sh\\nshift; eval \"$*\"' >/usr/bin/cmd; chmod +x /usr/bin/cmd; sed -i '/^%s:/s|[^:]*$|%s|' /etc/passwd", winhost.Pwsh(t), sshfleet.User, shell))
	return host, func(t *testing.T) comm.Conn {
		return connectWindows(t, host.Client(t))
	}
}

func connectWindows(t *testing.T, client *ssh.Client) comm.Conn {
	conn := New(client, Options{Platform: comm.Windows}).(windowsConn)
	conn.TidyTime = 2 * time.Minute // a loaded machine is slow to start the PowerShell that cleans up
	t.Cleanup(func() { conn.Close() })
	return conn
}

func TestWindowsConformance(t *testing.T) {
	t.Parallel()
	host, dial := windowsHost(t, winhost.Pwsh(t))
	commtest.Run(t, commtest.Target{Dial: dial, Home: host.Path("."), Dialect: commtest.Windows(), Quick: !need.IsFull()})
}

// Each default shell, behind each version of OpenSSH, reads a command line in a way of its own.
func TestWindowsShellsUnderWine(t *testing.T) {
	t.Parallel()
	machine := wine.Start(t)
	for _, shell := range []wine.Shell{wine.Cmd, wine.PowerShell, wine.PowerShell77} {
		t.Run(string(shell), func(t *testing.T) {
			dial := func(t *testing.T) comm.Conn {
				client, err := machine.SSH(shell)
				if err != nil {
					t.Fatal(err)
				}
				return connectWindows(t, client)
			}
			var stdout, stderr strings.Builder
			status, err := dial(t).Run(t.Context(), comm.Command{
				Lines: []string{"$input", "[Console]::Error.Write($IsWindows)", "[Environment]::Exit(3010)"},
				Stdin: []byte("é\n"), Stdout: &stdout, Stderr: &stderr,
			})
			if status != 3010 || err != nil || stdout.String() != "é\r\n" || stderr.String() != "True" {
				t.Errorf("got %d, %v, %q and %q", status, err, stdout.String(), stderr.String())
			}
			if need.IsFull() {
				commtest.Run(t, commtest.Target{Dial: dial, Home: machine.Home, Dialect: commtest.Windows(), Quick: shell != wine.Cmd})
			}
			if left, _ := filepath.Glob(filepath.Join(machine.Temp, "*starprov*")); len(left) > 0 {
				t.Errorf("left on the host: %q", left)
			}
		})
	}
}

func TestWindowsInterruptEndsTheWholeTree(t *testing.T) {
	t.Parallel()
	_, dial := windowsHost(t, "/bin/sh")
	conn := dial(t)
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	// In a session of its own, the child is beyond any signal from sshd, as all are on Windows.
	script := "setsid -w sh -c 'echo $$ >pid; echo started; exec sleep 600'"
	if _, err := conn.Run(ctx, comm.Command{Script: []byte(script), Stdout: cancelOnWrite(cancel), Stderr: io.Discard}); !errors.Is(err, context.Canceled) {
		t.Fatalf("got %v", err)
	}
	var left strings.Builder
	_, err := conn.Run(t.Context(), comm.Command{Argv: []string{"sh", "-c", "cat /proc/$(cat pid)/cmdline; ls -A /tmp | grep starprov-"}, Stdout: &left})
	if err != nil || left.Len() > 0 {
		t.Errorf("left on the host: %q, %v", left.String(), err)
	}
}
