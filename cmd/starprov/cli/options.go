package cli

import (
	"maps"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/loopback"
	"github.com/starprov/starprov/starlarkapi"
)

// Options is what a program adds to the command. The zero value gives starprov itself.
type Options struct {
	// Version is what the command `version` prints. If it is empty, the version that the Go tools
	// recorded for the main module is printed.
	Version string
	// Builtins adds functions to scripts and their tests. `doc`, completion and the language server
	// describe them too.
	Builtins []starlarkapi.Builtin
	// Providers adds providers, each under the source that scripts give to provider(...). Such a
	// source is never looked for in a registry.
	Providers map[string]runtime.ProviderFactory
	// Communicators adds kinds of connection, each under the kind that a builtin gives to
	// [starlarkapi.Call.Connection].
	Communicators map[string]runtime.Communicator
	// Steps adds kinds of step, each under the kind that a builtin gives to [starlarkapi.Call.Step].
	Steps map[runtime.StepKind]runtime.StepRunner
}

// extend returns options with all that is compiled into the program.
func (o Options) extend(options runtime.Options) runtime.Options {
	options.Providers = o.providers()
	options.Communicators = o.Communicators
	options.Steps = o.Steps
	return options
}

// providers returns the providers that are compiled in, and so are not plugins.
func (o Options) providers() map[string]runtime.ProviderFactory {
	providers := map[string]runtime.ProviderFactory{"loopback": loopback.New}
	maps.Copy(providers, o.Providers)
	return providers
}

// allBuiltins returns the language's builtins and then the program's, each with a heading to go under.
func (o Options) allBuiltins() []starlarkapi.Builtin {
	all := starlarkapi.Builtins()
	for _, builtin := range o.Builtins {
		if builtin.Group == "" {
			builtin.Group = "Added by this program"
		}
		all = append(all, builtin)
	}
	return all
}
