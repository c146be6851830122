package main

import (
	"context"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// banner is a step. Its argument may not be known until apply, so it is only handled as an Expr.
var banner = starlarkapi.Builtin{
	Name:   "banner",
	Doc:    "Writes the message of the day.",
	Params: []starlarkapi.Param{{Name: "ticket", Type: starlarkapi.TypeString, Required: true}},
	Run: func(call *starlarkapi.Call) (starlark.Value, error) {
		ticket, err := call.Expr("ticket")
		if err != nil {
			return nil, err
		}
		text := runtime.Call(call.Pos(), func(_ context.Context, inputs []runtime.Value) (runtime.Value, error) {
			return runtime.String("Deployed under ticket " + inputs[0].AsString() + "\n"), nil
		}, ticket)
		motd := runtime.Const(runtime.String("motd"))
		return call.Step(runtime.File, runtime.MapOf([]string{"destination", "content"}, []*runtime.Expr{motd, text}))
	},
}
