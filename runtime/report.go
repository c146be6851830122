package runtime

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"
)

// report is the one way out of a session: it masks and emits events, and gathers the Result.
type report struct {
	presenter
	events   func(Event)
	emitting sync.Mutex

	mu         sync.Mutex
	done       []Outcome
	deleted    map[string]int // where in done an address was deleted
	failures   []*Failure
	notStarted []string
	// ended holds the work that this run has done or given up, with the failure that stopped it.
	// Later rounds leave it alone.
	ended map[string]*Failure
	// warnings gathers the warnings while a plan is made, which then shows them.
	warnings []error
	planning bool
}

// interrupted stands in for a failure where work is stopped by Ctrl-C or by a loss of state.
var interrupted = &Failure{}

func newReport(p presenter, events func(Event)) *report {
	return &report{presenter: p, events: events, deleted: map[string]int{}, ended: map[string]*Failure{}}
}

func (r *report) emit(event Event) {
	if r.events == nil {
		return
	}
	if event.Time = time.Now(); event.Kind != OutputLine {
		event.Text = r.masker.Text(event.Text)
	}
	r.emitting.Lock()
	defer r.emitting.Unlock()
	r.events(event)
}

func (r *report) warn(warning error) {
	r.mu.Lock()
	planning := r.planning
	if planning {
		r.warnings = append(r.warnings, warning)
	}
	r.mu.Unlock()
	if !planning {
		for _, d := range Diagnostics(warning) {
			r.emit(Event{Kind: Warning, Address: d.Address, Diagnostic: r.present(d)})
		}
	}
}

// gatherWarnings keeps warnings back until the function that it returns hands them over. Those of a
// plan that failed stay for the next.
func (r *report) gatherWarnings() func() []*Diagnostic {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.planning = true
	return func() []*Diagnostic {
		r.mu.Lock()
		defer r.mu.Unlock()
		gathered := errors.Join(r.warnings...)
		r.planning, r.warnings = false, nil
		return Diagnostics(r.presentAll(gathered))
	}
}

// attempt is work on an address that has started.
type attempt struct {
	*report
	address string
	action  Action
	began   time.Time
}

func (r *report) start(address string, action Action) attempt {
	r.emit(Event{Kind: Started, Address: address, Action: action})
	return attempt{r, address, action, time.Now()}
}

func (a attempt) finish() {
	a.mu.Lock()
	if at, ok := a.deleted[a.address]; ok && (a.action == Create || a.action == Replace) {
		a.done[at].Action = a.action
	} else {
		if a.action == Delete {
			a.deleted[a.address] = len(a.done)
		}
		a.done = append(a.done, Outcome{a.address, a.action})
	}
	a.mu.Unlock()
	a.emit(Event{Kind: Finished, Address: a.address, Action: a.action, Elapsed: time.Since(a.began)})
}

// fail records a root cause. Output is the end of what a failed step wrote.
func (a attempt) fail(err error, output []string) *Failure {
	all := Diagnostics(err)
	d := *all[0]
	for _, other := range all[1:] {
		d.Notes = append(slices.Clip(d.Notes), Note{other.Pos, strings.TrimSpace(other.Summary + "\n" + other.Detail)})
	}
	d.Address = a.address
	failure := &Failure{Address: a.address, Diagnostic: a.present(&d), Output: output}
	a.mu.Lock()
	a.failures = append(a.failures, failure)
	a.mu.Unlock()
	a.emit(Event{Kind: Failed, Address: a.address, Action: a.action, Diagnostic: failure.Diagnostic, Elapsed: time.Since(a.began)})
	return failure
}

// end notes that a later round is not to work on key again.
func (r *report) end(key string, failure *Failure) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.ended[key] = failure
}

func (r *report) hasEnded(key string) (failure *Failure, ended bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	failure, ended = r.ended[key]
	return failure, ended
}

// holdBack notes planned work that cannot start because of cause.
func (r *report) holdBack(address string, action Action, cause *Failure) {
	if cause.Address == address {
		return
	}
	r.mu.Lock()
	if cause == interrupted {
		r.notStarted = append(r.notStarted, address)
	} else {
		cause.HeldBack = append(cause.HeldBack, address)
	}
	r.mu.Unlock()
	if cause != interrupted {
		r.emit(Event{Kind: HeldBack, Address: address, Action: action, Text: cause.Address})
	}
}

func (r *report) result() *Result {
	result := &Result{Done: r.done, NotStarted: sortedSet(r.notStarted)}
	for _, failure := range r.failures {
		failure.HeldBack = sortedSet(failure.HeldBack)
		result.Failed = append(result.Failed, *failure)
	}
	slices.SortStableFunc(result.Failed, func(a, b Failure) int { return strings.Compare(a.Address, b.Address) })
	return result
}
