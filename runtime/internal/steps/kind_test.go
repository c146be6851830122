package steps

import (
	"context"
	"errors"
	"strings"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// echoRunner is an added kind of step. It runs a command, and has changed something if that exits with 2.
type echoRunner struct{ local bool }

func (e echoRunner) Local() bool { return e.local }

func (echoRunner) Check(arguments value.Value) error {
	if arguments.Get("text").Kind() == value.KindInt {
		return errors.New("text is a number")
	}
	return nil
}

func (echoRunner) Title(arguments value.Value) string { return arguments.Get("text").AsString() }

func (echoRunner) Run(ctx context.Context, call provider.StepCall) (bool, error) {
	status, err := call.Conn.Run(ctx, comm.Command{Argv: []string{"echo", call.Arguments.Get("text").AsString()}, Sudo: call.Sudo})
	return status == 2, err
}

// copying is a host whose transfers end as counts says.
type copying struct {
	scriptedHost
	conn copyingConn
}

func (c copying) Conn(context.Context) (comm.Conn, error) { return c.conn, nil }

type copyingConn struct {
	*scripted
	counts comm.Transfer
}

func (c copyingConn) Upload(context.Context, comm.Upload) (comm.Transfer, error) {
	return c.counts, nil
}
func (c copyingConn) Download(context.Context, comm.Download) (comm.Transfer, error) {
	return c.counts, nil
}

func TestOutcomes(t *testing.T) {
	const upload = `{"destination": "a", "content": "x"}`
	for _, c := range []struct {
		kind      program.StepKind
		arguments string
		replies   []reply
		counts    comm.Transfer
		want      Outcome
	}{
		{kind: "remote_exec", arguments: `{"commands": "a"}`, replies: []reply{{}}, want: Changed},
		{kind: "remote_exec", arguments: `{"commands": "a"}`, replies: []reply{{code: 1}}, want: Failed},
		{kind: "remote_exec", arguments: `{"commands": "a", "unless": "b"}`, replies: []reply{{}}, want: Skipped},
		{kind: "remote_exec", arguments: `{"commands": "a", "retries": 1, "retry_delay": 0}`, replies: []reply{{code: 1}, {}}, want: Changed},
		{kind: "file", arguments: upload, counts: comm.Transfer{Copied: 1}, want: Changed},
		{kind: "file", arguments: upload, counts: comm.Transfer{Unchanged: 1, Deleted: 1}, want: Changed},
		{kind: "file", arguments: upload, counts: comm.Transfer{Unchanged: 1}, want: Unchanged},
		{kind: "download", arguments: `{"source": "a", "destination": "b"}`, counts: comm.Transfer{Unchanged: 1}, want: Unchanged},
		{kind: "wait_for", arguments: `{"port": 80}`, replies: []reply{{}}, want: Unchanged},
		{kind: "reboot", arguments: `{}`, replies: []reply{{stdout: "1\n0\n"}, broken, {stdout: "2\n0\n"}}, want: Changed},
		{kind: "added", arguments: `{}`, replies: []reply{{}}, want: Unchanged},
		{kind: "added", arguments: `{}`, replies: []reply{neverBegan, {code: 2}}, want: Changed},
		{kind: "added", arguments: `{}`, replies: []reply{broken}, want: Failed},
		{kind: "added", arguments: `{"creates": "a"}`, replies: []reply{{}}, want: Skipped},
	} {
		host := &scripted{replies: c.replies}
		result, err := Run(t.Context(), decode(t, c.kind, c.arguments), copying{scriptedHost{host}, copyingConn{host, c.counts}}, host)
		if result.Outcome != c.want || (err != nil) != (c.want == Failed) {
			t.Errorf("%s %s: %s (%v), want %s", c.kind, c.arguments, result.Outcome, err, c.want)
		}
	}
}

func TestWrongArgumentsAreRefused(t *testing.T) {
	for _, c := range []struct {
		kind            program.StepKind
		arguments, want string
	}{
		{"remote_exec", `{"commands": "a", "argv": ["b"]}`, "needs exactly one of commands, script, argv"},
		{"remote_exec", `{"commands": "a", "on_failure": "retry"}`, `on_failure must be "fail" or "continue"`},
		{"file", `{"destination": "a"}`, "needs exactly one of source, content"},
		{"added", `{"text": 1}`, "text is a number"},
		{"other", `{}`, `there is no kind of step "other"`},
	} {
		if _, err := decodeIn("/project", c.kind, parse(t, c.arguments)); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s %s: got %v, want %q", c.kind, c.arguments, err, c.want)
		}
	}
}

func TestAProgramKeepsTheNameOfItsKind(t *testing.T) {
	table := NewTable(map[program.StepKind]provider.StepRunner{program.Reboot: echoRunner{local: true}})
	if got := table.Traits(program.Reboot); got != (Traits{Local: true, WritesFiles: true}) {
		t.Errorf("got %+v", got)
	}
}
