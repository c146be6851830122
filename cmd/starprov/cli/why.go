package cli

import (
	"context"
	"slices"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/render"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
)

func whyCommand() command {
	return command{
		name:     "why",
		operands: "ADDRESS",
		summary:  "Explain what something waits for, and why it would run",
		details:  "ADDRESS is a glob. A resource's address covers its tasks.",
		define:   defineWhy,
	}
}

func defineWhy(flags *pflag.FlagSet) action {
	var options runtime.Options
	flags.BoolVar(&options.NoRefresh, "no-refresh", false, "trust state instead of reading each resource anew")
	source := addScriptFlags(flags).withPath(flags)
	store := addStoreFlags(flags)
	return func(ctx context.Context, env *environment, operands []string) error {
		s, program, err := source.evaluate(ctx, env, nil)
		if err != nil {
			return err
		}
		graph, err := runtime.MakeGraph(program)
		if err != nil {
			return err
		}
		db, err := store.open(s, program.State)
		if err != nil {
			return err
		}
		defer db.Close()
		plan, err := runtime.MakePlan(ctx, program, db, s.runtimeOptions(options))
		if err != nil {
			return err
		}
		recorded, err := recordedAddresses(ctx, program, db)
		if err != nil {
			return err
		}
		return render.Why(env.stdout, operands[0], graph, plan, recorded)
	}
}

// recordedAddresses lists the resources and tasks in state if the program has a late module, whose members no graph shows.
func recordedAddresses(ctx context.Context, program *runtime.Program, store state.Store) (addresses []string, err error) {
	if !slices.ContainsFunc(program.Modules, func(m *runtime.Module) bool { return m.Expand != nil }) {
		return nil, nil
	}
	inventory, err := runtime.Inspect(ctx, store, nil)
	if err != nil {
		return nil, err
	}
	for _, resource := range inventory.Resources {
		addresses = append(addresses, resource.Address)
		for _, task := range resource.Tasks {
			addresses = append(addresses, task.Address)
		}
	}
	return addresses, nil
}
