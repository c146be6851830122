package steps

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/starprov/starprov/comm"
)

// reply is how a scripted host answers one command.
type reply struct {
	stdout string
	code   int
	err    error
	takes  time.Duration
}

// scripted is a host, its connection and an observer in one. Its last reply repeats.
type scripted struct {
	comm.Conn
	platform       comm.Platform
	replies        []reply
	runs, drops    int
	reasonsToWait  []string
	lastCommandRun comm.Command
}

func (s *scripted) Platform() comm.Platform                 { return s.platform }
func (s *scripted) Drop(comm.Conn)                          { s.drops++ }
func (s *scripted) Waiting(reason string)                   { s.reasonsToWait = append(s.reasonsToWait, reason) }
func (s *scripted) Progress(_, _ int64)                     {}
func (*scripted) Print(string)                              {}
func (*scripted) Do(context.Context, *Step) (Result, error) { return Result{}, errors.ErrUnsupported }

func (s *scripted) Output() (io.Writer, io.Writer, func()) { return io.Discard, io.Discard, func() {} }

func (s *scripted) Run(ctx context.Context, command comm.Command) (int, error) {
	next := s.replies[min(s.runs, len(s.replies)-1)]
	s.runs, s.lastCommandRun = s.runs+1, command
	select {
	case <-time.After(next.takes):
	case <-ctx.Done():
		return 0, ctx.Err()
	}
	if command.Stdout != nil {
		_, _ = io.WriteString(command.Stdout, next.stdout)
	}
	return next.code, next.err
}

type scriptedHost struct{ *scripted }

func (h scriptedHost) Conn(context.Context) (comm.Conn, error) { return h.scripted, nil }

func run(t *testing.T, step Step, replies ...reply) (*scripted, error) {
	host := &scripted{replies: replies}
	_, err := Run(t.Context(), &step, scriptedHost{host}, host)
	return host, err
}

var (
	broken     = reply{err: comm.ErrLost}
	neverBegan = reply{err: fmt.Errorf("%w: %w", comm.ErrLost, comm.ErrNotStarted)}
)

func TestCommandWhoseConnectionBrokeIsNotRunAgain(t *testing.T) {
	host, err := run(t, Step{Action: &execAction{}}, broken, reply{})
	if !errors.Is(err, comm.ErrLost) || host.runs != 1 || host.drops != 1 {
		t.Fatalf("%v after %d runs and %d drops", err, host.runs, host.drops)
	}
}

func TestCommandThatNeverBeganGetsANewConnection(t *testing.T) {
	if host, err := run(t, Step{Action: &execAction{}}, neverBegan, reply{}); err != nil || host.runs != 2 || host.drops != 1 {
		t.Fatalf("%v after %d runs and %d drops", err, host.runs, host.drops)
	}
	if host, err := run(t, Step{Action: &execAction{}}, neverBegan); err == nil || host.runs != 1+maxRedials {
		t.Fatalf("%v after %d runs", err, host.runs)
	}
}

func TestRetryChecksItsGuardAgainAndSaysWhy(t *testing.T) {
	host, err := run(t, Step{Action: &execAction{}, Creates: "done", Retries: 1}, reply{code: 1}, broken, reply{})
	if want := []string{"connection lost; retry 1 of 1 in 0s"}; err != nil || host.runs != 3 || !slices.Equal(host.reasonsToWait, want) {
		t.Fatalf("%v after %d runs, saying %q", err, host.runs, host.reasonsToWait)
	}
}

func TestRebootEndsOnlyWithAnotherBootID(t *testing.T) {
	before, after := reply{stdout: "boot-1\n0\n"}, reply{stdout: "boot-2\n0\n"}
	if host, err := run(t, Step{Action: &rebootAction{}}, before, broken, before, broken, after); err != nil || host.runs != 5 {
		t.Fatalf("%v after %d runs", err, host.runs)
	}
	_, err := run(t, Step{Action: &rebootAction{}, Timeout: 300 * time.Millisecond}, before)
	if _, timedOut := errors.AsType[*TimeoutError](err); !timedOut {
		t.Fatalf("a host that stayed up gave %v", err)
	}
	host, err := run(t, Step{Action: &rebootAction{}}, reply{stdout: "boot-1\n1000\n"}, reply{code: 1})
	if err == nil || !strings.Contains(err.Error(), "the restart command failed") || host.lastCommandRun.Sudo != "root" {
		t.Fatalf("a refused restart, as %q, gave %v", host.lastCommandRun.Sudo, err)
	}
}

func TestRebootSaysWhatToDoAboutAHostThatItCannotUse(t *testing.T) {
	refused := reply{err: comm.WithHint(errors.New("the host key has changed"), "run forget-key")}
	host, err := run(t, Step{Action: &rebootAction{}}, reply{stdout: "boot-1\n0\n"}, broken, refused, reply{stdout: "boot-2\n0\n"})
	if want := "the host is not back yet: the host key has changed (run forget-key)"; err != nil || !slices.Contains(host.reasonsToWait, want) {
		t.Fatalf("%v, saying %q", err, host.reasonsToWait)
	}
}

func TestRebootWaitsForASlowHostUntilItsOwnLimit(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		replies := []reply{{stdout: "boot-1\n0\n", takes: 3 * time.Minute}, broken, {stdout: "boot-2\n0\n", takes: 3 * time.Minute}}
		if _, err := run(t, Step{Action: &rebootAction{}}, replies...); err != nil {
			t.Error(err)
		}
		if _, err := run(t, Step{Action: &rebootAction{}, Timeout: 2 * time.Minute}, replies...); err == nil || !strings.Contains(err.Error(), "timed out after 2m") {
			t.Errorf("got %v", err)
		}
	})
}
