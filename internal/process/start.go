// Package process has what all code needs that runs commands on this machine as a login would.
package process

import (
	"os"
	"os/exec"
	"os/signal"
	"sync"
	"syscall"
)

// dispositions is held while signals are caught that are otherwise ignored.
var dispositions sync.Mutex

// Start starts cmd with SIGHUP and SIGINT at their defaults, also if this process ignores them, as it does under nohup.
// A shell could neither trap nor reset them otherwise. cmd should have a session of its own, away from the terminal's signals.
func Start(cmd *exec.Cmd) error {
	dispositions.Lock()
	var ignored []os.Signal
	for _, sent := range []os.Signal{syscall.SIGHUP, os.Interrupt} {
		if signal.Ignored(sent) {
			ignored = append(ignored, sent)
		}
	}
	if len(ignored) == 0 {
		dispositions.Unlock()
		return cmd.Start()
	}
	defer dispositions.Unlock()
	// A child does not inherit a signal that is caught. They are ignored again for the sake of other children, such as git.
	signal.Notify(make(chan os.Signal, 1), ignored...)
	defer signal.Ignore(ignored...)
	return cmd.Start()
}
