package cli

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"syscall"
)

// interruptible returns a context that ends at the first Ctrl-C, SIGTERM or SIGHUP, so that work
// stops cleanly and is recorded. A second Ctrl-C quits at once.
func interruptible(env *environment) context.Context {
	ctx, cancel := context.WithCancel(context.Background())
	signals := make(chan os.Signal, 2)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	if !signal.Ignored(syscall.SIGHUP) { // nohup asks us to go on
		signal.Notify(signals, syscall.SIGHUP)
	}
	go func() {
		<-signals
		cancel()
		// CI runners and closing terminals repeat their signals; only a person's Ctrl-C means "now".
		for received := range signals {
			if received == os.Interrupt {
				fmt.Fprintln(env.stderr, "\nQuit. Work that was running may go on, and the next apply runs it again.")
				os.Exit(statusInterrupted)
			}
		}
	}()
	return ctx
}

// surviveClosedOutput makes a write to a closed pipe an error instead of the end of the process, so
// that `starprov apply | head` cannot cut an apply short. Ignoring the signal would do that too, but
// local commands would inherit it.
func surviveClosedOutput() {
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
}
