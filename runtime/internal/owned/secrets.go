package owned

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/value"
)

// warnOfReadableSecret says when a state that is not encrypted gets a secret that no variable can seal.
// What the built-in library reads and keeps under secret = True is only paths and settings.
func (k *keeper) warnOfReadableSecret(ctx context.Context, st *steps.Step, things []steps.Thing) {
	store := k.book.store
	if st.Operation == nil || st.Standard != "" || store.Encrypts == nil || !slices.ContainsFunc(things, k.isUnsealable) {
		return
	}
	encrypts, err := store.Encrypts(ctx)
	if encrypts || err != nil { // the commit reports a store that is out of reach
		return
	}
	store.Warn(&diag.Diagnostic{
		Pos:     st.Pos,
		Address: k.task.Address.String(),
		Summary: "state keeps a secret that " + st.Operation.Name + " has given to host.own, and is not encrypted",
		Hint:    "encrypt the state, or have the undo steps read the secret on the host",
	})
}

func (k *keeper) isUnsealable(thing steps.Thing) bool {
	kept := []value.Value{thing.Key, thing.Path}
	for _, undo := range thing.Undo {
		kept = append(kept, undo.Arguments)
	}
	return hasSecretOfNoVariable(k.book.store.Secrets.ClassifyAll(value.List(kept...)))
}

func hasSecretOfNoVariable(v value.Value) bool {
	if v.IsSecret() {
		return len(value.DeepSecrecyOf(v).Variables) == 0
	}
	return slices.ContainsFunc(slices.Collect(v.Items()), hasSecretOfNoVariable)
}
