package declare

import (
	"context"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

const functionsField = "functions"

func providerFunctionBuiltin() eval.Builtin {
	return eval.Builtin{
		Name: "provider.functions", Method: true, Run: callProviderFunction,
		Doc:     "Calls a function of a provider: `aws.functions.arn_parse(arn)`. It needs no credentials. In a test it is unknown, unless a mock has its name.",
		Params:  []param.Param{{Name: "arguments", Passing: param.Rest, Doc: "Its arguments, in order."}},
		Returns: "its result, which is deferred, though a plan knows it if it knows the arguments",
		Example: "aws = provider(\"hashicorp/aws\", region = \"eu-west-1\")\n" + `output("account", aws.functions.arn_parse("arn:aws:iam::444455556666:role/deploy").account_id)`,
	}
}

// functionsHandle is p.functions. Called, it declares a resource, for a provider that has a type of that name.
type functionsHandle struct {
	eval.Handle
	provider *providerHandle
}

// functionHandle is the receiver of p.functions.<name>.
type functionHandle struct {
	*functionsHandle
	name string
}

func (h *functionsHandle) Fields() ([]string, bool) { return nil, false }

func (h *functionsHandle) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	return eval.Of(engine.Thread).Project.Method("provider.functions", name, functionHandle{h, name}), nil
}

func (h *functionsHandle) Name() string { return functionsField }

func (h *functionsHandle) CallInternal(thread *starlark.Thread, args starlark.Tuple, kwargs []starlark.Tuple) (starlark.Value, error) {
	declare, err := h.provider.Item(deferred.EngineOf(thread), functionsField)
	if err != nil {
		return nil, err
	}
	return declare.(starlark.Callable).CallInternal(thread, args, kwargs)
}

func callProviderFunction(c *eval.Call) (starlark.Value, error) {
	f := c.Receiver.(functionHandle)
	arguments, err := c.Expr("arguments")
	if err != nil {
		return nil, err
	}
	call := func(ctx context.Context, given []runtime.Value) (runtime.Value, error) {
		return program.CallFunction(ctx, f.provider.config, f.name, given)
	}
	// This is computed even while the arguments are unknown, so a wrong name does not wait for the apply.
	unknowns := slices.Repeat([]runtime.Value{runtime.Unknown()}, len(c.Rest))
	checked := runtime.Call(c.Pos, func(ctx context.Context, _ []runtime.Value) (runtime.Value, error) {
		if len(unknowns) == 0 {
			return runtime.Value{}, nil
		}
		_, err := call(ctx, unknowns)
		return runtime.Value{}, err
	})
	return c.Value(runtime.Call(c.Pos, func(ctx context.Context, inputs []runtime.Value) (runtime.Value, error) {
		return call(ctx, slices.Collect(inputs[1].Items()))
	}, checked, arguments))
}
