package starlarkapi

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/files"
	"github.com/starprov/starprov/starlarkapi/internal/helpers"
	"github.com/starprov/starprov/starlarkapi/internal/operations"
	"github.com/starprov/starprov/starlarkapi/internal/terraform"
	"github.com/starprov/starprov/starlarkapi/internal/testlib"
)

// families is the language, in the order of the reference page.
func families() []eval.Family {
	return []eval.Family{
		declare.Resources{},
		declare.Tasks{},
		operations.Family{},
		declare.Connections{},
		declare.Values{},
		terraform.Family{},
		declare.Rules{},
		files.Family{},
		helpers.Family{},
		testlib.Family{},
	}
}

// Builtin describes a function of the language. Arguments are checked against the description, and
// help, editors and the reference page are made from it.
type Builtin struct {
	// Name is "file", or "cidr.host" for a member of a module.
	Name string
	// Group is the heading that it is listed under.
	Group string
	// Doc is Markdown. Its first sentence is a summary.
	Doc     string
	Params  []Param
	Returns string
	// Attributes describes the attributes of the result.
	Attributes []Param
	Example    string
	// Method says that the part of Name before the dot stands for a value, as in "resource.provision".
	Method bool
	// TestOnly says that only files named *_test.star have it.
	TestOnly bool
	// Run is called with arguments that fit Params. It must have no effect but on the Call.
	Run func(*Call) (starlark.Value, error)

	// These are set only in the language's own builtins. See eval.Builtin.
	pure    bool
	standIn func(runtime.Pos) starlark.Value
	value   starlark.Value
}

// Builtins describes the language's own functions, in the order of the reference page.
func Builtins() []Builtin { return convertAll(eval.Join(families()...), publicBuiltin) }

// StepBuiltin returns the function with which scripts make a step that runner carries out. b gives its
// name, documentation and own parameters. The name is the step's kind: list runner under it in
// [runtime.Options.Steps].
//
// The function also gets the parameters of every step, such as name, timeout, sudo and when.
// StepBuiltin panics if b has one of them, since it would not mean what b says.
func StepBuiltin(b Builtin, runner runtime.StepRunner) Builtin {
	local, ok := runner.(runtime.LocalStepRunner)
	step, err := declare.AddedStep(b.inner(), ok && local.Local())
	if err != nil {
		panic(err)
	}
	return publicBuiltin(step)
}

func publicBuiltin(b eval.Builtin) Builtin {
	public := Builtin{
		Name: b.Name, Group: b.Group, Doc: b.Doc, Returns: b.Returns, Example: b.Example,
		Params: convertAll(b.Params, publicParam), Attributes: convertAll(b.Attributes, publicParam),
		Method: b.Method, TestOnly: b.TestOnly, pure: b.Pure, standIn: b.StandIn, value: b.Value,
	}
	if b.Run != nil {
		public.Run = func(c *Call) (starlark.Value, error) { return b.Run(c.inner) }
	}
	return public
}

func (b Builtin) inner() eval.Builtin {
	inner := eval.Builtin{
		Name: b.Name, Group: b.Group, Doc: b.Doc, Returns: b.Returns, Example: b.Example,
		Params: convertAll(b.Params, Param.inner), Attributes: convertAll(b.Attributes, Param.inner),
		Method: b.Method, TestOnly: b.TestOnly, Pure: b.pure, StandIn: b.standIn, Value: b.value,
	}
	if b.Run != nil {
		inner.Run = func(c *eval.Call) (starlark.Value, error) { return b.Run(&Call{inner: c}) }
	}
	return inner
}

// convertAll keeps nil as nil, which for Attributes means "not known".
func convertAll[From, To any](items []From, convert func(From) To) []To {
	if items == nil {
		return nil
	}
	converted := make([]To, len(items))
	for i, item := range items {
		converted[i] = convert(item)
	}
	return converted
}
