// Package patience lets a test of a time limit be quick on an idle machine, and still pass on a busy one.
package patience

import "time"

// Escalate is for a limit that must run out, but only after the work has got far enough. It calls try
// with first, and while that fails with 3, 9 and 27 times as much. It returns the last error.
func Escalate(first time.Duration, try func(limit time.Duration) error) (err error) {
	for _, factor := range []time.Duration{1, 3, 9, 27} {
		err = try(factor * first)
		if err == nil {
			break
		}
	}
	return err
}
