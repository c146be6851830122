package steps

import (
	"fmt"
	"time"
)

// ExitError is a command's exit with a status that was not accepted.
type ExitError struct{ Code int }

func (e *ExitError) Error() string { return fmt.Sprintf("exit status %d", e.Code) }

// TimeoutError is the end of a step's time limit.
type TimeoutError struct {
	Limit time.Duration
	// Detail says what the step was still waiting for, if that is known.
	Detail string
}

func (e *TimeoutError) Error() string {
	if e.Detail == "" {
		return fmt.Sprintf("timed out after %s", e.Limit)
	}
	return fmt.Sprintf("timed out after %s: %s", e.Limit, e.Detail)
}

// Hint says what to do about it.
func (e *TimeoutError) Hint() string { return "if it needs longer, raise the step's timeout" }
