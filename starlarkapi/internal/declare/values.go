package declare

import (
	"errors"
	"slices"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func valueBuiltins() []eval.Builtin {
	return []eval.Builtin{{
		Name: "output", Run: declareOutput,
		Doc: "Keeps a value in state, where `starprov output` reads it.",
		Params: []param.Param{
			{Name: "name", Type: param.String, Required: true, Immediate: true, Doc: "The output's name, which no other may have."},
			{Name: "value", Required: true, Doc: "Any data, deferred or not."},
		},
		Example: `output("address", loopback.instance("web").private_ip)`,
	}, {
		Name: "secret", Returns: "the same value, as a secret", Run: func(c *eval.Call) (starlark.Value, error) { return c.Eval.Secret(c.Argument("value")) },
		Doc:     "Makes a value secret. It stays so through every operation, and is masked wherever it would be shown.",
		Params:  []param.Param{{Name: "value", Required: true, Doc: "Any data, deferred or not."}},
		Example: eval.ExampleInTask(`file(".pgpass", content = "*:*:*:app:%s\n" % secret("hunter2"))`),
	}, {
		Name: "compute", Returns: "the result of `fn`, deferred if any of the values is", Run: compute, Pure: true,
		Doc: "Calls a function once values are known, so that it can branch and loop on them. The function gets copies, and can use no other deferred value, declare nothing and read no file.",
		Params: []param.Param{
			{Name: "fn", Type: param.Function, Passing: param.Positional, Required: true, Doc: "Returns data."},
			{Name: "values", Passing: param.Rest, Doc: "The arguments of `fn`."},
			{Name: "named", Passing: param.RestKeywords, Doc: "More arguments of `fn`."},
		},
		Example: "web = loopback.instance(\"web\")\n" + `output("zone", compute(lambda ip: "local" if ip.startswith("127.") else "remote", web.private_ip))`,
	}}
}

func declareOutput(c *eval.Call) (starlark.Value, error) {
	if err := c.NotEmpty("name"); err != nil {
		return nil, err
	}
	value, err := c.Expr("value")
	if err != nil {
		return nil, err
	}
	return starlark.None, AddOutput(c.Eval, &runtime.Output{Pos: c.Pos, Name: c.Text("name"), Value: value})
}

func compute(c *eval.Call) (starlark.Value, error) {
	isDeferred, hasHandle, err := c.Engine.Holds(deferred.PackCall(c.Rest, c.Keywords))
	switch {
	case err != nil:
		return nil, err
	case !isDeferred && deferred.IsStandard(c.Pos):
		return checkInStandard(c)
	case !isDeferred:
		return callWithCopies(c.Engine, c.Args, c.Kwargs)
	case hasHandle:
		return nil, c.Errorf("", "a function that runs later cannot take a resource, a task or the like").Hint("pass the attributes that it needs")
	}
	if err := checkArity(c); err != nil {
		return nil, err
	}
	result, err := c.Engine.Defer(deferred.Operation{Name: "compute", Run: callWithCopies}, c.Args, c.Kwargs)
	if c.Eval != nil && !deferred.IsStandard(c.Pos) {
		c.Eval.ExpectUse(c.Pos, result)
	}
	return result, err
}

// checkInStandard is compute as the built-in library uses it, to check an argument. A fail(...) there is
// a faulty call like any other, after which evaluation goes on.
func checkInStandard(c *eval.Call) (starlark.Value, error) {
	result, err := callWithCopies(c.Engine, c.Args, c.Kwargs)
	if problem, ok := errors.AsType[*deferred.Problem](err); ok {
		return nil, &deferred.Problem{Diagnostic: problem.Diagnostic}
	} else if errors.Is(err, deferred.ErrReported) {
		return nil, deferred.ErrReported
	}
	return result, err
}

// checkArity finds the commonest wrong call now, rather than in the middle of an apply.
func checkArity(c *eval.Call) error {
	fn, ok := c.Argument("fn").(*starlark.Function)
	if !ok || fn.HasVarargs() || fn.HasKwargs() {
		return nil
	}
	required := 0
	given := len(c.Rest) + len(c.Keywords)
	for i := range fn.NumParams() {
		if fn.ParamDefault(i) == nil {
			required++
		}
	}
	if given < required || given > fn.NumParams() {
		return c.Errorf("", "the function has %d parameters, and is given %d values", fn.NumParams(), given).Hint("give one value for each parameter")
	}
	return nil
}

// callWithCopies calls args[0] with the other arguments.
func callWithCopies(engine *deferred.Engine, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	if len(kwargs) == 0 && !slices.ContainsFunc(args[1:], deferred.IsContainer) {
		return starlark.Call(engine.Thread, args[0], args[1:], nil)
	}
	copies, err := engine.Copy(deferred.PackCall(args[1:], kwargs))
	if err != nil {
		return nil, err
	}
	rest, keywords := deferred.UnpackCall(copies)
	return starlark.Call(engine.Thread, args[0], rest, keywords)
}
