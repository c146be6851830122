package steps

import (
	"io"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// This file gives a live plan what it needs to foresee a step without running it.

// Upload returns the copy that a file step makes, and false for any other step. It has no entries while
// the content is not known.
func (st *Step) Upload() (comm.Upload, bool) {
	action, ok := st.Action.(*fileAction)
	if !ok {
		return comm.Upload{}, false
	}
	if !st.Arguments.IsKnown() || st.Source != "" && st.Tree == nil {
		return action.upload, true
	}
	loaded, _ := action.load(st) // it reads nothing
	return loaded.(*fileAction).upload, true
}

// Download returns the copy that a download step makes, and false for any other step.
func (st *Step) Download() (comm.Download, bool) {
	if action, ok := st.Action.(*downloadAction); ok {
		return action.download, true
	}
	return comm.Download{}, false
}

// IsCommand reports whether the step runs commands, a script or a program.
func (st *Step) IsCommand() bool {
	_, ok := st.Action.(*execAction)
	return ok
}

// Command returns what a step runs, if it [Step.IsCommand].
func (st *Step) Command() (comm.Command, error) {
	loaded, err := st.Action.(*execAction).load(st)
	if err != nil {
		return comm.Command{}, err
	}
	return loaded.(*execAction).command, nil
}

// Accepts reports whether a status is a success of the step's command.
func (st *Step) Accepts(status int, platform comm.Platform) bool {
	if accepted := st.Action.(*execAction).okCodes; len(accepted) > 0 {
		return slices.Contains(accepted, status)
	}
	return slices.Contains(dialectOf(platform).successCodes(), status)
}

// CreatesPath returns the path that `creates` tests, from the login's home.
func (st *Step) CreatesPath() string { return st.fromWorkingFolder(st.Creates) }

// UnlessCommand returns the command that tests `unless`.
func (st *Step) UnlessCommand(platform comm.Platform) comm.Command {
	return (&runner{step: st, action: st.Action}).commandProbe([]string{st.Unless})(dialectOf(platform))
}

// UnlessHolds reports whether the step is skipped, given what its [Step.UnlessCommand] gave.
func UnlessHolds(platform comm.Platform, status int, stdout string) bool {
	return status == 0 && !dialectOf(platform).saysNo(stdout)
}

// ResultOf returns what the operation st sees of a command that has exited.
func (st *Step) ResultOf(command *Step, status int, stdout, stderr Capture) program.CommandResult {
	return st.commandResult(Result{Exited: true, ExitCode: status, Stdout: stdout, Stderr: stderr, Secret: command.HasSecretResults()})
}

// Stopping returns a writer to c that calls stop once c is full.
func (c *Capture) Stopping(stop func()) io.Writer { return stoppingCapture{c, stop} }

// IsPrivate reports whether plans keep the content of a file step to themselves, though it is not marked as secret.
func (st *Step) IsPrivate() bool {
	action, ok := st.Action.(*fileAction)
	isClosed := ok && !st.Arguments.Get("mode").IsNull() && action.upload.Mode != nil && *action.upload.Mode&0o144 == 0
	return isClosed || st.Private || st.Source != "" && IsPrivateFile(st.Source)
}

// HoldsKey reports whether a text looks as if it held a private key.
func HoldsKey(text string) bool {
	return strings.Contains(text, "PRIVATE KEY") || strings.Contains(text, "AGE-SECRET-KEY")
}

// HiddenIn returns the description of a recorded step if that keeps a secret or a private file to itself, and else "".
func (d *Describer) HiddenIn(old record.Step) string {
	text := old.Title + "\n" + strings.Join(old.Options, "\n") + "\n" + d.codec.Show(old.Text).AsString() + "\n"
	if strings.Contains(text, value.String("").Secret().String()) || strings.Contains(text, " private)") || d.secrets.Masker.HasSecret(text) {
		return text
	}
	return ""
}
