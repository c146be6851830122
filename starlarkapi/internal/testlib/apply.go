package testlib

import (
	"errors"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

func applyBuiltin() eval.Builtin {
	return eval.Builtin{
		Name: "apply", Returns: "a struct", Run: applySteps, Yields: true,
		Doc: "Runs steps, operations among them, against a made-up host. No command really runs.",
		Params: []param.Param{
			param.Required("steps", param.Steps, "What a library function returned."),
			param.Option("facts", param.Dict, "The facts that the steps read.").WithDefault("{}"),
			param.Option("files", param.Dict, "Maps paths to a file's text, or to a dict of `content`, `type`, `mode`, `owner`, `group` and `target`.").WithDefault("{}"),
			param.Option("answers", param.Dict, "Maps commands, in which `*` is any text, to their output, their status, or a dict of `stdout`, `stderr` and `exit_code`.").WithDefault("{}"),
			param.Option("mocks", param.Dict, "As for `plan`.").WithDefault("{}"),
		},
		Attributes: []param.Param{
			{Name: "changed", Type: param.Bool, Doc: "Whether any step changed something."},
			{Name: "result", Doc: "What the last operation returned."},
			{Name: "files", Type: param.Dict, Doc: "The text of each file afterwards, by its path."},
			{Name: "commands", Type: param.Strings, Doc: "The commands that were done or notified, not those asked. A function of `@std` stands as its title."},
			{Name: "steps", Type: param.List, Doc: "All the steps that ran, as `steps` gives them."},
			{Name: "owned", Type: param.Strings, Doc: "The keys of what operations have made."},
			{Name: "printed", Type: param.Strings, Doc: "What they printed."},
		},
		Example: `assert.false(apply(file("/etc/motd", content = "hi"), files = {"/etc/motd": "hi"}).changed)`,
	}
}

func applySteps(c *eval.Call) (starlark.Value, error) {
	host := &plan.MadeUpHost{}
	var factsErr, filesErr, answersErr error
	host.Facts, factsErr = c.Constant("facts", true)
	host.Files, filesErr = c.Constant("files", true)
	host.Answers, answersErr = c.Constant("answers", true)
	if err := errors.Join(factsErr, filesErr, answersErr); err != nil {
		return nil, err
	}
	planned, task, err := planOnOneHost(c, host)
	if err != nil {
		return nil, err
	}
	applied := task.Applied
	return newStruct(starlark.StringDict{
		"changed": starlark.Bool(applied.Changed), "result": shown(applied.Result), "files": shownMap(applied.Files),
		"commands": stringList(applied.Commands), "owned": stringList(applied.Owned), "printed": stringList(applied.Printed),
		"steps": starlark.NewList(planned.stepsOf(runtime.SimulatedTask{Steps: applied.Steps})),
	}), nil
}
