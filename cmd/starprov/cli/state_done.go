package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/runtime"
)

func stateDoneCommand() command {
	return command{
		name:     "state done",
		operands: "ADDRESS...",
		summary:  "Record tasks as having succeeded, without running them",
		details: `A resource's address stands for all its tasks. They run again once they change.
It contacts no host. ` + "`starprov state restore`" + ` undoes it.`,
		define: defineStateDone,
	}
}

func defineStateDone(flags *pflag.FlagSet) action {
	var options runtime.Options
	addLockFlag(flags, &options.LockTimeout)
	source := addScriptFlags(flags).withPath(flags)
	store := addStoreFlags(flags)
	return func(ctx context.Context, env *environment, patterns []string) error {
		s, program, err := source.evaluate(ctx, env, nil)
		if err != nil {
			return err
		}
		db, err := store.open(s, program.State)
		if err != nil {
			return err
		}
		defer db.Close()
		marked, err := runtime.MarkDone(ctx, program, db, patterns, s.runtimeOptions(options))
		if err != nil {
			return err
		}
		if len(marked) == 0 {
			return env.printLines("", []string{"Those tasks are done already."})
		}
		return env.printLines("Recorded as done: ", marked)
	}
}
