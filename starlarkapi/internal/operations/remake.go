package operations

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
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

// originFor returns the origin of a step, or "" unless it can be called again with its arguments as data, by name.
func (m *maker) originFor(c *eval.Call, given starlark.Tuple) string {
	isData := starlark.Len(given[0]) < positionalCount(m.fn)
	_, err := c.Engine.Transform(given, func(v starlark.Value) (starlark.Value, error) {
		_, isDeferred := v.(*deferred.Value)
		_, isFunction := v.(starlark.Callable)
		isData = isData && (isDeferred || !isFunction) && declare.StepOf(v) == nil
		return v, nil
	})
	if err != nil || !isData {
		return ""
	}
	return m.origin()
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

// given returns a tuple of the arguments without a name, and a dict of the others.
func (b *body) given(arguments runtime.Value) starlark.Value {
	if !b.byName {
		return b.inputs.Fill(arguments.Get("inputs"))
	}
	var named []starlark.Tuple
	for name, v := range arguments.Get("arguments").Fields() {
		named = append(named, starlark.Tuple{starlark.String(name), deferred.FromValueKeepingSecrets(v)})
	}
	return starlark.Tuple{starlark.Tuple{}, eval.DictOf(named)}
}
