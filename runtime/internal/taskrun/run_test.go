package taskrun

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// shell is a kind of connection whose commands are "STATUS OUTPUT", or "flood".
type shell struct{ comm.Conn }

func (s shell) Dial(context.Context, func(string)) (comm.Conn, error) { return s, nil }
func (shell) Platform() comm.Platform                                 { return comm.Unix }
func (shell) Close() error                                            { return nil }

func (shell) Run(_ context.Context, command comm.Command) (int, error) {
	status, output, _ := strings.Cut(command.Lines[0], " ")
	if output == "flood" {
		output = strings.Repeat("x", steps.MaxCaptured+1)
	}
	if command.Stdout != nil {
		fmt.Fprintln(command.Stdout, output)
	}
	return strconv.Atoi(status)
}

// log is an Events that keeps a line for each.
type log []string

func (l *log) Emit(e event.Event) {
	*l = append(*l, fmt.Sprintf("%s %d/%d %s %.30s", e.Address, e.Step, e.Steps, e.Kind, e.Text))
}

func (l *log) Warn(warning error) { *l = append(*l, "warning "+diag.Diagnostics(warning)[0].Summary) }

func newRunner(t *testing.T) *InProcess {
	table := record.NewTable()
	secrets, _ := vault.New(table, nil)
	pool := connect.NewPool(t.TempDir(), table, map[string]provider.Communicator{
		"shell": func(value.Value) (comm.Dialer, error) { return shell{}, nil },
	})
	t.Cleanup(pool.Close)
	describer := steps.NewDescriber(secrets, codec.New(table, secrets, ""))
	return &InProcess{Pool: pool, Files: &localfs.Cache{}, Guard: &localfs.Guard{}, Secrets: secrets, Describer: describer, Halted: func() error { return nil }}
}

// newTask returns a task with a remote_exec step for each map of arguments.
func newTask(t *testing.T, arguments ...string) Task {
	t.Helper()
	task := Task{Address: "instance.a:up", Capture: []program.TaskField{program.Stdout}}
	for _, text := range arguments {
		var parsed value.Value
		parseErr := parsed.UnmarshalJSON([]byte(text))
		st, err := steps.NewTable(nil)[program.RemoteExec].Decode(diag.Pos{}, parsed, folders.Set{})
		if err := errors.Join(parseErr, err); err != nil {
			t.Fatal(err)
		}
		st.Endpoint = &connect.Endpoint{Kind: "shell"}
		task.Steps = append(task.Steps, st)
	}
	return task
}

func outcomes(result Result) string {
	var all []string
	for _, st := range result.Steps {
		all = append(all, string(st.Outcome))
	}
	return strings.Join(all, " ")
}

func TestEachStepGivesEventsAndAnOutcome(t *testing.T) {
	task := newTask(t,
		`{"commands": "0 one"}`,
		`{"commands": "0 no", "unless": "0"}`,
		`{"commands": "7 bad", "on_failure": "continue"}`,
		`{"commands": "0 no"}`,
		`{"commands": "0 last"}`,
	)
	task.Before, task.After = 1, 2
	task.Skip = map[int]*diag.Diagnostic{3: {Summary: "its machine is gone"}}
	var events log
	result, err := newRunner(t).Run(t.Context(), task, &events)
	want := log{
		"instance.a:up 2/8 step remote_exec 0 one",
		"instance.a:up 2/8 output one",
		"instance.a:up 2/8 step_ended remote_exec 0 one",
		"instance.a:up 3/8 step remote_exec 0 no",
		"instance.a:up 3/8 skipped `unless` succeeded",
		"instance.a:up 3/8 step_ended remote_exec 0 no",
		"instance.a:up 4/8 step remote_exec 7 bad",
		"instance.a:up 4/8 output bad",
		"instance.a:up 4/8 step_ended remote_exec 7 bad",
		"warning step 4 of 8 (remote_exec 7 bad) failed: exit status 7",
		"warning its machine is gone",
		"instance.a:up 6/8 step remote_exec 0 last",
		"instance.a:up 6/8 output last",
		"instance.a:up 6/8 step_ended remote_exec 0 last",
	}
	if err != nil || !slices.Equal(events, want) {
		t.Errorf("%v, with the events\n%s", err, strings.Join(events, "\n"))
	}
	if got := outcomes(result); got != "changed skipped failed skipped changed" {
		t.Errorf("the outcomes are %s", got)
	}
	if got := result.Values[program.Stdout]; got.AsString() != "last" {
		t.Errorf("stdout is %s", got)
	}
}

func TestAFailureEndsTheTaskWithItsLastLinesMasked(t *testing.T) {
	runner := newRunner(t)
	runner.Secrets.HideRoot(value.String("hunter22"))
	task := newTask(t, `{"commands": "0 earlier"}`, `{"commands": "1 bad hunter22"}`, `{"commands": "0 never"}`)
	result, err := runner.Run(t.Context(), task, &log{})
	if err == nil || err.Error() != "step 2 of 3 (remote_exec 1 bad (secret)) failed: exit status 1" {
		t.Errorf("got %v", err)
	}
	if outcomes(result) != "changed failed" || !slices.Equal(result.LastLines, []string{"bad (secret)"}) {
		t.Errorf("got %+v", result)
	}
}

func TestNoStepStartsOnceTheRunIsHalted(t *testing.T) {
	runner := newRunner(t)
	var events log
	runner.Halted = func() error {
		if len(events) > 0 {
			return errors.New("the lock is lost")
		}
		return nil
	}
	result, err := runner.Run(t.Context(), newTask(t, `{"commands": "0 a"}`, `{"commands": "0 b"}`), &events)
	if err == nil || err.Error() != "stopped before step 2 of 2 (remote_exec 0 b): the lock is lost" || outcomes(result) != "changed" {
		t.Errorf("%v, after %s", err, outcomes(result))
	}
}

func TestResultsAreThoseOfTheLastCommand(t *testing.T) {
	for last, want := range map[string]string{
		`{"commands": "3 out", "ok_codes": 3}`:  `"out" 3`,
		`{"commands": "0 out", "secret": true}`: "(secret) (secret)",
		`{"commands": "0 out", "unless": "0"}`:  "None None",
	} {
		result, err := newRunner(t).Run(t.Context(), newTask(t, `{"commands": "0 first"}`, last), &log{})
		if got := fmt.Sprint(result.Values[program.Stdout], result.Values[program.ExitCode]); err != nil || got != want {
			t.Errorf("%s gave %s, %v", last, got, err)
		}
	}
}

func TestTooLongAStreamFailsOnlyItsReader(t *testing.T) {
	result, err := newRunner(t).Run(t.Context(), newTask(t, `{"commands": "0 flood", "secret": true}`), &log{})
	if err := errors.Join(err, result.Require([]program.TaskField{program.ExitCode, program.Stderr})); err != nil {
		t.Error(err)
	}
	if err := result.Require([]program.TaskField{program.Stdout}); err == nil || !strings.Contains(err.Error(), "longer than 4 MiB") {
		t.Errorf("got %v", err)
	}
}
