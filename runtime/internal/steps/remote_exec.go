package steps

import (
	"cmp"
	"context"
	"errors"
	"math"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

const maxScriptSize = 16 << 20

var remoteExecKind = &Kind{
	Name:           program.RemoteExec,
	Traits:         Traits{GivesResults: true},
	SourceArgument: "script",
	decode:         func(a *argument.Reader, _ folders.Set) Action { return decodeExec(a) },
	rules:          execRules,
}

var execRules = map[string]rule{
	"commands":    {spell: spellAsList, inBody: true, libraryCode: true},
	"argv":        {inBody: true},
	"script":      {localPath: true},
	"interpreter": listRule,
	"env":         {spell: withoutNulls},
	"ok_codes":    {spell: spellOKCodes},
	"sudo":        sudoRule,
	"read_only":   {incidental: true},
}

// execAction runs commands, a script or a program.
type execAction struct {
	command comm.Command
	// okCodes lists the accepted exit statuses; empty means the platform's usual ones.
	okCodes []int
}

func decodeExec(a *argument.Reader) *execAction {
	a.NeedOne("commands", "script", "argv")
	command := comm.Command{
		Lines:       a.Texts("commands"),
		Args:        a.Texts("args"),
		Argv:        a.Texts("argv"),
		Interpreter: a.Texts("interpreter"),
		Env:         a.Environment(),
		Dir:         a.Word("cwd"),
		Sudo:        a.Sudo(),
		PTY:         a.Flag("pty"),
	}
	if a.Has("commands") && len(command.Lines) == 0 {
		command.Lines = []string{""}
	}
	if argv := a.Get("argv"); argv.Kind() == value.KindList && argv.Len() == 0 {
		a.Refuse("argv", "a program and its arguments", argv)
	}
	a.Text("stdin") // only checked here; load reads it
	return &execAction{command: command, okCodes: a.Numbers("ok_codes", math.MinInt32, math.MaxInt)}
}

// ForCommand returns a step that no script declares, which runs command at an endpoint.
func ForCommand(command comm.Command, at *connect.Endpoint) *Step {
	shown := strings.Join(slices.Concat(command.Lines, command.Argv), " ")
	return &Step{
		Kind:      remoteExecKind,
		Arguments: value.Map(value.Field{Key: "commands", Value: value.String(shown)}),
		Action:    &execAction{command: command},
		Endpoint:  at,
	}
}

func withoutNulls(env value.Value) value.Value {
	var kept []value.Field
	for name, v := range env.Fields() {
		if !v.IsNull() {
			kept = append(kept, value.Field{Key: name, Value: v})
		}
	}
	return value.Marked(value.Map(kept...), value.SecrecyOf(env))
}

func spellOKCodes(given value.Value) value.Value {
	codes := spellAsList(given)
	if codes.Equal(value.List(value.Int(0))) {
		return value.Value{}
	}
	return codes
}

func (*execAction) title(_ *Step, essentials value.Value) string {
	return cmp.Or(commandText(essentials), subject(essentials.Get("script")))
}

func (*execAction) text(st *Step, essentials value.Value, d *Describer) value.Value {
	switch {
	case st.Standard != "" && !st.Kind.Local:
		return value.String("")
	case !essentials.Get("script").IsNull():
		return d.sourceText(st, false)
	}
	return value.String(commandText(d.outlined(essentials)))
}

func commandText(essentials value.Value) string {
	if argv := essentials.Get("argv"); !argv.IsNull() {
		return argv.String()
	}
	return commandLines(essentials.Get("commands"))
}

func (*execAction) checkSource(st *Step, tree *localfs.Tree) error {
	if script := tree.Entries[0]; script.Mode.IsRegular() && script.Size <= maxScriptSize {
		return nil
	}
	return problem.New(st.Pos, "script %s must be a file of at most %d MiB", st.Folders.Portable(st.Source), maxScriptSize>>20).
		WithHint("upload it with file(...), and run it from there")
}

func (e *execAction) load(st *Step) (Action, error) {
	loaded := *e
	if stdin := st.Arguments.Get("stdin"); stdin.Kind() == value.KindString {
		loaded.command.Stdin = []byte(stdin.AsString())
	}
	if st.Tree != nil {
		script, err := ReadEntry(st.Tree.Entries[0])
		if err != nil {
			return nil, err
		}
		loaded.command.Script = script
		loaded.command.ScriptName = filepath.Base(st.Source)
	}
	return &loaded, nil
}

func (e *execAction) guardSetting() comm.Command { return e.command }

// attempt counts a command as a change, unless the script says otherwise.
func (e *execAction) attempt(ctx context.Context, r *runner) (bool, error) {
	accepted := e.okCodes
	began := false
	err := r.connected(ctx, r.step.Timeout, func(ctx context.Context, conn comm.Conn) (err error) {
		if len(e.okCodes) == 0 {
			accepted = dialectOf(conn.Platform()).successCodes()
		}
		r.result.ExitCode, err = r.runShown(ctx, conn, e.command)
		began = !errors.Is(err, comm.ErrNotStarted)
		return err
	})
	if brokeOff(err) && comm.Hint(err) == "" {
		return true, comm.WithHint(err, "the command may have run in part or in full; if it restarts the machine, use reboot()")
	}
	if err != nil {
		return began, err
	}
	r.result.Exited = true
	changed, err := r.commandChanged(ctx)
	if !slices.Contains(accepted, r.result.ExitCode) {
		return changed, &ExitError{r.result.ExitCode}
	}
	return changed, err
}
