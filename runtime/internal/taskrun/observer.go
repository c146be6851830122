package taskrun

import (
	"fmt"
	"io"
	"slices"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/mask"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
)

const (
	// failureLines is how much of a failed step's output its report repeats.
	failureLines     = 20
	progressInterval = 100 * time.Millisecond
)

// observer turns what a task's steps do into events, and keeps their results. With [running.Do], it is a [steps.Observer].
type observer struct {
	events Events
	masker *mask.Masker
	task   *Task

	step *steps.Step // the one that is running
	at   position
	// givesResults says that the step, and any operation around it, may give the task its results.
	givesResults bool
	results      results

	mu           sync.Mutex
	tail         []string
	lastProgress time.Time
}

func (o *observer) emit(e event.Event) {
	e.Address = o.task.Address.String()
	e.Action = o.task.Action
	e.Role = o.at.role
	e.Step = o.at.number
	e.Steps = o.at.count
	o.events.Emit(e)
}

func (o *observer) stepStarted(st *steps.Step, at position, heading string) {
	o.step = st
	o.at = at
	o.givesResults = st.Kind.GivesResults && at.role == ""
	o.tail = nil
	o.emit(event.Event{Kind: event.StepStarted, Text: heading})
}

func (o *observer) stepEnded(result steps.Result, heading string, depth int) {
	if result.Outcome == steps.Skipped {
		o.emit(event.Event{Kind: event.StepSkipped, Text: result.SkipReason, Depth: depth})
	}
	if t := result.Transfer; t != nil {
		text := describeTransfer(*t, result.BackupSuffix)
		if depth > 0 { // no line has named the file yet
			text = heading + ": " + text
		}
		o.emit(event.Event{Kind: event.Transferred, Text: text, Done: t.Bytes, Total: t.Bytes, Depth: depth})
	}
	o.emit(event.Event{Kind: event.StepEnded, Text: heading, Outcome: result.Outcome, Depth: depth})
	if o.step.Kind.Returns && o.at.role == "" && depth == 0 {
		o.results.returned = result.Returned
	}
	if !o.givesResults {
		return
	}
	if o.step.Operation != nil {
		o.results.noteOperation(result, depth)
		return
	}
	o.results.exited = result.Exited
	o.results.exitCode = result.ExitCode
	o.results.secret = o.step.HasSecretResults()
}

func (o *observer) Print(text string) {
	stdout, _, done := o.shownOutput()
	defer done()
	fmt.Fprintln(stdout, text)
}

func describeTransfer(t comm.Transfer, backupSuffix string) string {
	unit := "bytes"
	if t.Bytes == 1 {
		unit = "byte"
	}
	text := fmt.Sprintf("%d copied (%d %s), %d unchanged", t.Copied, t.Bytes, unit, t.Unchanged)
	if t.Deleted > 0 {
		text += fmt.Sprintf(", %d deleted", t.Deleted)
	}
	if t.Adjusted > 0 && t.Copied+t.Deleted == 0 { // else it is no news that something changed
		text += fmt.Sprintf(", %d adjusted (a mode, an owner or a new folder)", t.Adjusted)
	}
	if t.BackedUp > 0 {
		text += fmt.Sprintf(", %d backed up as *%s", t.BackedUp, backupSuffix)
	}
	return text
}

func (o *observer) Output() (stdout, stderr io.Writer, done func()) {
	stdout, stderr, done = o.shownOutput()
	if !o.givesResults {
		return stdout, stderr, done
	}
	o.results = results{returned: o.results.returned}
	if slices.Contains(o.task.Capture, program.Stdout) {
		stdout = io.MultiWriter(&o.results.stdout, stdout)
	}
	if slices.Contains(o.task.Capture, program.Stderr) {
		stderr = io.MultiWriter(&o.results.stderr, stderr)
	}
	return stdout, stderr, done
}

// shownOutput returns writers that emit each line with its secrets masked.
func (o *observer) shownOutput() (stdout, stderr io.Writer, done func()) {
	if o.step.SecretOutput {
		return io.Discard, io.Discard, func() {}
	}
	outLines := o.masker.Lines(func(line string) { o.line(line, false) })
	errLines := o.masker.Lines(func(line string) { o.line(line, true) })
	return outLines, errLines, func() {
		outLines.Flush()
		errLines.Flush()
	}
}

func (o *observer) line(text string, stderr bool) {
	o.mu.Lock()
	o.tail = append(o.tail, text)
	if len(o.tail) == 2*failureLines {
		o.tail = slices.Delete(o.tail, 0, failureLines)
	}
	o.mu.Unlock()
	o.emit(event.Event{Kind: event.OutputLine, Text: text, Stderr: stderr})
}

func (o *observer) lastLines() []string { return o.tail[max(0, len(o.tail)-failureLines):] }

func (o *observer) Waiting(reason string) { o.emit(event.Event{Kind: event.Waiting, Text: reason}) }

func (o *observer) Progress(done, total int64) {
	o.mu.Lock()
	due := time.Since(o.lastProgress) >= progressInterval
	if due {
		o.lastProgress = time.Now()
	}
	o.mu.Unlock()
	if due {
		o.emit(event.Event{Kind: event.Progress, Done: done, Total: total})
	}
}
