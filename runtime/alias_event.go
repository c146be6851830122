package runtime

import "github.com/starprov/starprov/runtime/event"

// EventKind says what an [Event] reports. See [event.EventKind].
type EventKind = event.EventKind

// The kinds of event. Work on an address is Started and then Finished or Failed, or else Unchanged or
// HeldBack. A replacement may be started twice: once to Delete and once to Create.
const (
	Planned     = event.Planned
	Started     = event.Started
	StepStarted = event.StepStarted
	StepSkipped = event.StepSkipped
	StepEnded   = event.StepEnded
	OutputLine  = event.OutputLine
	Waiting     = event.Waiting
	Progress    = event.Progress
	Transferred = event.Transferred
	Finished    = event.Finished
	Unchanged   = event.Unchanged
	Failed      = event.Failed
	HeldBack    = event.HeldBack
	Warning     = event.Warning
)

// Event is something that happened in a run. See [event.Event].
type Event = event.Event

// Result says how an apply ended. See [event.Result].
type Result = event.Result

// Outcome is a change that was made. See [event.Outcome].
type Outcome = event.Outcome

// Failure is work that failed. See [event.Failure].
type Failure = event.Failure

// StepOutcome says how a step ended. See [event.StepOutcome].
type StepOutcome = event.StepOutcome

// The outcomes of a step.
const (
	OutcomeChanged   = event.OutcomeChanged
	OutcomeUnchanged = event.OutcomeUnchanged
	OutcomeSkipped   = event.OutcomeSkipped
	OutcomeFailed    = event.OutcomeFailed
)

// StepCounts counts steps by their outcomes. See [event.StepCounts].
type StepCounts = event.StepCounts
