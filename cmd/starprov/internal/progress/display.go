// Package progress shows a run as it happens, and keeps its logs.
package progress

import (
	"bufio"
	"io"
	"sync"
	"time"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/runtime"
)

// refreshInterval is how often buffered lines are written and the live view is drawn.
const refreshInterval = 100 * time.Millisecond

// View shows or stores events. A Display makes one call at a time. A view drops what it cannot
// write: a closed terminal must not stop the work.
type View interface {
	event(runtime.Event)
	// refresh brings what is shown up to date.
	refresh(now time.Time)
	// flush writes all that is pending, and leaves the terminal to others.
	flush()
}

// Display passes events to views, and keeps those fresh. Its methods may be called concurrently.
type Display struct {
	mu     sync.Mutex
	views  []View
	pauses int

	stop    chan struct{}
	stopped sync.WaitGroup
}

// Start returns a Display, which the caller must close.
func Start(views ...View) *Display {
	d := &Display{views: views, stop: make(chan struct{})}
	d.stopped.Go(d.keepFresh)
	return d
}

func (d *Display) keepFresh() {
	ticker := time.NewTicker(refreshInterval)
	defer ticker.Stop()
	for {
		select {
		case <-d.stop:
			return
		case now := <-ticker.C:
			d.each(func(view View) {
				if d.pauses == 0 {
					view.refresh(now)
				}
			})
		}
	}
}

func (d *Display) each(do func(View)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for _, view := range d.views {
		do(view)
	}
}

// Event shows an event.
func (d *Display) Event(e runtime.Event) { d.each(func(view View) { view.event(e) }) }

// Pause leaves the terminal to the caller until resume is called. The run goes on meanwhile.
func (d *Display) Pause() (resume func()) {
	d.countPause(1)
	d.each(View.flush)
	return func() { d.countPause(-1) }
}

func (d *Display) countPause(change int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pauses += change
}

// Close writes all that is pending.
func (d *Display) Close() {
	close(d.stop)
	d.stopped.Wait()
	d.each(View.flush)
}

// TellingImports returns view, to which an import is not an update. It notes them in imports.
func TellingImports(view View, imports render.Imports) View { return importView{view, imports} }

type importView struct {
	View
	imports render.Imports
}

func (v importView) event(e runtime.Event) {
	if e.Kind == runtime.Planned {
		v.imports.Note(e.Plan)
	}
	e.Action = v.imports.Action(e.Address, e.Action)
	v.View.event(e)
}

// JSON returns a view that writes one event a line.
func JSON(w io.Writer) View { return jsonView{newBuffer(w)} }

type jsonView struct{ out *bufio.Writer }

func (v jsonView) event(e runtime.Event) { _ = render.EventJSON(v.out, e) }
func (v jsonView) refresh(time.Time)     { v.flush() }
func (v jsonView) flush()                { v.out.Flush() }

func newBuffer(w io.Writer) *bufio.Writer { return bufio.NewWriterSize(w, 64<<10) }
