// Package operations holds operation(fn), which makes a step of a Starlark function, and the host
// object that the function is handed when the step runs.
package operations

import (
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// Family is the family of this package's builtins.
type Family struct{}

// Group implements [eval.Family].
func (Family) Group() string { return "Operations" }

// Builtins implements [eval.Family].
func (Family) Builtins() []eval.Builtin {
	operation := eval.Builtin{
		Name: "operation", Returns: "a function that makes a step", Run: newMaker, Yields: true,
		Doc: "Makes a kind of step from a function that looks at the host and does what is needed. " +
			"`fn(host, ...)` is called when the step runs, with its arguments known, and what it returns is the task's `result`. " +
			"A keyword that `fn` declares is its own. The others are the options of every step, and `sudo`, `env`, `cwd` and `secret`, which pass to all that it does.",
		Params: []param.Param{
			{Name: "fn", Type: param.Function, Passing: param.Positional, Required: true, Doc: "Takes the host, and then the step's arguments."},
			param.Option("plain", param.Function, "Takes the step's arguments and options, and returns one step that does the same and is no operation. "+
				"That gives the fingerprint, and is used where state must keep the step."),
		},
		Example: "def _flag(host, name):\n    if not host.stat(name):\n        host.do(remote_exec(argv = [\"touch\", name]))\n\nflag = operation(_flag)\n" +
			eval.ExampleInTask(`flag("ready")`),
	}
	return append([]eval.Builtin{operation}, hostBuiltins()...)
}

// exampleInOperation makes an Example of a statement that needs a host.
func exampleInOperation(statement string) string {
	return "def _example(host):\n    " + statement + "\n\n" + eval.ExampleInTask("operation(_example)()")
}
