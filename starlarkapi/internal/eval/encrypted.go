package eval

import (
	"errors"
	"slices"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// CannotOpen places an error of package encrypted. what is "this file" or the like.
func CannotOpen(pos runtime.Pos, what string, err error) *runtime.Diagnostic {
	return &runtime.Diagnostic{Pos: pos, Summary: "cannot open " + what + ": " + err.Error(), Hint: hint.Of(err), Cause: err}
}

// Decrypted declares a value that was encrypted. State keeps it by name, which must be the same in every
// checkout. Until read gives it to the script, it is not masked if it is short enough to stand in any text by chance.
func (e *Evaluation) Decrypted(name string, pos runtime.Pos, value runtime.Value) (read func() *deferred.Value) {
	if e.Late { // it can add no variable
		secret := e.AddSecret(value.Secret())
		return func() *deferred.Value { return secret }
	}
	value = value.SecretVariable(name)
	secret, index := deferred.NewSecret(value), len(e.Variables)
	e.Variables = append(e.Variables, runtime.Variable{Pos: pos, Name: name, Secret: true, Unread: true, Value: value})
	return func() *deferred.Value {
		if !e.finished && e.Variables[index].Unread {
			e.Variables[index].Unread = false
			e.AddSecret(value)
		}
		return secret
	}
}

// Locked stands in for a secret whose key is missing, as the diagnostic says. `check` takes it to be
// unknown, and whatever else needs it fails with that diagnostic. kind is its type, or empty.
func (e *Evaluation) Locked(missing *runtime.Diagnostic, kind string) *deferred.Value {
	return deferred.NewLocked(missing, kind, func() error {
		if e.stopAtState || e.GoOnWithout(missing) != nil {
			return missing
		}
		e.LacksInput = true
		return deferred.ErrReported
	})
}

// GoOnWithout notes that what could not be opened may change what the script declares, so that the
// program can be checked and not run. It returns missing if that is too late, or more than a key is amiss.
func (e *Evaluation) GoOnWithout(missing *runtime.Diagnostic) error {
	if e.finished || e.Parent != nil || !errors.Is(missing, encrypted.ErrNoKey) {
		return missing
	}
	if !slices.ContainsFunc(e.unopened, func(noted *runtime.Diagnostic) bool { return noted.Pos == missing.Pos }) {
		e.unopened = append(e.unopened, missing)
	}
	return nil
}
