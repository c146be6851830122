package operations

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// origin names the maker's function from one evaluation to the next. It is empty for a closure, which
// its name does not tell from its siblings.
func (m *maker) origin() string {
	if m.fn.NumFreeVars() > 0 || m.fn.Name() == "lambda" {
		return ""
	}
	return deferred.PosOf(m.fn.Position()).File + ":" + m.fn.Name()
}

// remaker returns the Remake of an operation of m's that has this reach.
func (m *maker) remaker(scope *eval.Evaluation, reached *reach) func(string) *runtime.Operation {
	return func(origin string) *runtime.Operation {
		makers := append(slices.Clip(reached.makers), m)
		if i := slices.IndexFunc(makers, func(other *maker) bool { return other.origin() == origin }); i >= 0 {
			b := &body{fn: makers[i].fn, scope: scope, files: reached.files, byName: true}
			return &runtime.Operation{Name: makers[i].name, Origin: origin, Digest: reached.digest, Run: b.run}
		}
		for _, other := range reached.operations {
			if remade := other.Remake(origin); remade != nil {
				return remade
			}
		}
		return nil
	}
}

// given returns the function's arguments, as [deferred.PackCall] has them.
func (b *body) given(arguments runtime.Value) starlark.Value {
	if !b.byName {
		return b.inputs.Fill(arguments.Get("inputs"))
	}
	var named []starlark.Tuple
	for name, v := range arguments.Get("arguments").Fields() {
		named = append(named, starlark.Tuple{starlark.String(name), deferred.FromValueKeepingSecrets(v)})
	}
	return deferred.PackCall(nil, named)
}
