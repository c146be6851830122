package declare

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

func exampleBuiltin() eval.Builtin {
	return eval.Builtin{
		Name: "example", Returns: "`value`", Run: withExample, Yields: true,
		Doc: "Gives a deferred value a stand-in, with which `check` and `test` can look inside a late module. A plan and an apply never use it, and a test's mock takes its place.",
		Params: []param.Param{
			{Name: "value", Required: true, Doc: "Any data, deferred or not."},
			{Name: "stand_in", Required: true, Doc: "Known data, such as the value may turn out to be."},
		},
		Example: "def pool(names):\n    for name in names:\n        null_resource(name)\n\n" +
			"listing = null_resource(\"list\").provision(\"main\", [local_exec(\"ls sites\")])\n" +
			`module("sites", pool, late = True, names = example(listing.stdout.split(), ["shop", "blog"]))`,
	}
}

func withExample(c *eval.Call) (starlark.Value, error) {
	standIn, err := c.Known("stand_in")
	if err != nil {
		return nil, err
	}
	value := c.Argument("value")
	wrap := func(inner *runtime.Expr) *runtime.Expr { return program.Example(c.Pos, inner, standIn) }
	if later, isWhole := value.(*deferred.Value); isWhole && later != deferred.Failed {
		return c.Engine.Wrap(later, wrap)
	}
	isDeferred, _, err := c.Engine.Holds(value)
	if err != nil || !isDeferred {
		return value, err
	}
	whole, err := exactExpr(c.Eval, value)
	if err != nil {
		return nil, c.Place("value", err)
	}
	return deferred.New(wrap(whole), "example(...)", deferred.TypeOf(value)), nil
}
