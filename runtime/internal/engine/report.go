package engine

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/plan"
)

// report is the one way out of a session: it masks and emits events, and gathers the Result.
type report struct {
	problem.Presenter
	events   func(event.Event)
	emitting sync.Mutex

	mu         sync.Mutex
	done       []event.Outcome
	deleted    map[address.Address]int // where in done an address was deleted
	failures   []*event.Failure
	notStarted []string
	// ended holds the work that this run has done or given up, with the failure that stopped it.
	// Later rounds leave it alone.
	ended map[string]*event.Failure
	// warnings gathers the warnings while a plan is made, which then shows them.
	warnings []error
	planning bool
}

// interrupted stands in for a failure where work is stopped by Ctrl-C or by a loss of state.
var interrupted = &event.Failure{}

func newReport(p problem.Presenter, events func(event.Event)) *report {
	return &report{Presenter: p, events: events, deleted: map[address.Address]int{}, ended: map[string]*event.Failure{}}
}

func (r *report) emit(e event.Event) {
	if r.events == nil {
		return
	}
	if e.Time = time.Now(); e.Kind != event.OutputLine {
		e.Text = r.Masker.Text(e.Text)
	}
	r.emitting.Lock()
	defer r.emitting.Unlock()
	r.events(e)
}

func (r *report) warn(warning error) {
	r.mu.Lock()
	planning := r.planning
	if planning {
		r.warnings = append(r.warnings, warning)
	}
	r.mu.Unlock()
	if !planning {
		for _, d := range diag.Diagnostics(warning) {
			r.emit(event.Event{Kind: event.Warning, Address: d.Address, Diagnostic: r.Present(d)})
		}
	}
}

// gatherWarnings keeps warnings back until the function that it returns hands them over. Those of a
// plan that failed stay for the next.
func (r *report) gatherWarnings() func() []*diag.Diagnostic {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planning = true
	return func() []*diag.Diagnostic {
		r.mu.Lock()
		defer r.mu.Unlock()
		gathered := errors.Join(r.warnings...)
		r.planning, r.warnings = false, nil
		return diag.Diagnostics(r.PresentAll(gathered))
	}
}

// attempt is work on an address that has started.
type attempt struct {
	*report
	address address.Address
	action  plan.Action
	began   time.Time
}

func (r *report) start(addr address.Address, action plan.Action) attempt {
	r.emit(event.Event{Kind: event.Started, Address: addr.String(), Action: action})
	return attempt{r, addr, action, time.Now()}
}

func (a attempt) finish() {
	a.mu.Lock()
	if at, ok := a.deleted[a.address]; ok && (a.action == plan.Create || a.action == plan.Replace) {
		a.done[at].Action = a.action
	} else {
		if a.action == plan.Delete {
			a.deleted[a.address] = len(a.done)
		}
		a.done = append(a.done, event.Outcome{Address: a.address.String(), Action: a.action})
	}
	a.mu.Unlock()
	a.emit(event.Event{Kind: event.Finished, Address: a.address.String(), Action: a.action, Elapsed: time.Since(a.began)})
}

// fail records a root cause. Output is the end of what a failed step wrote.
func (a attempt) fail(err error, output []string) *event.Failure {
	all := diag.Diagnostics(err)
	d := *all[0]
	for _, other := range all[1:] {
		d.Notes = append(slices.Clip(d.Notes), diag.Note{Pos: other.Pos, Text: strings.TrimSpace(other.Summary + "\n" + other.Detail)})
	}
	d.Address = a.address.String()
	failure := &event.Failure{Address: a.address.String(), Diagnostic: a.Present(&d), Output: output}
	a.mu.Lock()
	a.failures = append(a.failures, failure)
	a.mu.Unlock()
	a.emit(event.Event{Kind: event.Failed, Address: a.address.String(), Action: a.action, Diagnostic: failure.Diagnostic, Elapsed: time.Since(a.began)})
	return failure
}

// end notes that a later round is not to work on key again.
func (r *report) end(key string, failure *event.Failure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended[key] = failure
}

func (r *report) hasEnded(key string) (failure *event.Failure, ended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	failure, ended = r.ended[key]
	return failure, ended
}

// holdBack notes planned work that cannot start because of cause.
func (r *report) holdBack(addr address.Address, action plan.Action, cause *event.Failure) {
	if cause.Address == addr.String() {
		return
	}
	r.mu.Lock()
	if cause == interrupted {
		r.notStarted = append(r.notStarted, addr.String())
	} else {
		cause.HeldBack = append(cause.HeldBack, addr.String())
	}
	r.mu.Unlock()
	if cause != interrupted {
		r.emit(event.Event{Kind: event.HeldBack, Address: addr.String(), Action: action, Text: cause.Address})
	}
}

func (r *report) result() *event.Result {
	result := &event.Result{Done: r.done, NotStarted: sortedSet(r.notStarted)}
	for _, failure := range r.failures {
		failure.HeldBack = sortedSet(failure.HeldBack)
		result.Failed = append(result.Failed, *failure)
	}
	slices.SortStableFunc(result.Failed, func(a, b event.Failure) int { return strings.Compare(a.Address, b.Address) })
	return result
}
