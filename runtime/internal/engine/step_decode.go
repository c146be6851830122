package engine

import (
	"io"
	"math"
	"path/filepath"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/sources"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

const (
	defaultRetryDelay = 5 * time.Second
	privateMode       = 0o600
	maxScriptSize     = 16 << 20
)

// step is a step with its arguments evaluated, as far as they are known.
type step struct {
	kind      program.StepKind
	pos       diag.Pos
	onDestroy bool
	standard  string
	arguments value.Value
	folders   folders
	endpoint  *endpoint // nil for this machine

	run               steps.Step
	continueOnFailure bool
	// secretOutput hides all that the step prints.
	secretOutput bool

	// source is the local file or folder that the step sends or runs, and tree what was found there.
	source  string
	exclude []string
	tree    *sources.Tree
	// private says that a recorded source was closed to others. Its file may be gone by now.
	private bool
	// built says that an earlier step of the same task may still write the source.
	built bool
	// provisional says that the source was read before the tasks that the step waits for had run.
	provisional bool

	// digest covers what the step does, and machine where. Each is empty while it is not known.
	digest, machine string
}

// decodeStep checks a step's arguments and gives them their types.
func (s *session) decodeStep(kind program.StepKind, pos diag.Pos, items value.Value) (*step, error) {
	a := &arguments{Value: values.OrEmptyMap(items), of: string(kind)}
	st := &step{kind: kind, pos: pos, arguments: a.Value, folders: s.folders, secretOutput: a.flag("secret"), exclude: a.texts("exclude")}
	st.run = steps.Step{
		Creates: a.word("creates"), Unless: a.word("unless"), Timeout: a.duration("timeout", 0),
		Retries: a.number("retries", 0, math.MaxInt32), RetryDelay: a.duration("retry_delay", defaultRetryDelay),
	}
	switch policy := a.text("on_failure"); policy {
	case "", "fail", "continue":
		st.continueOnFailure = policy == "continue"
	default:
		a.refuse("on_failure", `"fail" or "continue"`, a.Get("on_failure"))
	}
	switch kind {
	case program.RemoteExec, program.LocalExec:
		a.needOne("commands", "script", "argv")
		exec := decodeExec(a)
		if st.run.Action, st.source = exec, s.localPath(a.word("script")); kind == program.LocalExec {
			exec.Dir, st.run.Creates = fromHome(exec.Dir), fromHome(st.run.Creates)
		}
	case program.File:
		a.needOne("destination")
		a.needOne("source", "content")
		st.run.Action, st.source = decodeUpload(a), s.localPath(a.word("source"))
	case program.Download:
		a.needOne("source")
		a.needOne("destination")
		st.run.Action = s.decodeDownload(a)
	case program.WaitFor:
		a.needOne("command", "port", "path")
		st.run.Action = &steps.Wait{Lines: a.texts("command"), Port: a.port(), Path: a.word("path"), Sudo: a.sudo()}
	case program.Reboot:
		st.run.Action = &steps.Reboot{Lines: a.texts("command"), Sudo: a.sudo()}
	default:
		return nil, problem.New(pos, "there is no kind of step %q", kind)
	}
	return st, problem.Locate(a.err(), "", pos, nil)
}

func (a *arguments) needOne(names ...string) {
	given := 0
	for _, name := range names {
		if a.has(name) {
			given++
		}
	}
	if given != 1 && a.Kind() != value.KindUnknown {
		a.errs = append(a.errs, problem.New(diag.Pos{}, "%s needs exactly one of %s, and it must not be None", a.of, values.ListPaths(names)))
	}
}

func decodeExec(a *arguments) *steps.Exec {
	exec := &steps.Exec{Command: comm.Command{
		Lines: a.texts("commands"), Args: a.texts("args"), Argv: a.texts("argv"), Interpreter: a.texts("interpreter"),
		Env: a.environment(), Dir: a.word("cwd"), Sudo: a.sudo(), PTY: a.flag("pty"),
	}}
	if a.has("commands") && len(exec.Lines) == 0 {
		exec.Lines = []string{""}
	}
	if argv := a.Get("argv"); argv.Kind() == value.KindList && argv.Len() == 0 {
		a.refuse("argv", "a program and its arguments", argv)
	}
	a.text("stdin")
	for _, code := range a.items("ok_codes") {
		exec.OKCodes = append(exec.OKCodes, a.asNumber("ok_codes", code, math.MinInt32, math.MaxInt))
	}
	return exec
}

func decodeUpload(a *arguments) *steps.Upload {
	upload := &steps.Upload{Upload: comm.Upload{
		Destination: a.word("destination"), Mode: a.mode(), Sudo: a.sudo(), Delete: a.flag("delete"), Exclude: a.texts("exclude"),
	}}
	if a.has("owner") {
		upload.Owner = a.scalar("owner", a.Get("owner"))
	}
	if a.has("group") {
		upload.Group = a.scalar("group", a.Get("group"))
	}
	if a.text("content"); upload.Mode == nil && (a.Get("content").HasSecret() || a.Get("source").HasSecret()) {
		upload.Mode = new(uint32(privateMode))
	}
	return upload
}

func (s *session) decodeDownload(a *arguments) *steps.Download {
	download := &steps.Download{Download: comm.Download{
		Source: a.word("source"), Destination: s.localPath(a.word("destination")), Mode: privateMode, Sudo: a.sudo(), Exclude: a.texts("exclude"),
	}}
	if mode := a.mode(); mode != nil {
		download.Mode = *mode
	}
	return download
}

// loaded returns the step with its content attached. That waits until the step starts, so that a
// plan holds no copies.
func (st *step) loaded() (*steps.Step, error) {
	run := st.run
	switch action := run.Action.(type) {
	case *steps.Upload:
		upload := *action
		if run.Action = &upload; st.tree != nil {
			upload.Entries = st.tree.Entries
		} else {
			upload.Entries = comm.Bytes([]byte(st.arguments.Get("content").AsString()))
		}
	case *steps.Exec:
		exec := *action
		if run.Action = &exec; st.arguments.Get("stdin").Kind() == value.KindString {
			exec.Stdin = []byte(st.arguments.Get("stdin").AsString())
		}
		if st.tree != nil {
			script, err := readEntry(st.tree.Entries[0])
			if err != nil {
				return nil, err
			}
			exec.Script, exec.ScriptName = script, filepath.Base(st.source)
		}
	}
	return &run, nil
}

func readEntry(entry comm.Entry) ([]byte, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	defer content.Close()
	data, err := io.ReadAll(io.NewSectionReader(content, 0, entry.Size+1))
	if err == nil && comm.Bytes(data)[0].SHA256 != entry.SHA256 {
		return nil, changedSincePlan(diag.Pos{}, "a file")
	}
	return data, err
}
