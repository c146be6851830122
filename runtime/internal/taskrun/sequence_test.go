package taskrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// eager is a shell that goes on by itself with up to three commands, and notes what it is sent.
// It loses its connection when it would go on with "?", and is too late for "!".
type eager struct {
	shell
	sent *[]string
}

func (e eager) Dial(context.Context, func(string)) (comm.Conn, error) { return e, nil }

func (e eager) RunSequence(ctx context.Context, commands []comm.Command, next func()) (int, error) {
	var all []string
	for _, command := range commands {
		all = append(all, command.Lines[0][2:])
	}
	*e.sent = append(*e.sent, strings.Join(all, ""))
	for i := 0; ; i++ {
		status, err := e.Run(ctx, commands[i])
		if status != 0 || i == min(len(commands), 3)-1 {
			return status, err
		}
		next()
		switch all[i+1] {
		case "?":
			return 0, fmt.Errorf("%w; %w", comm.ErrLost, comm.ErrNotStarted)
		case "!":
			return 0, comm.ErrNotStarted
		}
	}
}

func newEagerRunner(t *testing.T, sent *[]string) *InProcess {
	runner := newRunner(t)
	runner.Pool = connect.NewPool(t.TempDir(), record.NewTable(), map[string]provider.Communicator{
		"shell": func(value.Value) (comm.Dialer, error) { return eager{sent: sent}, nil },
	})
	t.Cleanup(runner.Pool.Close)
	return runner
}

func plainCommands(texts ...string) (arguments []string) {
	for _, text := range texts {
		arguments = append(arguments, `{"commands": "`+text+`"}`)
	}
	return arguments
}

func TestASequenceIsReportedAsSingleStepsAre(t *testing.T) {
	for _, last := range []string{"0 e", "4 e"} {
		task := newTask(t, plainCommands("0 a", "0 b", "0 c", "0 d", last, "0 f")...)
		var sent []string
		var got, want log
		gotResult, gotErr := newEagerRunner(t, &sent).Run(t.Context(), task, &got)
		wantResult, wantErr := newRunner(t).Run(t.Context(), task, &want)
		if !slices.Equal(sent, []string{"abcdef", "def"}) || !slices.Equal(got, want) || (gotErr == nil) != (wantErr == nil) {
			t.Errorf("sent %q, and got %v after\n%s", sent, gotErr, strings.Join(got, "\n"))
		}
		if outcomes(gotResult) != outcomes(wantResult) || !gotResult.Values[program.Stdout].Equal(wantResult.Values[program.Stdout]) {
			t.Errorf("got %+v, want %+v", gotResult, wantResult)
		}
	}
}

func TestWhatNeedsADecisionIsNotSentAhead(t *testing.T) {
	for _, option := range []string{`"retries": 1`, `"timeout": 9`, `"unless": "1 no"`, `"on_failure": "continue"`, `"ok_codes": [0, 1]`, "secret", "machine"} {
		arguments := plainCommands("0 a", "0 b", "0 c", "0 d")
		if strings.Contains(option, ":") {
			arguments[2] = `{"commands": "0 c", ` + option + `}`
		}
		task := newTask(t, arguments...)
		switch third := task.Steps[2]; option {
		case "secret":
			third.Arguments = third.Arguments.Secret()
			task.Steps = task.Steps[:3]
		case "machine":
			third.Endpoint = &connect.Endpoint{Kind: "shell", Arguments: value.String("other")}
		}
		var sent []string
		if _, err := newEagerRunner(t, &sent).Run(t.Context(), task, &log{}); err != nil || !slices.Equal(sent, []string{"ab"}) {
			t.Errorf("with %s: sent %q, %v", option, sent, err)
		}
	}
}

func TestSendingAgainRepeatsNoStep(t *testing.T) {
	for _, unstarted := range []string{"?", "!"} {
		var sent []string
		result, err := newEagerRunner(t, &sent).Run(t.Context(), newTask(t, plainCommands("0 a", "0 "+unstarted, "0 c")...), &log{})
		if err != nil || !slices.Equal(sent, []string{"a" + unstarted + "c", unstarted + "c"}) || outcomes(result) != "changed changed changed" {
			t.Errorf("sent %q, and got %v after %s", sent, err, outcomes(result))
		}
	}
}

// newHaltingRunner returns an eager runner that loses its lock once it has sent something.
func newHaltingRunner(t *testing.T, sent *[]string) *InProcess {
	runner := newEagerRunner(t, sent)
	runner.Halted = func() error {
		if len(*sent) > 0 {
			return errors.New("the lock is lost")
		}
		return nil
	}
	return runner
}

func TestAHaltedRunSendsNothingAgain(t *testing.T) {
	for _, unstarted := range []string{"?", "!"} {
		var sent []string
		result, err := newHaltingRunner(t, &sent).Run(t.Context(), newTask(t, plainCommands("0 a", "0 "+unstarted, "0 c")...), &log{})
		if err == nil || !strings.Contains(err.Error(), "the lock is lost") || len(sent) != 1 || outcomes(result) != "changed failed" {
			t.Errorf("sent %q, and got %v after %s", sent, err, outcomes(result))
		}
	}
}

func TestAHaltedRunReportsWhatHadBegun(t *testing.T) {
	var sent []string
	result, err := newHaltingRunner(t, &sent).Run(t.Context(), newTask(t, plainCommands("0 a", "0 b", "0 c", "0 d")...), &log{})
	if err == nil || !strings.HasPrefix(err.Error(), "stopped before step 4 of 4") || outcomes(result) != "changed changed changed" {
		t.Errorf("%v, after %s", err, outcomes(result))
	}
}
