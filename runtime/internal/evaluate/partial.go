package evaluate

import (
	"context"

	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

func (e *Evaluator) partial(ctx context.Context, parts *program.Parts, inputs []value.Value) (value.Value, error) {
	result, err := parts.Compute(program.WithFunctions(e.Apply.Attach(ctx), e.Functions), inputs)
	if err != nil {
		return value.Value{}, problem.Locate(err, "", parts.Pos, nil)
	}
	if !result.HasSecret() {
		return result, nil
	}
	derived := e.deriveSecrets(result, inputs).WithNative(result.Native())
	e.Secrets.Hide(derived)
	return derived, nil
}

// deriveSecrets tells each secret part of v which of the inputs' variables it may come from.
func (e *Evaluator) deriveSecrets(v value.Value, inputs []value.Value) value.Value {
	switch {
	case v.IsSecret():
		e.Secrets.NoteNewSecret(v) // it may have been through sensitive(...)
		return e.Secrets.Derive(v, inputs)
	case v.HasSecret():
		v, _ = value.MapItems(v, func(item value.Value) (value.Value, error) { return e.deriveSecrets(item, inputs), nil })
	}
	return v
}
