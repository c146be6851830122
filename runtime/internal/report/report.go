// Package report is the one way out of a run: it masks and emits events, and gathers the result.
package report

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

// Report may be used concurrently.
type Report struct {
	presenter problem.Presenter
	events    func(event.Event)
	emitting  sync.Mutex

	mu   sync.Mutex
	done []event.Outcome
	// deleted says where in done an address was deleted, so that its creation makes that a replacement.
	deleted    map[address.Address]int
	failures   []*event.Failure
	notStarted []address.Address
	heldBack   map[heldBack]bool
	steps      event.StepCounts
	// warnings gathers the warnings while a plan is made, which then shows them.
	warnings []error
	planning bool
}

type heldBack struct {
	address address.Address
	cause   *event.Failure
}

// Interrupted stands in for a failure where work is stopped by Ctrl-C or by a loss of state.
var Interrupted = &event.Failure{}

// New returns a report that sends its events to events, which may be nil.
func New(presenter problem.Presenter, events func(event.Event)) *Report {
	return &Report{presenter: presenter, events: events, deleted: map[address.Address]int{}, heldBack: map[heldBack]bool{}}
}

// Emit sends an event. The text of an output line must be masked already.
func (r *Report) Emit(e event.Event) {
	if e.Kind == event.StepEnded {
		r.mu.Lock()
		r.steps.Count(e)
		r.mu.Unlock()
	}
	if r.events == nil {
		return
	}
	e.Time = time.Now()
	if e.Kind != event.OutputLine {
		e.Text = r.presenter.Masker.Text(e.Text)
	}
	r.emitting.Lock()
	defer r.emitting.Unlock()
	r.events(e)
}

// Warn emits a warning, or keeps it for the plan that is being made.
func (r *Report) Warn(warning error) {
	r.mu.Lock()
	planning := r.planning
	if planning {
		r.warnings = append(r.warnings, warning)
	}
	r.mu.Unlock()
	if planning {
		return
	}
	for _, d := range diag.Diagnostics(warning) {
		r.Emit(event.Event{Kind: event.Warning, Address: d.Address, Diagnostic: r.presenter.Present(d)})
	}
}

// GatherWarnings keeps warnings back until the function that it returns hands them over. Those of a
// plan that failed stay for the next.
func (r *Report) GatherWarnings() func() []*diag.Diagnostic {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planning = true
	return func() []*diag.Diagnostic {
		r.mu.Lock()
		defer r.mu.Unlock()
		gathered := errors.Join(r.warnings...)
		r.planning, r.warnings = false, nil
		return diag.Diagnostics(r.presenter.PresentAll(gathered))
	}
}

// Attempt is work on an address that has started.
type Attempt struct {
	report  *Report
	address address.Address
	action  plan.Action
	began   time.Time
}

// Start reports that work has started.
func (r *Report) Start(addr address.Address, action plan.Action) Attempt {
	r.Emit(event.Event{Kind: event.Started, Address: addr.String(), Action: action})
	return Attempt{r, addr, action, time.Now()}
}

// Finish reports that the work is done, and adds it to the result.
func (a Attempt) Finish() {
	r := a.report
	r.mu.Lock()
	if at, ok := r.deleted[a.address]; ok && (a.action == plan.Create || a.action == plan.Replace) {
		r.done[at].Action = a.action
	} else {
		if a.action == plan.Delete || a.action == plan.Forget {
			r.deleted[a.address] = len(r.done)
		}
		r.done = append(r.done, event.Outcome{Address: a.address.String(), Action: a.action})
	}
	r.mu.Unlock()
	a.FinishUncounted()
}

// FinishUncounted is Finish for a part of work that the result has already.
func (a Attempt) FinishUncounted() {
	a.report.Emit(event.Event{Kind: event.Finished, Address: a.address.String(), Action: a.action, Elapsed: time.Since(a.began)})
}

// Fail records a root cause. Output is the end of what a failed step wrote.
func (a Attempt) Fail(err error, output []string) *event.Failure {
	r := a.report
	all := diag.Diagnostics(err)
	d := *all[0]
	for _, other := range all[1:] {
		d.Notes = append(slices.Clip(d.Notes), diag.Note{Pos: other.Pos, Text: strings.TrimSpace(other.Summary + "\n" + other.Detail)})
	}
	d.Address = a.address.String()
	failure := &event.Failure{Address: d.Address, Diagnostic: r.presenter.Present(&d), Output: output}
	r.mu.Lock()
	r.failures = append(r.failures, failure)
	r.mu.Unlock()
	r.Emit(event.Event{Kind: event.Failed, Address: d.Address, Action: a.action, Diagnostic: failure.Diagnostic, Elapsed: time.Since(a.began)})
	return failure
}

// Needless reports planned work that turned out not to be needed.
func (r *Report) Needless(addr address.Address, action plan.Action) {
	r.Emit(event.Event{Kind: event.Unchanged, Address: addr.String(), Action: action})
}

// HoldBack notes planned work that cannot start because of cause.
func (r *Report) HoldBack(addr address.Address, action plan.Action, cause *event.Failure) {
	if cause.Address == addr.String() {
		return
	}
	r.mu.Lock()
	if r.heldBack[heldBack{addr, cause}] { // a replacement has two parts
		r.mu.Unlock()
		return
	}
	r.heldBack[heldBack{addr, cause}] = true
	if cause == Interrupted {
		r.notStarted = append(r.notStarted, addr)
	} else {
		cause.HeldBack = append(cause.HeldBack, addr.String())
	}
	r.mu.Unlock()
	if cause != Interrupted {
		r.Emit(event.Event{Kind: event.HeldBack, Address: addr.String(), Action: action, Text: cause.Address})
	}
}

// Result returns what was done, what failed and what never started. Nothing else may be running.
func (r *Report) Result() *event.Result {
	result := &event.Result{Done: r.done, Steps: r.steps, NotStarted: address.Strings(address.SortedSet(r.notStarted))}
	for _, failure := range r.failures {
		slices.Sort(failure.HeldBack)
		result.Failed = append(result.Failed, *failure)
	}
	slices.SortStableFunc(result.Failed, func(a, b event.Failure) int { return strings.Compare(a.Address, b.Address) })
	return result
}
