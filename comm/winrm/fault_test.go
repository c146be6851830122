//go:build linux

package winrm

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
	"github.com/starprov/starprov/internal/testenv/winhost"
)

// counted appends to a file each time it runs, and echoes its input, which takes several requests.
func counted(file string) comm.Command {
	return comm.Command{Argv: []string{"sh", "-c", "echo >>" + file + "; cat"}, Stdin: []byte(strings.Repeat("input\n", 10_000))}
}

func runsOf(host *winhost.Host, file string) int {
	content, _ := os.ReadFile(filepath.Join(host.Home, file))
	return len(content)
}

func shorten(t *testing.T, setting *time.Duration, to time.Duration) {
	old := *setting
	*setting = to
	t.Cleanup(func() { *setting = old })
}

func TestRefusedRequestsAreRepeatedAndNoOthers(t *testing.T) {
	for name, fault := range map[string]winhost.Fault{
		"shell quota":          {Operation: "Create", Code: faultShellQuota, Times: 2},
		"profile is unloading": {Operation: "Create", Code: 0x800703fa},
		"operation quota":      {Operation: "Command", Code: faultOperationQuota},
		"busy":                 {Operation: "Send", Code: faultBusy, After: 1, Times: 2},
		"forgotten login":      {Operation: "Send", Status: 401, After: 1},
		"nothing yet":          {Operation: "Receive", Code: faultTimedOut, Times: 3},
		"closed after a reply": {Operation: "Delete", HangUp: true},
		"slow":                 {Operation: "Send", Delay: 50 * time.Millisecond, Times: 2},
		"lost Delete":          {Operation: "Delete", Drop: true},
		"lost reply to Delete": {Operation: "Delete", LoseReply: true},
	} {
		t.Run(name, func(t *testing.T) {
			host, conn := connect(t, winhost.Options{})
			host.Inject(fault)
			cmd := counted("runs")
			if got := run(t, conn, cmd); got != (outcome{stdout: string(cmd.Stdin)}) || runsOf(host, "runs") != 1 {
				t.Errorf("%d runs gave %v", runsOf(host, "runs"), got)
			}
		})
	}
}

func TestFaultsAreNamedErrors(t *testing.T) {
	for name, c := range map[string]struct {
		fault            winhost.Fault
		says             string
		lost, notStarted bool
	}{
		"shells are off":        {winhost.Fault{Operation: "Create", Code: faultShellsOff}, "AllowRemoteShellAccess", false, false},
		"shutting down":         {winhost.Fault{Operation: "Create", Code: 0x8007045b}, "restarted", true, true},
		"lost reply to Command": {winhost.Fault{Operation: "Command", LoseReply: true}, "closed the connection", true, true},
		"fault in Receive":      {winhost.Fault{Operation: "Receive", Code: 1359}, "A fault was injected (WinRM fault 1359)", false, false},
		"unknown shell":         {winhost.Fault{Operation: "Receive", After: 1, Code: faultUnknownShell}, "restarted", true, false},
		"lost output":           {winhost.Fault{Operation: "Receive", After: 1, LoseReply: true}, "closed the connection", true, false},
		"bare HTTP 500":         {winhost.Fault{Operation: "Receive", Status: 500}, "HTTP 500", true, true},
		"success in the clear":  {winhost.Fault{Operation: "Receive", Status: 200}, "not encrypted", true, true},
		"tampering":             {winhost.Fault{Operation: "Receive", Tamper: true}, "changed on its way", true, true},
		"lost input":            {winhost.Fault{Operation: "Send", After: 1, Drop: true}, "closed the connection", true, false},
		"blocked":               {winhost.Fault{Operation: "Command", Code: 0x80070005}, "antivirus software", false, false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host, conn := connect(t, winhost.Options{})
			host.Inject(c.fault)
			_, err := tryRun(t.Context(), conn, counted("runs"))
			wantError(t, err, host.Endpoint(), c.says)
			// Which Receive first sees the process ready depends on timing.
			notStarted := errors.Is(err, comm.ErrNotStarted)
			if errors.Is(err, comm.ErrLost) != c.lost || c.notStarted && !notStarted || notStarted && runsOf(host, "runs") > 0 {
				t.Errorf("after %d runs: %v", runsOf(host, "runs"), err)
			}
		})
	}
}

func TestInputThatIsReadLateArrivesWhole(t *testing.T) {
	shorten(t, &workTime, 200*time.Millisecond)
	host, c := connect(t, winhost.Options{})
	c.(*conn).client.config.Timeout = 100 * time.Millisecond // it does not bound this wait
	input := strings.Repeat("0123456789abcde\n", 1<<16)
	// The input needs fewer than 8 requests, so the command reads only after several were turned away.
	host.Inject(winhost.Fault{Operation: "Send", After: 10, Call: func() { _ = os.WriteFile(filepath.Join(host.Home, "go"), nil, 0o644) }})
	got := run(t, c, comm.Command{Argv: []string{"sh", "-c", "until [ -e go ]; do sleep 0.05; done; cat"}, Stdin: []byte(input)})
	if got != (outcome{stdout: input}) {
		t.Errorf("%d of %d bytes came back: %v", len(got.stdout), len(input), got)
	}
}

func TestCommandCutOffByARestartIsNoSuccess(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	// Windows may end the process, with any status, before WinRM goes down.
	for _, line := range []string{"$kind = [Environment]; $kind::Exit(0)", "Restart-Computer -Force; Start-Sleep 600"} {
		if _, err := tryRun(t.Context(), conn, lines(line)); !errors.Is(err, comm.ErrLost) || errors.Is(err, comm.ErrNotStarted) {
			t.Errorf("%s: got %v", line, err)
		}
	}
	await(t, "the host has restarted", func() bool { return host.Stats().Restarts == 1 })
}

func TestSilentDeathIsNoticedAndItsShellClosedLater(t *testing.T) {
	shorten(t, &pollTime, time.Second)
	shorten(t, &lateTime, 4*time.Second)
	shorten(t, &tidyTime, 2*time.Second)
	host := fleet.Start(t, winhost.Options{})
	relay, err := sshfleet.NewRelay("127.0.0.1:0", host.Endpoint(), time.Millisecond)
	if err != nil {
		t.Fatal(err)
	}
	defer relay.Close()
	dialer, _ := NewDialer(Config{Host: "127.0.0.1", Port: relay.Addr().Port, Password: winhost.Password})
	conn, err := dialer.Dial(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	ended, childAlive := running(t.Context(), t, host, conn)
	polls := host.Stats().Requests["Receive"]
	await(t, "a poll has timed out", func() bool { return host.Stats().Requests["Receive"] > polls })
	relay.Stall()
	err = <-ended
	if !errors.Is(err, comm.ErrLost) {
		t.Errorf("got %v", err)
	}
	wantError(t, err, "said nothing for 5s")
	conn.Close()

	relay.Cut()
	tidyTime = time.Minute
	conn, err = dialer.Dial(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	conn.Close()
	await(t, "the child has ended", func() bool { return !childAlive() })
}

func TestInterruptWhileAShellIsBeingOpened(t *testing.T) {
	host, conn := connect(t, winhost.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	host.Inject(winhost.Fault{Operation: "Create", Call: cancel, Delay: 200 * time.Millisecond})
	if _, err := tryRun(ctx, conn, lines("Start-Sleep 600")); !errors.Is(err, context.Canceled) || host.Stats().Requests["Delete"] != 2 {
		t.Errorf("got %v after %v", err, host.Stats().Requests)
	}
}

func TestQuotasAreLivedWithin(t *testing.T) {
	for name, options := range map[string]winhost.Options{
		"two shells":      {MaxShells: 2},
		"Windows 2008 R2": {MaxShells: 5, MaxOperations: 15, MaxEnvelopeKB: 150},
		"tiny envelopes":  {MaxEnvelopeKB: 32},
	} {
		t.Run(name, func(t *testing.T) {
			host, first := connect(t, options)
			conns, content := []comm.Conn{first, dial(t, configFor(host))}, randomBytes(400<<10)
			var all sync.WaitGroup
			for i := range 7 {
				all.Go(func() {
					name := fmt.Sprint("file", i)
					if _, err := conns[i/6].Upload(t.Context(), comm.Upload{Destination: name, Entries: comm.Bytes(content)}); err != nil {
						t.Error(err)
					}
					wantFile(t, filepath.Join(host.Home, name), string(content))
				})
			}
			all.Wait()
		})
	}
}

func TestCommandWaitsForOurOwnShellWithoutPolling(t *testing.T) {
	shorten(t, &crowdedDelay, time.Hour)
	host, conn := connect(t, winhost.Options{MaxShells: 1})
	ctx, cancel := context.WithCancel(t.Context())
	ended, _ := running(ctx, t, host, conn)
	before, second := host.Stats().Requests["Create"], make(chan error, 1)
	go func() {
		_, err := tryRun(t.Context(), conn, lines("1"))
		second <- err
	}()
	await(t, "a shell was refused", func() bool { return host.Stats().Requests["Create"] > before })
	cancel()
	<-ended
	// The first command's tidying takes a shell too, and either may have to wait for the other.
	if err, creates := <-second, host.Stats().Requests["Create"]-before; err != nil || creates > 10 {
		t.Errorf("%d shells were asked for: %v", creates, err)
	}
}

func TestQuotaThatOthersHoldIsNamed(t *testing.T) {
	host := fleet.Start(t, winhost.Options{})
	c := dial(t, configFor(host))
	c.(*conn).client.config.Timeout = 100 * time.Millisecond
	host.Inject(winhost.Fault{Operation: "Create", Code: faultShellQuota, Times: 1000})
	_, err := tryRun(t.Context(), c, lines("1"))
	wantError(t, err, "2150859173", "raise the quota")
}

func TestRandomFaultsNeverRepeatOrInventARun(t *testing.T) {
	count := 24
	if need.IsFull() {
		count = 300
	}
	var all sync.WaitGroup
	for seed := range uint64(4) {
		host, random := fleet.Start(t, winhost.Options{}), rand.New(rand.NewPCG(seed, 0))
		dialer, _ := NewDialer(configFor(host))
		all.Go(func() {
			for i := range count / 4 {
				conn, err := dialer.Dial(t.Context(), nil)
				if err != nil {
					t.Error(err)
					return
				}
				fault := []winhost.Fault{{Drop: true}, {LoseReply: true}, {HangUp: true}, {Tamper: true}, {Status: 401}, {Status: 503}, {Code: faultBusy}}[random.IntN(7)]
				fault.Operation, fault.After = []string{"Command", "Send", "Receive", "Delete"}[random.IntN(4)], random.IntN(3)
				host.Inject(fault)
				file := fmt.Sprint("runs", i)
				got, err := tryRun(t.Context(), conn, counted(file))
				conn.Close()
				runs := runsOf(host, file)
				if err == nil && (runs != 1 || got != outcome{stdout: string(counted(file).Stdin)}) ||
					err != nil && (runs > 1 || !errors.Is(err, comm.ErrLost)) || errors.Is(err, comm.ErrNotStarted) && runs > 0 {
					t.Errorf("seed %d, %+v: %d runs gave %v, %v", seed, fault, runs, got, err)
				}
			}
		})
	}
	all.Wait()
}
