package cli

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
)

func stateHistoryCommand() command {
	return command{
		name:    "state history",
		summary: "List the versions of the state, the present one first",
		define:  defineStateHistory,
	}
}

func defineStateHistory(flags *pflag.FlagSet) action {
	asJSON := flags.Bool("json", false, "print JSON")
	return withState(flags, func(ctx context.Context, s *openState, _ []string) error {
		versions, err := s.db.History(ctx)
		switch {
		case err != nil:
			return err
		case len(versions) == 0:
			return s.neverWritten()
		case *asJSON:
			return render.JSON(s.env.stdout, struct {
				Format   int             `json:"format"`
				Versions []state.Version `json:"versions"`
			}{1, versions})
		}
		const row = "%-8s  %-23s  %s"
		lines := []string{fmt.Sprintf(row, "SERIAL", "TIME", "WRITTEN BY")}
		for _, version := range versions {
			lines = append(lines, fmt.Sprintf(row, strconv.FormatUint(version.Serial, 10), version.Time.UTC().Format(time.DateTime+" MST"), version.Holder))
		}
		return s.env.printLines("", lines)
	})
}

func stateRestoreCommand() command {
	return command{
		name:     "state restore",
		operands: "SERIAL",
		summary:  "Make an earlier version the state",
		details:  "No machine is touched, and what was created since is forgotten. The present\nversion stays in `starprov state history`.",
		define:   defineStateRestore,
	}
}

func defineStateRestore(flags *pflag.FlagSet) action {
	var lockTimeout time.Duration
	addLockFlag(flags, &lockTimeout)
	return withState(flags, func(ctx context.Context, s *openState, operands []string) error {
		snapshot, err := s.loadVersion(ctx, operands[0])
		if err != nil {
			return err
		}
		resources, err := s.replace(ctx, snapshot, fmt.Sprint("state restore ", snapshot.Serial), lockTimeout, true)
		if err != nil {
			return err
		}
		return s.env.printf("Restored version %d, with %s.\n", snapshot.Serial, render.Count(resources, "resource"))
	})
}

func (s *openState) loadVersion(ctx context.Context, serial string) (*state.Snapshot, error) {
	number, err := strconv.ParseUint(serial, 10, 64)
	if err != nil {
		return nil, &runtime.Diagnostic{Summary: fmt.Sprintf("%q is not a version's serial", serial), Hint: "`starprov state history` lists them"}
	}
	return s.db.LoadVersion(ctx, number)
}
