//go:build unix

package terminal

import (
	"context"
	"os"
	"os/signal"
	"syscall"
)

// watchSize returns a function that waits until the size may have changed, and is false once ctx has ended.
func watchSize(ctx context.Context) func() bool {
	changes := make(chan os.Signal, 1)
	signal.Notify(changes, syscall.SIGWINCH)
	return func() bool {
		select {
		case <-changes:
			return true
		case <-ctx.Done():
			signal.Stop(changes)
			return false
		}
	}
}
