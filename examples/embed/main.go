// Embed is the starprov command with builtins, a provider, a kind of connection and a kind of step of its own.
//
//	go run ./examples/embed -C examples/embed apply
//
// Every other command knows them too: try check, plan, test, `state list` and `doc banner`.
package main

import (
	"github.com/starprov/starprov/cmd/starprov/cli"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

func main() {
	cli.Main(cli.Options{
		Version:       "embed-1.0",
		Builtins:      []starlarkapi.Builtin{banner, site, stamp},
		Providers:     map[string]runtime.ProviderFactory{"tickets": newTickets},
		Communicators: map[string]runtime.Communicator{"site": newSite},
		Steps:         map[runtime.StepKind]runtime.StepRunner{"stamp": stamper{}},
	})
}
