package progress

import (
	"bufio"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

const (
	// heartbeatInterval is well inside the silence after which CI systems end a job.
	heartbeatInterval = 30 * time.Second
	heartbeatRows     = 5
)

// Plain returns a view that writes a line for each event, marked with its address, and a heartbeat.
// With outputOnly, it leaves out the lines that say that work starts and succeeds.
func Plain(stdout, stderr io.Writer, outputOnly bool) View {
	return &plainView{out: newBuffer(stdout), stderr: stderr, outputOnly: outputOnly, tracker: newTracker()}
}

type plainView struct {
	out        *bufio.Writer
	stderr     io.Writer
	outputOnly bool
	tracker    *tracker
	lastBeat   time.Time
}

func (v *plainView) event(e runtime.Event) {
	if e.Kind == runtime.Warning {
		v.flush()
		render.Warning(v.stderr, e.Diagnostic)
		return
	}
	// Retries give one reason again and again; the heartbeat repeats it often enough.
	w := v.tracker.active[e.Address]
	repeated := e.Kind == runtime.Waiting && w != nil && w.waitingFor == e.Text
	v.tracker.event(e)
	routine := e.Kind == runtime.Started || e.Kind == runtime.StepStarted || e.Kind == runtime.StepEnded || e.Kind == runtime.Finished
	if text := describe(e); text != "" && !repeated && (!v.outputOnly || !routine) {
		v.out.WriteString("[" + terminal.Escape(e.Address) + "] " + text + "\n")
	}
}

// describe gives an event's line, or "" for an event that has none.
func describe(e runtime.Event) string {
	var text string
	switch e.Kind {
	case runtime.OutputLine:
		return strings.TrimRight("| "+terminal.Sanitize(e.Text), " ")
	case runtime.Started:
		if e.Action != runtime.Run && e.Action != runtime.MayRun && e.Action != runtime.Prune { // a task's first step says so
			text = render.WordingOf(e.Action).Doing
		}
	case runtime.StepStarted:
		text = stepName(e) + ": " + e.Text
	case runtime.StepEnded:
		// A skip and a failure have lines of their own.
		if e.Depth == 0 && (e.Outcome == runtime.OutcomeChanged || e.Outcome == runtime.OutcomeUnchanged) {
			text = stepName(e) + " " + string(e.Outcome)
		}
	case runtime.StepSkipped:
		text = "skipped: " + e.Text
	case runtime.Waiting:
		text = waitingText(e.Text)
	case runtime.Transferred:
		text = e.Text
	case runtime.Finished:
		text = render.WordingOf(e.Action).Done + " in " + render.Duration(e.Elapsed)
	case runtime.Unchanged:
		text = "unchanged"
	case runtime.Failed:
		summary, _, _ := strings.Cut(e.Diagnostic.Summary, "\n")
		text = "FAILED: " + summary
	case runtime.HeldBack:
		text = "held back by " + e.Text
	}
	return terminal.Escape(text)
}

// stepName gives "step 2/3", or "rescue step 1/1".
func stepName(e runtime.Event) string {
	return strings.TrimSpace(fmt.Sprintf("%s step %d/%d", e.Role, e.Step, e.Steps))
}

func waitingText(reason string) string {
	if strings.HasPrefix(reason, "waiting") {
		return reason
	}
	return "waiting: " + reason
}

func (v *plainView) refresh(now time.Time) {
	if v.lastBeat.IsZero() {
		v.lastBeat = v.tracker.began
	}
	if !v.lastBeat.IsZero() && now.Sub(v.lastBeat) >= heartbeatInterval {
		v.lastBeat = now
		v.heartbeat(now)
	}
	v.flush()
}

func (v *plainView) heartbeat(now time.Time) {
	fmt.Fprintf(v.out, "still working after %s: %s\n", clock(v.tracker.began, now), v.tracker.totals())
	oldest := v.tracker.oldestFirst()
	for _, w := range oldest[:min(len(oldest), heartbeatRows)] {
		status := w.doing
		if w.waitingFor != "" {
			status = waitingText(w.waitingFor)
		} else if w.total > 0 {
			status += ", " + transferText(w.done, w.total)
		}
		fmt.Fprintf(v.out, "  %s, for %s: %s\n", terminal.Escape(w.address), clock(w.since, now), terminal.Escape(status))
	}
}

func (v *plainView) flush() { v.out.Flush() }
