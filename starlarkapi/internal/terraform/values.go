package terraform

import (
	"path/filepath"
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// handedOut remembers the outputs that a script has read, so that another module gets them with their types
// and with all that is known of them.
type handedOut struct{ terms map[*runtime.Expr]*term.Term }

// fromScript returns a script's value for a module.
func fromScript(e *eval.Evaluation, pos runtime.Pos, expr *runtime.Expr) term.Node {
	if known := eval.Local[handedOut](e).terms[expr]; known != nil {
		return known
	}
	if constant, ok := expr.Constant(); ok {
		constant = withRelativePaths(e.Project.Files.Dir, constant)
		static := term.Typed(constant, cty.DynamicPseudoType)
		if constant.HasSecret() || !constant.IsKnown() {
			return term.Of(pos, runtime.Const(constant), static) // so that state can hold a secret variable's name
		}
		return term.Constant(static)
	}
	parts := program.PartsOf(expr)
	if !slices.Contains([]program.Op{program.OpList, program.OpMap, program.OpModuleField}, parts.Op) {
		return term.Of(pos, expr, cty.DynamicVal)
	}
	items := make([]term.Node, len(parts.Inputs))
	for i, input := range parts.Inputs {
		items[i] = fromScript(e, pos, input)
	}
	switch parts.Op {
	case program.OpList:
		return term.Tuple(items)
	case program.OpMap:
		return term.Object(parts.Keys, items)
	}
	return term.Of(pos, expr, items[0].Whole(pos).Static)
}

// withRelativePaths keeps the place of the checkout out of state.
func withRelativePaths(dir string, v runtime.Value) runtime.Value {
	if !value.HasPath(v) {
		return v
	}
	if v.Kind() != runtime.KindPath {
		v, _ = value.MapItems(v, func(item runtime.Value) (runtime.Value, error) { return withRelativePaths(dir, item), nil })
		return v
	}
	relative, err := filepath.Rel(dir, v.AsString())
	if err != nil {
		return v
	}
	return runtime.String(filepath.ToSlash(relative)).SecretLike(v)
}

// forScript returns a module's value for a script, which can loop over it if its length or its keys are known.
func forScript(engine *deferred.Engine, pos runtime.Pos, name string, t *term.Term) (starlark.Value, error) {
	static := t.Static
	if t.IsConstant() {
		return deferred.FromValueKeepingSecrets(term.Plain(static)), nil
	}
	hasParts := !static.IsMarked() && static.IsKnown() && !static.IsNull() && static.CanIterateElements()
	if hasParts && !static.Type().IsSetType() && static.LengthInt() > 0 {
		return partsForScript(engine, pos, name, t)
	}
	if e := eval.Of(engine.Thread); e != nil {
		known := eval.Local[handedOut](e)
		if known.terms == nil {
			known.terms = map[*runtime.Expr]*term.Term{}
		}
		known.terms[t.Expr()] = t
	}
	if static.IsWhollyKnown() && !static.ContainsMarked() && !static.IsNull() {
		return engine.Wrap(deferred.FromValue(term.Plain(static)), func(*runtime.Expr) *runtime.Expr { return t.Expr() })
	}
	return deferred.New(t.Expr(), name, ""), nil
}

func partsForScript(engine *deferred.Engine, pos runtime.Pos, name string, t *term.Term) (starlark.Value, error) {
	var items []starlark.Value
	var fields []starlark.Tuple
	for key := range t.Static.Elements() {
		part := t.Part(pos, key)
		if part == nil {
			part = t.Apply(pos, func(whole cty.Value) cty.Value {
				element, _ := hcl.Index(whole, key, nil) // what is known of its shape stays true
				return element
			})
		}
		item, err := forScript(engine, pos, name, part.Whole(pos))
		if err != nil {
			return nil, err
		}
		items = append(items, item)
		fields = append(fields, starlark.Tuple{deferred.FromValue(term.Plain(key)), item})
	}
	var container starlark.Value = starlark.NewList(items)
	if t.Static.Type().IsMapType() || t.Static.Type().IsObjectType() {
		container = eval.DictOf(fields)
	}
	return container, engine.Freeze(container)
}
