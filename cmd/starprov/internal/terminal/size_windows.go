package terminal

import (
	"context"
	"time"
)

// watchSize polls, as Windows has no signal for a new size.
func watchSize(ctx context.Context) func() bool {
	return func() bool {
		select {
		case <-time.After(250 * time.Millisecond):
			return true
		case <-ctx.Done():
			return false
		}
	}
}
