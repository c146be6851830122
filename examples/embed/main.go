// Embed runs a script from a Go program that adds builtins, a provider and a communicator of its own.
//
//	go run ./examples/embed examples/embed/main.star
package main

import (
	"context"
	"fmt"
	"os"
	"os/signal"
	"path/filepath"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state/sqlite"
	"github.com/starprov/starprov/starlarkapi"
)

func main() {
	if len(os.Args) != 2 {
		fmt.Fprintln(os.Stderr, "usage: embed SCRIPT")
		os.Exit(1)
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := apply(ctx, os.Args[1])
	if stop(); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func apply(ctx context.Context, script string) error {
	program, err := starlarkapi.Evaluate(ctx, script, starlarkapi.Options{Builtins: []starlarkapi.Builtin{banner, site}})
	if err != nil {
		return err
	}
	own := filepath.Join(program.Dir, ".starprov")
	store := sqlite.Open(filepath.Join(own, "embed.db"))
	defer store.Close()

	result, err := runtime.Apply(ctx, program, store, runtime.Options{
		Providers:     map[string]runtime.ProviderFactory{"tickets": newTickets},
		Communicators: map[string]runtime.Communicator{"site": sitesIn(own)},
		Approve: func(_ context.Context, plan *runtime.Plan) error {
			for _, change := range plan.Changes {
				fmt.Printf("plan: %s %s\n", change.Action, change.Address)
			}
			return nil
		},
		Events: func(event runtime.Event) {
			switch event.Kind {
			case runtime.OutputLine:
				fmt.Printf("%s | %s\n", event.Address, event.Text)
			case runtime.Failed, runtime.Warning:
				fmt.Println(event.Diagnostic)
			}
		},
	})
	if err != nil {
		return err
	}
	for _, output := range result.Outputs {
		fmt.Printf("%s = %s\n", output.Key, output.Value)
	}
	return nil
}
