package progress

import (
	"bytes"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

// Live returns a view for a terminal: what has ended scrolls away, and below it is a frame of what
// is going on. waitsFor lists what an address waits for, and slots is the run's parallelism.
func Live(screen io.Writer, waitsFor func(address string) []string, slots int) View {
	return &liveView{screen: screen, frame: frame{tracker: newTracker(), palette: terminal.PaletteFor(screen), waitsFor: waitsFor, slots: slots}}
}

type liveView struct {
	screen io.Writer
	frame  frame
	// scrolled holds the lines that go above the frame at its next drawing.
	scrolled bytes.Buffer
	drawn    []string
}

var scrolledColours = map[runtime.EventKind]terminal.Colour{
	runtime.Finished: terminal.Green, runtime.Unchanged: terminal.Faint, runtime.Failed: terminal.Red,
}

func (v *liveView) event(e runtime.Event) {
	var steps string
	if w := v.frame.tracker.active[e.Address]; w != nil && e.Kind == runtime.Finished && w.ended != (runtime.StepCounts{}) {
		steps = " (steps: " + render.StepTally(w.ended) + ")"
	}
	v.frame.tracker.event(e)
	if e.Kind == runtime.Warning {
		v.scrolled.WriteString(render.Finding{Severity: render.SeverityWarning, Diagnostic: e.Diagnostic}.Text(v.frame.palette))
	} else if colour, scrolls := scrolledColours[e.Kind]; scrolls {
		fmt.Fprintf(&v.scrolled, "[%s] %s\n", terminal.Escape(e.Address), v.frame.palette.Paint(colour, describe(e)+steps))
	}
}

func (v *liveView) refresh(now time.Time) {
	columns, rows := terminal.Size(v.screen)
	// The last column and row stay free, so that nothing wraps or scrolls out of the cursor's reach.
	v.draw(v.frame.lines(now, columns-1, rows-1))
}

func (v *liveView) flush() { v.draw(nil) }

// draw replaces the frame in one write, so that it does not flicker.
func (v *liveView) draw(lines []string) {
	text := strings.Join(lines, "\n")
	if v.scrolled.Len() == 0 && text == strings.Join(v.drawn, "\n") {
		return
	}
	var out bytes.Buffer
	if len(v.drawn) > 0 {
		// The first line is erased by itself: some terminals copy the screen to their history when
		// all of it is erased at once.
		fmt.Fprintf(&out, "\r\x1b[%dA\x1b[K\x1b[B\x1b[J\x1b[A", len(v.drawn))
	}
	_, _ = v.scrolled.WriteTo(&out)
	if len(lines) > 0 {
		// Wrapping is off meanwhile, in case the terminal takes a character as wider than we do.
		out.WriteString("\x1b[?7l" + text + "\x1b[?7h\n")
	}
	v.drawn = lines
	_, _ = out.WriteTo(v.screen)
}
