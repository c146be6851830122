package cli

import (
	"context"
	"fmt"
	"sync"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/runtime"
)

// machineOpener calls use with the machine that a name stands for.
type machineOpener func(ctx context.Context, env *environment, name string, use func(*runtime.Machine) error) error

// addMachineFlags adds the flags of the commands that work on one machine.
func addMachineFlags(flags *pflag.FlagSet) machineOpener {
	source := addScriptFlags(flags).withPath(flags)
	store := addStoreFlags(flags)
	return func(ctx context.Context, env *environment, name string, use func(*runtime.Machine) error) error {
		s, program, err := source.evaluate(ctx, env, nil)
		if err != nil {
			return err
		}
		db, err := store.open(s, program.State)
		if err != nil {
			return err
		}
		defer db.Close()
		return runtime.WithMachine(ctx, program, db, name, s.runtimeOptions(runtime.Options{Events: showDelays(env)}), use)
	}
}

// showDelays shows warnings, and each new reason why a machine does not answer.
func showDelays(env *environment) func(runtime.Event) {
	var mu sync.Mutex
	lastReason := ""
	return func(e runtime.Event) {
		mu.Lock()
		defer mu.Unlock()
		switch {
		case e.Kind == runtime.Warning:
			render.Warning(env.stderr, e.Diagnostic)
		case e.Kind == runtime.Waiting && e.Text != lastReason:
			lastReason = e.Text
			fmt.Fprintf(env.stderr, "waiting for %s: %s\n", terminal.Escape(e.Address), terminal.Escape(e.Text))
		}
	}
}
