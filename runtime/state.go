package runtime

import (
	"context"

	"github.com/starprov/starprov/runtime/internal/engine"
	"github.com/starprov/starprov/runtime/state"
)

// Inspect reads a state, with the values of any secret variables that are at hand.
func Inspect(ctx context.Context, store state.Store, secretVariables map[string]string) (*Inventory, error) {
	return InspectWith(ctx, store, func(name string) (string, bool) {
		text, ok := secretVariables[name]
		return text, ok
	})
}

// InspectWith is [Inspect] for a caller that cannot list the secret variables. secretVariable, if not
// nil, is asked for each one that the state refers to.
func InspectWith(ctx context.Context, store state.Store, secretVariable func(name string) (value string, ok bool)) (*Inventory, error) {
	return engine.Inspect(ctx, store, secretVariable)
}

// MoveInState renames a resource, a task or a module in a state, and returns the new addresses.
func MoveInState(ctx context.Context, store state.Store, from, to string, options Options) (moved []string, err error) {
	return engine.MoveInState(ctx, store, from, to, engine.Options(options))
}

// RemoveFromState forgets the resources and tasks that patterns match, and returns their addresses.
// Nothing is deleted, and no destroy step runs.
func RemoveFromState(ctx context.Context, store state.Store, patterns []string, options Options) (removed []string, err error) {
	return engine.RemoveFromState(ctx, store, patterns, engine.Options(options))
}

// ForgetHostKeys removes the keys that are pinned for a host, a host:port or a resource's address, so
// that the next connection accepts a new one. It returns their endpoints.
func ForgetHostKeys(ctx context.Context, store state.Store, host string, options Options) (forgotten []string, err error) {
	return engine.ForgetHostKeys(ctx, store, host, engine.Options(options))
}

// Adopt puts objects into a state. It refuses them all if state has one of their addresses.
func Adopt(ctx context.Context, store state.Store, adoptions []Adoption, options Options) error {
	return engine.Adopt(ctx, store, adoptions, engine.Options(options))
}

// MarkDone records the tasks that patterns match as having succeeded as prog declares them, without
// running them, and returns the addresses of those that needed it. It contacts no host.
func MarkDone(ctx context.Context, prog *Program, store state.Store, patterns []string, options Options) (marked []string, err error) {
	return engine.MarkDone(ctx, prog, store, patterns, engine.Options(options))
}
