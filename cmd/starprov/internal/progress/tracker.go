package progress

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/runtime"
)

type stage uint8

const (
	pending stage = iota
	active
	done
	failed
	heldBack
	stages
)

// tracker follows a run's events, and knows which addresses are running, waiting, done or failed.
type tracker struct {
	began   time.Time
	planned []*runtime.Change
	stageOf map[string]stage
	counts  [stages]int
	active  map[string]*work
	arrived int
	steps   runtime.StepCounts
}

// work is what one address is doing now.
type work struct {
	address     string
	order       int
	since       time.Time
	step, steps int
	role        runtime.StepRole
	ended       runtime.StepCounts
	doing       string
	lastLine    string
	waitingFor  string
	done, total int64
}

func newTracker() *tracker {
	return &tracker{stageOf: map[string]stage{}, active: map[string]*work{}}
}

func (b *tracker) event(e runtime.Event) {
	if b.began.IsZero() && e.Kind != runtime.Warning {
		b.began = e.Time
	}
	b.steps.Count(e)
	switch e.Kind {
	case runtime.Warning:
	case runtime.Planned:
		b.planned = append(b.planned, e.Plan.Changes...)
		for _, change := range e.Plan.Changes {
			b.move(change.Address, pending)
		}
	case runtime.Finished, runtime.Unchanged:
		b.move(e.Address, done)
	case runtime.Failed:
		b.move(e.Address, failed)
	case runtime.HeldBack:
		b.move(e.Address, heldBack)
	default:
		if e.Address != "" {
			b.workOn(e).update(e)
		}
	}
}

func (b *tracker) move(address string, to stage) {
	if from, known := b.stageOf[address]; known {
		b.counts[from]--
	}
	b.stageOf[address] = to
	b.counts[to]++
	delete(b.active, address)
}

func (b *tracker) workOn(e runtime.Event) *work {
	w := b.active[e.Address]
	if w == nil {
		b.move(e.Address, active)
		b.arrived++
		w = &work{address: e.Address, order: b.arrived, since: e.Time}
		b.active[e.Address] = w
	}
	return w
}

func (w *work) update(e runtime.Event) {
	w.waitingFor = ""
	w.ended.Count(e)
	switch e.Kind {
	case runtime.Started:
		w.since, w.doing = e.Time, render.WordingOf(e.Action).Doing
	case runtime.StepStarted:
		w.role = e.Role
		w.step = e.Step
		w.steps = e.Steps
		w.doing = e.Text
		w.lastLine = ""
		w.total = 0
	case runtime.Waiting:
		w.waitingFor = e.Text
	case runtime.Progress:
		w.done = e.Done
		w.total = e.Total
	case runtime.OutputLine:
		if strings.TrimSpace(e.Text) != "" {
			w.lastLine = e.Text
		}
	}
}

// oldestFirst lists the active work. What has run longest is what a watcher wonders about.
func (b *tracker) oldestFirst() []*work {
	return slices.SortedFunc(maps.Values(b.active), func(x, y *work) int { return cmp.Compare(x.order, y.order) })
}

func (b *tracker) ended() int { return b.counts[done] + b.counts[failed] + b.counts[heldBack] }

// totals gives "12/50 done, 30 running, 7 waiting, 1 failed".
func (b *tracker) totals() string {
	waiting := 0
	for _, w := range b.active {
		if w.waitingFor != "" {
			waiting++
		}
	}
	text := fmt.Sprintf("%d/%d done", b.counts[done], len(b.stageOf))
	for _, part := range []struct {
		count int
		word  string
	}{
		{b.counts[active] - waiting, "running"}, {b.counts[pending] + waiting, "waiting"},
		{b.counts[failed], "failed"}, {b.counts[heldBack], "held back"},
	} {
		if part.count > 0 {
			text += fmt.Sprintf(", %d %s", part.count, part.word)
		}
	}
	return text
}

// clock gives the time since start in whole seconds.
func clock(start, now time.Time) string { return max(0, now.Sub(start)).Truncate(time.Second).String() }
