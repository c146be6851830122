package declare

import (
	"strings"
	"unicode"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// nameParam is the first parameter of whatever has an address.
func nameParam(what string) param.Param {
	return param.Param{Name: "name", Type: param.String, Passing: param.Positional, Required: true, Immediate: true, Doc: "The " + what + "'s name, without `/ : * ? [`."}
}

func dependsOnParam() param.Param {
	return param.Param{Name: "depends_on", Type: param.Waits, Passing: param.Keyword, Default: "[]", Doc: "What to wait for. Lists may nest, and `None` is left out."}
}

func checkName(c *eval.Call, name string) error {
	if name == "" {
		return c.Errorf("name", "the name is empty").Hint(`give it a name such as "web"`)
	}
	if i := strings.IndexFunc(name, func(r rune) bool {
		return strings.ContainsRune("/:*?[", r) || unicode.IsControl(r) || r == unicode.ReplacementChar
	}); i >= 0 {
		bad := string([]rune(name[i:])[0])
		return c.Errorf("name", "the name %q has %q in it", name, bad).Hint(`a name cannot have / : * ? [ or control characters; use name.replace(` + starlark.String(bad).String() + `, "_")`)
	}
	return nil
}

// readTriggers returns the argument triggers, in which a task stands for its latest run.
func readTriggers(c *eval.Call) (*runtime.Expr, error) {
	triggers := c.Argument("triggers")
	if triggers == nil {
		return nil, nil
	}
	_, hasHandles, err := c.Engine.Holds(triggers)
	if hasHandles && err == nil {
		triggers, err = c.Engine.Transform(triggers, func(v starlark.Value) (starlark.Value, error) {
			if task, ok := v.(*taskHandle); ok {
				return task.result(c.Engine, runtime.LatestRun, ""), nil
			}
			return v, nil
		})
	}
	if err != nil {
		return nil, err
	}
	expr, err := c.Engine.ToExpr(triggers)
	return expr, c.Place("triggers", err)
}

func compareDeclarations(op syntax.Token, x eval.Waitable, y starlark.Value) (bool, error) {
	if op != syntax.EQL && op != syntax.NEQ {
		return false, deferred.Errorf("a %s has no order", y.Type()).Hint("keep them in a dict by name, and sort the names")
	}
	other, ok := y.(eval.Waitable)
	return (ok && x.Declaration() == other.Declaration()) == (op == syntax.EQL), nil
}
