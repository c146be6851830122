package starlarkapi

import (
	"slices"
	"strings"
	"unicode"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// handle is the common part of the values that stand for something declared. They are immutable,
// and equal only to themselves.
type handle struct{ kind, label string }

func (h *handle) String() string        { return h.label }
func (h *handle) Type() string          { return h.kind }
func (h *handle) Freeze()               {}
func (h *handle) Truth() starlark.Bool  { return true }
func (h *handle) Hash() (uint32, error) { return starlark.String(h.label).Hash() }

func (h *handle) Field(*deferred.Engine, string) (starlark.Value, error) { return nil, nil }
func (h *handle) Fields() ([]string, bool)                               { return nil, true }

// waitable is a handle that depends_on takes.
type waitable interface{ declaration() runtime.Declaration }

func compareDeclarations(op syntax.Token, x waitable, y starlark.Value) (bool, error) {
	if op != syntax.EQL && op != syntax.NEQ {
		return false, deferred.Errorf("a %s has no order", y.Type()).Hint("keep them in a dict by name, and sort the names")
	}
	other, ok := y.(waitable)
	return (ok && x.declaration() == other.declaration()) == (op == syntax.EQL), nil
}

// nameParam is the first parameter of whatever has an address.
func nameParam(what string) Param {
	return Param{Name: "name", Type: TypeString, Passing: Positional, Required: true, Immediate: true, Doc: "The " + what + "'s name, without `/ : * ? [`."}
}

func dependsOnParam() Param {
	return Param{Name: "depends_on", Type: typeWaits, Passing: Keyword, Default: "[]", Doc: "What to wait for. Lists may nest, and `None` is left out."}
}

func (c *Call) checkName(name string) error {
	if name == "" {
		return c.errorf("name", "the name is empty").Hint(`give it a name such as "web"`)
	}
	if i := strings.IndexFunc(name, func(r rune) bool {
		return strings.ContainsRune("/:*?[", r) || unicode.IsControl(r) || r == unicode.ReplacementChar
	}); i >= 0 {
		bad := string([]rune(name[i:])[0])
		return c.errorf("name", "the name %q has %q in it", name, bad).Hint(`a name cannot have / : * ? [ or control characters; use name.replace(` + starlark.String(bad).String() + `, "-")`)
	}
	return nil
}

// flatten calls add for each item of an argument whose lists may nest, and skips None.
func (c *Call) flatten(name string, add func(starlark.Value) bool) error {
	argument := c.Argument(name)
	if argument == nil {
		return nil
	}
	if _, _, err := c.engine.Holds(argument); err != nil { // this bounds the walk
		return err
	}
	param := &c.function.builtin.Params[c.index(name)]
	var walk func(starlark.Value) error
	walk = func(v starlark.Value) error {
		switch v := v.(type) {
		case *starlark.List, starlark.Tuple:
			for item := range starlark.Elements(v.(starlark.Iterable)) {
				if err := walk(item); err != nil {
					return err
				}
			}
		case *deferred.Value:
			if v == deferred.Failed {
				if !add(v) {
					return deferred.ErrReported
				}
			} else if known := v.Peek(); known == nil || known != starlark.None && (known.Type() != "list" || starlark.Len(known) > 0) {
				return c.errorf(name, "%s has a deferred value in it", name).Hint(param.typeHint(v))
			}
		default:
			if v != starlark.None && !add(v) {
				return c.errorf(name, "%s has %s in it, and must be %s", name, describeKind(deferred.TypeOf(v)), withArticle(param.Type.String())).Hint(param.typeHint(v))
			}
		}
		return nil
	}
	return walk(argument)
}

// dependsOn returns what the argument depends_on names.
func (c *Call) dependsOn() ([]runtime.Declaration, error) {
	if c.Argument("depends_on") == nil {
		return nil, nil
	}
	var all []runtime.Declaration
	err := c.flatten("depends_on", func(v starlark.Value) bool {
		target, ok := v.(waitable)
		if ok {
			all = append(all, target.declaration())
		}
		return ok
	})
	if c.e.lacksWait = c.e.lacksWait || err != nil; len(all) == 0 || err != nil {
		return nil, err
	}
	if !slices.Equal(all, c.e.lastWaits) {
		c.e.lastWaits = slices.Clip(all)
	}
	return c.e.lastWaits, nil
}

// triggers returns the argument triggers, in which a task stands for its latest run.
func (c *Call) triggers() (*runtime.Expr, error) {
	triggers := c.Argument("triggers")
	if triggers == nil {
		return nil, nil
	}
	_, hasHandles, err := c.engine.Holds(triggers)
	if hasHandles && err == nil {
		triggers, err = c.engine.Transform(triggers, func(v starlark.Value) (starlark.Value, error) {
			if task, ok := v.(*taskHandle); ok {
				return task.result(c.engine, runtime.LatestRun, ""), nil
			}
			return v, nil
		})
	}
	if err != nil {
		return nil, err
	}
	expr, err := c.engine.ToExpr(triggers)
	return expr, c.place("triggers", err)
}
