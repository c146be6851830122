package testlib

import (
	"errors"

	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func planBuiltins() []eval.Builtin {
	mocks := param.Option("mocks", param.Dict, "Maps globs of addresses to attributes, or to a function that gives them for an address. A task's are `stdout`, `stderr`, `exit_code` and `result`. A key such as `aws.functions.arn_parse` gives that function's result, or a function of its arguments.").WithDefault("{}")
	address := param.Param{Name: "address", Type: param.String, Required: true, Immediate: true, Doc: "The whole address."}
	return []eval.Builtin{{
		Name: "plan", Returns: "a plan", Run: planScript,
		Doc: "Plans a script against empty state, with no host, provider or credentials.",
		Params: []param.Param{
			{Name: "script", Type: param.Function | param.String, Required: true, Immediate: true, Doc: "A function that declares things, or the path of a script."},
			param.Option("vars", param.Dict, "The values of its variables.").WithDefault("{}"), mocks,
		},
		Attributes: []param.Param{
			{Name: "resources", Type: param.Strings, Doc: "The addresses of its resources, in an order that apply could take."},
			{Name: "tasks", Type: param.Strings, Doc: "The same for its tasks."},
			{Name: "outputs", Type: param.Dict, Doc: "Its outputs, by name."},
		},
		Example: `p = plan(lambda: output("ip", loopback.instance("web").private_ip), mocks = {"*.web": {"private_ip": "10.0.0.5"}})`,
	}, {
		Name: "plan.resource", Method: true, Returns: "a struct", Params: []param.Param{address}, Run: plannedResource,
		Doc: "Gives a resource of a plan.",
		Attributes: []param.Param{
			{Name: "address", Type: param.String, Doc: "Its address."},
			{Name: "type", Type: param.String, Doc: "Its type."},
			{Name: "name", Type: param.String, Doc: "Its name."},
			{Name: "arguments", Type: param.Dict, Doc: "What its provider is given."},
			{Name: "triggers", Type: param.Dict, Doc: "Its triggers."},
			{Name: "attributes", Type: param.Dict, Doc: "What its readers see."},
		},
		Example: `plan(lambda: null_resource("a", triggers = {"v": 1})).resource("null_resource.a").triggers`,
	}, {
		Name: "plan.task", Method: true, Returns: "a struct", Params: []param.Param{address}, Run: plannedTask,
		Doc: "Gives a task of a plan.",
		Attributes: []param.Param{
			{Name: "address", Type: param.String, Doc: "Its address."},
			{Name: "run", Type: param.String, Doc: "When it runs again."},
			{Name: "triggers", Type: param.Dict, Doc: "Its triggers."},
			{Name: "steps", Type: param.List, Doc: "Its steps, as `steps` gives them."},
			{Name: "rescue", Type: param.List, Doc: "The steps that run after a failure."},
			{Name: "always", Type: param.List, Doc: "The steps that run last."},
			{Name: "watch", Type: param.List, Doc: "The addresses of the tasks that it watches, or `None`."},
			{Name: "files", Type: param.Dict, Doc: "The `text` of each `file` step, by destination."},
		},
		Example: `plan(lambda: null_resource("a", provision = [local_exec("make")])).task("null_resource.a:main").steps[0].text`,
	}, {
		Name: "steps", Run: planSteps,
		Doc:     "Plans steps on a made-up host.",
		Params:  []param.Param{{Name: "steps", Type: param.Steps, Required: true, Doc: "What a library function returned."}, mocks},
		Returns: "a list of structs, each with the step's arguments under their names, `None` if left out, and with these attributes",
		Attributes: []param.Param{
			{Name: "kind", Type: param.String, Doc: "`\"remote_exec\"`, `\"file\"` and so on."},
			{Name: "text", Type: param.String, Doc: "The commands, the script's text, the words of `argv`, or the file's content. `None` for a folder or a binary file."},
			{Name: "operation", Type: param.String, Doc: "An operation's name. One that has a plain form is given as that."},
			{Name: "arguments", Type: param.Dict, Doc: "What its function is given."},
			{Name: "host", Type: param.String, Doc: "The host of its connection, if it has one."},
			{Name: "connection", Type: param.Dict, Doc: "The arguments of its connection, if it has one."},
			{Name: "secrets", Type: param.Strings, Doc: "The names of the arguments that hold a secret."},
		},
		Example: `assert.eq(steps([remote_exec(["cd /srv", "make"])])[0].text, "cd /srv\nmake")`,
	}}
}

func planScript(c *eval.Call) (starlark.Value, error) {
	variables, err := c.Constant("vars", true)
	if err != nil {
		return nil, err
	}
	var inputs []eval.Input
	for name, value := range variables.Fields() {
		inputs = append(inputs, eval.Input{Name: name, Value: value, Origin: c.PosOf("vars")})
	}
	if script, ok := c.Argument("script").(starlark.Callable); ok {
		return planDeclarations(c, inputs, nil, func(e *eval.Evaluation) error {
			_, err := starlark.Call(e.Engine.Thread, script, nil, nil)
			return err
		})
	}
	options := c.Eval.Project.Options
	options.Inputs = inputs
	e, err := eval.Run(c.Engine.Context(), c.Eval.Project.Files.Locate(c.Text("script")).Path, options)
	if err != nil {
		return nil, planFailed(c, err)
	}
	return simulate(c, e, e.Program(), nil)
}

// hostMock is the Host of [runtime.Mocks].
type hostMock = func(*runtime.Task) *plan.MadeUpHost

// planDeclarations plans what run declares, with what the test and its file have.
func planDeclarations(c *eval.Call, inputs []eval.Input, hosts hostMock, run func(*eval.Evaluation) error) (*planHandle, error) {
	if c.Eval.Late {
		return nil, c.Errorf("", "a late module cannot make a plan").Hint("call it in the test itself")
	}
	e := c.Eval.Child(c.Engine.Context())
	e.Inputs = eval.NewInputs(inputs)
	err := e.Engine.Run(func() error { return run(e) })
	if err == nil {
		err = e.Inputs.CheckAllUsed()
	}
	if err := e.Finish(err); err != nil {
		return nil, planFailed(c, err)
	}
	return simulate(c, e, e.WholeProgram(), hosts)
}

func simulate(c *eval.Call, e *eval.Evaluation, program *runtime.Program, hosts hostMock) (*planHandle, error) {
	mocks, err := readMocks(c)
	if err != nil {
		return nil, err
	}
	simulation, err := runtime.Simulate(c.Engine.Context(), program, runtime.Mocks{
		Attributes:    mocks.attributes,
		Results:       mocks.results,
		Function:      mocks.function,
		Host:          hosts,
		Communicators: e.Project.Options.Communicators,
		Steps:         e.Project.Options.Steps,
	})
	if mocks.err != nil {
		return nil, mocks.err
	} else if err != nil {
		return nil, planFailed(c, err)
	}
	noteWarnings(c.Engine.Context(), simulation.Warnings)
	planned := &planHandle{Handle: eval.NewHandle("plan", "plan(...)"), project: e.Project, simulation: simulation}
	return planned, mocks.checkAllUsed(planned.addresses())
}

// planFailed points each error of a plan at the test too.
func planFailed(c *eval.Call, err error) error {
	var all []error
	for _, problem := range runtime.Diagnostics(err) {
		if problem.Pos.File != "" && (problem.Pos.File != c.Pos.File || problem.Pos.Line != c.Pos.Line) {
			problem.Notes = append(problem.Notes, runtime.Note{Pos: c.Pos, Text: "planned here"})
		}
		all = append(all, problem)
	}
	return errors.Join(all...)
}

func planSteps(c *eval.Call) (starlark.Value, error) {
	planned, task, err := planOnOneHost(c, nil)
	if err != nil {
		return nil, err
	}
	return starlark.NewList(planned.stepsOf(*task)), nil
}

// planOnOneHost plans the argument steps as a task, and runs that against madeUp unless that is nil.
func planOnOneHost(c *eval.Call, madeUp *plan.MadeUpHost) (*planHandle, *runtime.SimulatedTask, error) {
	host := &runtime.Resource{Pos: c.Pos, Type: runtime.TypeInstance, Name: "test", Connection: declare.StandInConnection(c.Pos)}
	task := &runtime.Task{Pos: c.Pos, Resource: host, Name: "main"}
	if err := declare.AddSteps(c, task, "steps"); err != nil {
		return nil, nil, err
	}
	hosts := map[*runtime.Task]*plan.MadeUpHost{task: madeUp}
	planned, err := planDeclarations(c, nil, func(t *runtime.Task) *plan.MadeUpHost { return hosts[t] }, func(e *eval.Evaluation) error {
		e.Declared.Resources = []*runtime.Resource{host}
		e.Declared.Tasks = []*runtime.Task{task}
		return e.Claim(host.Address(), c.Pos)
	})
	if err != nil {
		return nil, nil, err
	}
	for _, simulated := range planned.simulation.Tasks {
		if simulated.Task == task {
			return planned, &simulated, nil
		}
	}
	return nil, nil, deferred.Errorf("the steps cannot be planned, since they wait for a late module").Hint("mock its inputs")
}
