package owned

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// checkSecrets refuses things with a secret that no variable can seal, unless the state is encrypted.
func (k *keeper) checkSecrets(ctx context.Context, st *steps.Step, things []steps.Thing) error {
	store := k.book.store
	if store.Encrypts == nil || !k.hasUnsealable(k.keptOf(st, things)) {
		return nil
	}
	called := st
	for called.Outer != nil && called.Outer.Standard != "" {
		called = called.Outer
	}
	if called.Standard != "" && !k.hasUnsealable(called.Arguments) {
		return nil // what the built-in library reads and keeps under secret = True is only paths and settings
	}
	encrypts, err := store.Encrypts(ctx)
	if encrypts || err != nil {
		return err
	}
	return problem.New(called.Pos, "for prune, state would have to keep a secret in plain text").
		WithHint("encrypt the state, as with STARPROV_PASSPHRASE; or pass the secret in a secret variable, or have the undo steps read it on the host")
}

// keptOf returns what state may come to keep of things.
func (k *keeper) keptOf(st *steps.Step, things []steps.Thing) value.Value {
	k.book.mu.Lock()
	own, _ := k.open(st)
	mayOwn := k.task.Prunes || own.Prunes
	k.book.mu.Unlock()
	var kept []value.Value
	for _, thing := range things {
		if thing.Origin == program.Removed {
			continue
		}
		kept = append(kept, thing.Key, thing.Path)
		for _, undo := range thing.Undo {
			if mayOwn {
				kept = append(kept, undo.Arguments)
			}
		}
	}
	return value.List(kept...)
}

func (k *keeper) hasUnsealable(v value.Value) bool {
	if v.IsSecret() {
		return len(value.DeepSecrecyOf(k.book.store.Secrets.Classify(v)).Variables) == 0
	}
	return v.HasSecret() && slices.ContainsFunc(slices.Collect(v.Items()), k.hasUnsealable)
}

// sealedSteps returns steps whose secrets state seals whole. It would otherwise keep the text around a
// variable's as it is, and another secret may stand there.
func sealedSteps(list []*steps.Step) (copies []*steps.Step) {
	for _, st := range list {
		kept := *st
		kept.Arguments = sealed(st.Arguments)
		copies = append(copies, &kept)
	}
	return copies
}

func sealed(v value.Value) value.Value {
	switch {
	case v.IsSecret():
		return value.Marked(v, &value.Secrecy{Transformed: true})
	case v.HasSecret():
		return values.MapItems(v, sealed)
	}
	return v
}
