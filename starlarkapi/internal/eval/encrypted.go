package eval

import (
	"errors"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/encrypted"
	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// CannotOpen places an error of package encrypted. what is "this file" or the like.
func CannotOpen(pos runtime.Pos, what string, err error) *runtime.Diagnostic {
	return &runtime.Diagnostic{Pos: pos, Summary: "cannot open " + what + ": " + err.Error(), Hint: hint.Of(err), Cause: err}
}

// Decrypted returns a value that was encrypted, as a secret. State keeps it by name, which must be the
// same in every checkout and differ from that of any other value.
func (e *Evaluation) Decrypted(name string, pos runtime.Pos, value runtime.Value) starlark.Value {
	if value.IsNull() {
		return starlark.None
	}
	if e.Late { // it can add no variable
		return e.AddSecret(value.Secret())
	}
	known := Local[decrypted](e)
	if known.byName[name] == nil {
		value = value.SecretVariable(name)
		e.Variables = append(e.Variables, runtime.Variable{Pos: pos, Name: name, Secret: true, Value: value})
		known.add(name, e.AddSecret(value))
	}
	return known.byName[name]
}

type decrypted struct{ byName map[string]*deferred.Value }

func (d *decrypted) add(name string, v *deferred.Value) {
	if d.byName == nil {
		d.byName = map[string]*deferred.Value{}
	}
	d.byName[name] = v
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
