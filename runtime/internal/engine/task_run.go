package engine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

const (
	// maxCaptured bounds each stream that a script reads.
	maxCaptured = 4 << 20
	// failureLines is how much of a failed step's output its report repeats.
	failureLines     = 20
	progressInterval = 100 * time.Millisecond
)

// taskRun runs steps one after another, and turns what they do into events. It is their steps.Observer.
type taskRun struct {
	attempt
	walk *walk
	// holder is the resource that the connections are held for.
	holder  string
	capture []program.TaskField

	current       *step
	number, count int
	// Of the last command step:
	stdout, stderr capture
	exit           value.Value
	secret         bool

	mu           sync.Mutex
	tail         []string
	lastProgress time.Time
}

func (r *taskRun) event(e event.Event) {
	e.Address, e.Action, e.Step, e.Steps = r.address.String(), r.action, r.number, r.count
	r.emit(e)
}

// step runs one step. completed is false if it was skipped, or failed and was let pass.
func (r *taskRun) step(ctx context.Context, st *step, number, count int) (completed bool, err error) {
	heading := r.walk.heading(st)
	if err := r.walk.halted(ctx); err != nil {
		return false, r.stepError(ctx, st, fmt.Sprintf("stopped before step %d of %d (%s)", number, count, heading), err)
	}
	r.current, r.number, r.count, r.tail = st, number, count, nil
	r.event(event.Event{Kind: event.StepStarted, Text: heading})
	var result steps.Result
	loaded, err := st.loaded()
	if err == nil {
		result, err = steps.Run(ctx, loaded, r.walk.lease(st.endpoint, r.holder, r.Waiting), r)
	}
	if st.endpoint == nil || st.kind == program.Download || st.endpoint.kind == "" {
		r.walk.files.Touched()
	}
	r.noteResult(st, result)
	if err == nil {
		return result.Skipped == "", nil
	}
	d := r.stepError(ctx, st, fmt.Sprintf("step %d of %d (%s) failed", number, count, heading), err)
	if !st.continueOnFailure || ctx.Err() != nil {
		return false, d
	}
	d.Address, d.Hint = r.address.String(), `the task goes on, because on_failure is "continue"`
	r.warn(d)
	return false, nil
}

func (r *taskRun) stepError(ctx context.Context, st *step, what string, err error) *diag.Diagnostic {
	if ctx.Err() != nil {
		return &diag.Diagnostic{Pos: st.pos, Summary: what + ": interrupted", Cause: ctx.Err()}
	}
	cause := diag.Diagnostics(err)[0]
	summary, detail, _ := strings.Cut(cause.Summary, "\n")
	return &diag.Diagnostic{Pos: st.pos, Summary: what + ": " + summary, Detail: strings.TrimSpace(detail + "\n" + cause.Detail), Hint: cause.Hint, Cause: err}
}

func (r *taskRun) noteResult(st *step, result steps.Result) {
	if result.Skipped != "" {
		r.event(event.Event{Kind: event.StepSkipped, Text: result.Skipped})
	} else if result.Transfer != nil {
		r.event(event.Event{Kind: event.Transferred, Text: describeTransfer(*result.Transfer), Done: result.Transfer.Bytes, Total: result.Transfer.Bytes})
	}
	if st.kind != program.RemoteExec && st.kind != program.LocalExec {
		return
	}
	if r.exit = (value.Value{}); result.Exited {
		r.exit = value.Int(int64(result.ExitCode))
	}
	r.secret = st.secretOutput || st.arguments.HasSecret()
}

func describeTransfer(t comm.Transfer) string {
	unit := "bytes"
	if t.Bytes == 1 {
		unit = "byte"
	}
	text := fmt.Sprintf("%d copied (%d %s), %d unchanged", t.Copied, t.Bytes, unit, t.Unchanged)
	if t.Deleted > 0 {
		text += fmt.Sprintf(", %d deleted", t.Deleted)
	}
	return text
}

// Output implements steps.Observer.
func (r *taskRun) Output() (stdout, stderr io.Writer, done func()) {
	stdout, stderr, done = io.Discard, io.Discard, func() {}
	if !r.current.secretOutput {
		outLines := r.Masker.Lines(func(line string) { r.line(line, false) })
		errLines := r.Masker.Lines(func(line string) { r.line(line, true) })
		stdout, stderr = outLines, errLines
		done = func() {
			outLines.Flush()
			errLines.Flush()
		}
	}
	if r.current.kind == program.RemoteExec || r.current.kind == program.LocalExec {
		r.stdout, r.stderr = capture{}, capture{}
		if slices.Contains(r.capture, program.Stdout) {
			stdout = io.MultiWriter(&r.stdout, stdout)
		}
		if slices.Contains(r.capture, program.Stderr) {
			stderr = io.MultiWriter(&r.stderr, stderr)
		}
	}
	return stdout, stderr, done
}

func (r *taskRun) line(text string, stderr bool) {
	r.mu.Lock()
	if r.tail = append(r.tail, text); len(r.tail) == 2*failureLines {
		r.tail = r.tail[:copy(r.tail, r.tail[failureLines:])]
	}
	r.mu.Unlock()
	r.event(event.Event{Kind: event.OutputLine, Text: text, Stderr: stderr})
}

func (r *taskRun) lastLines() []string { return r.tail[max(0, len(r.tail)-failureLines):] }

// Waiting implements steps.Observer.
func (r *taskRun) Waiting(reason string) { r.event(event.Event{Kind: event.Waiting, Text: reason}) }

// Progress implements steps.Observer.
func (r *taskRun) Progress(done, total int64) {
	r.mu.Lock()
	due := time.Since(r.lastProgress) >= progressInterval
	if due {
		r.lastProgress = time.Now()
	}
	r.mu.Unlock()
	if due {
		r.event(event.Event{Kind: event.Progress, Done: done, Total: total})
	}
}

// results returns what the last command step gave. It fails if one of needed was too long to keep.
func (r *taskRun) results(needed []program.TaskField) (map[program.TaskField]value.Value, error) {
	results := map[program.TaskField]value.Value{program.ExitCode: r.exit}
	var errs []error
	for field, stream := range map[program.TaskField]*capture{program.Stdout: &r.stdout, program.Stderr: &r.stderr} {
		switch {
		case r.exit.IsNull():
			results[field] = value.Value{}
		case !stream.overflowed:
			results[field] = r.walk.vault.Classify(value.String(stream.text()))
		case slices.Contains(needed, field):
			errs = append(errs, problem.New(diag.Pos{}, "its %s is read by the script, and is longer than %d MiB", field, maxCaptured>>20).
				WithHint("write it to a file, and fetch that with download(...)"))
		}
	}
	if r.secret {
		makeSecret(results, program.Stdout, program.Stderr, program.ExitCode)
	}
	return results, errors.Join(errs...)
}

func makeSecret(results map[program.TaskField]value.Value, fields ...program.TaskField) {
	for _, field := range fields {
		if v := results[field]; !v.IsNull() {
			results[field] = v.Secret()
		}
	}
}

// capture keeps a stream that the script reads.
type capture struct {
	data       []byte
	overflowed bool
}

func (c *capture) Write(data []byte) (int, error) {
	if c.overflowed = c.overflowed || len(c.data)+len(data) > maxCaptured; !c.overflowed {
		c.data = append(c.data, data...)
	}
	return len(data), nil
}

// text returns the stream less its final line end.
func (c *capture) text() string {
	text, ended := strings.CutSuffix(string(c.data), "\n")
	if ended {
		return strings.TrimSuffix(text, "\r")
	}
	return text
}
