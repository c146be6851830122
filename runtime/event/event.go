package event

import (
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// EventKind says what an [Event] reports.
type EventKind string //nolint:revive // it keeps the name of its alias in package runtime

// The kinds of event. Work on an address is Started and then Finished or Failed, or else Unchanged or
// HeldBack. A replacement may be started twice: once to Delete and once to Create.
const (
	// Planned carries the Plan that is about to be carried out, after it was approved. There is
	// one more for each round of deferred work.
	Planned EventKind = "planned"
	Started EventKind = "started"
	// StepStarted names the step in Text.
	StepStarted EventKind = "step"
	// StepSkipped gives the reason in Text.
	StepSkipped EventKind = "skipped"
	// StepEnded gives the step's Outcome, and names it in Text.
	StepEnded EventKind = "step_ended"
	// OutputLine is one line of a command's output, in Text, without its line end.
	OutputLine EventKind = "output"
	// Waiting says in Text what is being waited for: a host, a retry, a turn in a rollout.
	Waiting EventKind = "waiting"
	// Progress counts a transfer's bytes in Done and Total.
	Progress EventKind = "progress"
	// Transferred sums up a transfer in Text.
	Transferred EventKind = "transferred"
	Finished    EventKind = "finished"
	// Unchanged is for planned work that turned out not to be needed.
	Unchanged EventKind = "unchanged"
	Failed    EventKind = "failed"
	// HeldBack names in Text the failure that the work was waiting for.
	HeldBack EventKind = "held_back"
	Warning  EventKind = "warning"
)

// Event is something that happened in a run. Every text in it has its secrets masked.
type Event struct {
	Kind    EventKind
	Time    time.Time
	Address string
	Action  plan.Action
	// Step counts from 1 to Steps among the task's steps of that Role.
	Step, Steps int
	Role        plan.Role
	// Outcome is set for StepEnded. Depth counts the operations around the step, and Step is then the outermost's.
	Outcome StepOutcome
	Depth   int
	Text    string
	// Stderr says that an OutputLine came from the standard error.
	Stderr      bool
	Done, Total int64
	// Elapsed is set when work is Finished or Failed.
	Elapsed time.Duration
	// Diagnostic is set for Failed and Warning.
	Diagnostic *diag.Diagnostic
	Plan       *plan.Plan
}

// Result says how an apply ended.
type Result struct {
	// Done lists what changed, with the action that was really taken.
	Done []Outcome
	// Failed lists the root causes only.
	Failed []Failure
	// NotStarted lists the planned work that an interruption, or a loss of state, kept from starting.
	NotStarted []string
	// LeftOver lists work that a later round came to and that was not approved, and approved work that
	// could not start though nothing failed. The Reason of the latter says why.
	LeftOver []*plan.Change
	// Outputs holds every output that state now has.
	Outputs []value.Field
	// Steps counts the steps that ran, or were skipped.
	Steps StepCounts
}

// Outcome is a change that was made.
type Outcome struct {
	Address string
	Action  plan.Action
}

// Failure is work that failed.
type Failure struct {
	Address string
	// Diagnostic does not name the address in its Summary, so that equal failures read the same.
	Diagnostic *diag.Diagnostic
	// Output holds the last lines that the failed step wrote.
	Output []string
	// HeldBack lists the planned work that waited for this.
	HeldBack []string
}
