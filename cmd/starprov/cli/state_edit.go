package cli

import (
	"context"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/runtime"
)

func stateMoveCommand() command {
	return command{
		name:     "state mv",
		operands: "ADDRESS NEW_ADDRESS",
		summary:  "Rename a resource, a task or a module in state",
		details:  "moved(old, new) in the script does the same, for everyone who runs it.",
		define: editState("Moved to ", func(ctx context.Context, s *openState, operands []string, options runtime.Options) ([]string, error) {
			return runtime.MoveInState(ctx, s.db, operands[0], operands[1], options)
		}),
	}
}

func stateRemoveCommand() command {
	return command{
		name:     "state rm",
		operands: "ADDRESS...",
		summary:  "Forget what matches, without deleting it",
		details:  "No destroy step runs. `starprov state restore` undoes it.",
		define: editState("Forgot ", func(ctx context.Context, s *openState, patterns []string, options runtime.Options) ([]string, error) {
			return runtime.RemoveFromState(ctx, s.db, patterns, options)
		}),
	}
}

func stateForgetKeyCommand() command {
	return command{
		name:     "state forget-key",
		operands: "HOST",
		summary:  "Forget a pinned host key, so that a new one is accepted",
		define: editState("Forgot the host key of ", func(ctx context.Context, s *openState, operands []string, options runtime.Options) ([]string, error) {
			return runtime.ForgetHostKeys(ctx, s.db, operands[0], options)
		}),
	}
}

// editState defines a command that changes state, and prints each name that edit returns after report.
func editState(report string, edit func(context.Context, *openState, []string, runtime.Options) ([]string, error)) func(*pflag.FlagSet) action {
	return func(flags *pflag.FlagSet) action {
		var options runtime.Options
		addLockFlag(flags, &options.LockTimeout)
		return withState(flags, func(ctx context.Context, s *openState, operands []string) error {
			names, err := edit(ctx, s, operands, s.script.runtimeOptions(options))
			if err != nil {
				return err
			}
			return s.env.printLines(report, names)
		})
	}
}
