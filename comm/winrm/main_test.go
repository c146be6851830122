//go:build linux

package winrm

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

var fleet *winhost.Fleet

func TestMain(m *testing.M) {
	var err error
	fleet, err = winhost.New(2)
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	tidyTime = time.Minute // tests want no shell left open, however loaded the machine is
	status := m.Run()
	err = fleet.Close()
	if err == nil && status == 0 {
		err = leak.Find()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		status = 1
	}
	os.Exit(status)
}

func configFor(host *winhost.Host) Config {
	return Config{Host: host.Address, Port: host.Port, Password: winhost.Password, Timeout: time.Minute}
}

func tryDial(ctx context.Context, config Config) (comm.Conn, error) {
	dialer, err := NewDialer(config)
	if err != nil {
		return nil, err
	}
	return dialer.Dial(ctx, nil)
}

func dial(t testing.TB, config Config) comm.Conn {
	t.Helper()
	c, err := tryDial(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	c.(*conn).TidyTime = 2 * time.Minute // a loaded machine is slow to start the PowerShell that cleans up
	t.Cleanup(func() { c.Close() })
	return c
}

// connect returns a new host and a connection to it.
func connect(t testing.TB, options winhost.Options) (*winhost.Host, comm.Conn) {
	t.Helper()
	host := fleet.Start(t, options)
	return host, dial(t, configFor(host))
}

type outcome struct {
	status         int
	stdout, stderr string
}

func tryRun(ctx context.Context, conn comm.Conn, cmd comm.Command) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, 3*time.Minute)
	defer cancel()
	var stdout, stderr strings.Builder
	cmd.Stdout, cmd.Stderr = &stdout, &stderr
	status, err := conn.Run(ctx, cmd)
	return outcome{status, stdout.String(), stderr.String()}, err
}

func run(t testing.TB, conn comm.Conn, cmd comm.Command) outcome {
	t.Helper()
	got, err := tryRun(t.Context(), conn, cmd)
	if err != nil {
		t.Fatalf("%v, after %+v", err, got)
	}
	return got
}

func lines(lines ...string) comm.Command { return comm.Command{Lines: lines} }

// wantError checks that err, with its hint, says each of parts.
func wantError(t testing.TB, err error, parts ...string) {
	t.Helper()
	if err == nil {
		t.Fatalf("no error, want one that says %q", parts)
	}
	for _, part := range parts {
		if text := err.Error() + "\nhint: " + comm.Hint(err); !strings.Contains(text, part) {
			t.Errorf("the error lacks %q: %s", part, text)
		}
	}
}

func await(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(2 * time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (o outcome) String() string {
	return fmt.Sprintf("status %d, stdout %.300q, stderr %.300q", o.status, o.stdout, o.stderr)
}
