package event

// StepOutcome says how a step ended.
type StepOutcome string

// The outcomes of a step.
const (
	OutcomeChanged   StepOutcome = "changed"
	OutcomeUnchanged StepOutcome = "unchanged"
	OutcomeSkipped   StepOutcome = "skipped"
	OutcomeFailed    StepOutcome = "failed"
)

// StepCounts counts steps by their outcomes. An operation counts as one, whatever it does.
type StepCounts struct {
	Changed, Unchanged, Skipped, Failed int
}

// Count adds the step whose end e reports. It ignores any other event.
func (c *StepCounts) Count(e Event) {
	if e.Kind != StepEnded || e.Depth > 0 {
		return
	}
	switch e.Outcome {
	case OutcomeChanged:
		c.Changed++
	case OutcomeUnchanged:
		c.Unchanged++
	case OutcomeSkipped:
		c.Skipped++
	case OutcomeFailed:
		c.Failed++
	}
}
