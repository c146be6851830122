package runtime

import (
	"context"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/engine"
	"github.com/starprov/starprov/runtime/internal/review"
	savedfile "github.com/starprov/starprov/runtime/internal/saved"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/state"
)

// Apply locks the state, plans, asks options.Approve, and acts. Each effect is committed to the
// store as it happens.
//
// The Result is not nil once acting has begun. The error is then [ErrIncomplete] if work failed or
// was left over, the context's if that ended, or the store's. When ctx ends, Apply stops running
// commands, records what was done, and returns.
func Apply(ctx context.Context, program *Program, store state.Store, options Options) (*Result, error) {
	return engine.Apply(ctx, program, store, engine.Options(options))
}

// MakePlan says what [Apply] would do. It runs no command, contacts no host, takes no lock and
// writes nothing; it only reads local files and asks providers.
//
// With options.Live it also looks at the hosts, and runs there the commands that are declared to change
// nothing. If some could not be looked at, it returns the plan with [ErrIncomplete].
func MakePlan(ctx context.Context, program *Program, store state.Store, options Options) (*Plan, error) {
	return engine.MakePlan(ctx, program, store, engine.Options(options))
}

// Check reports all the errors that can be found in a program with no state, credentials or hosts.
// Warnings go to options.Events.
func Check(ctx context.Context, program *Program, options Options) error {
	return engine.Check(ctx, program, engine.Options(options))
}

// Exec runs a command on each machine that pattern matches, or on the one that has it as its bare name,
// with the connection that the program gives it. Output goes to options.Events. It holds no lock while commands run, and records nothing
// but host keys that were accepted as new. The results are as for [Apply].
func Exec(ctx context.Context, program *Program, store state.Store, pattern string, command comm.Command, options Options) (*Result, error) {
	return engine.Exec(ctx, program, store, pattern, command, engine.Options(options))
}

// Simulate plans a program against an empty state with no provider, host or credentials.
func Simulate(ctx context.Context, program *Program, mocks Mocks) (*Simulation, error) {
	return engine.Simulate(ctx, program, mocks)
}

// MakeGraph returns a program's graph. A late module is one node in it.
func MakeGraph(program *Program) (*Graph, error) {
	return engine.MakeGraph(program)
}

// MatchAddress reports whether a glob matches addr, the resource of a task's address, or a module
// around it. In a glob, * stands for any text, ? for one character and [...] for one of a set.
func MatchAddress(pattern, addr string) bool { return address.Address(addr).Matches(pattern) }

// ShowSaved returns the plan that was saved, to be read. It needs no state, script or provider. [Apply] refuses
// the saved plan unless its changes and outputs are what would be done.
func ShowSaved(saved *SavedPlan) (*Plan, error) {
	bound := plan.BindingOf(saved)
	p, err := review.Decode(bound)
	if err == nil {
		plan.Bind(p, func() savedfile.Binding { return bound })
	}
	return p, err
}
