package starlarkapi

import (
	"errors"
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func planBuiltins() []Builtin {
	mocks := option("mocks", TypeDict, "Maps globs of addresses to attributes, or to a function that gives them for an address. A task's are `stdout`, `stderr` and `exit_code`.").withDefault("{}")
	address := Param{Name: "address", Type: TypeString, Required: true, Immediate: true, Doc: "The whole address."}
	return []Builtin{{
		Name: "plan", Returns: "a plan", Run: planScript,
		Doc: "Plans a script against empty state, with no host, provider or credentials.",
		Params: []Param{
			{Name: "script", Type: TypeFunction | TypeString, Required: true, Immediate: true, Doc: "A function that declares things, or the path of a script."},
			option("vars", TypeDict, "The values of its variables.").withDefault("{}"), mocks,
		},
		Attributes: []Param{
			{Name: "resources", Type: typeStrings, Doc: "The addresses of its resources, in an order that apply could take."},
			{Name: "tasks", Type: typeStrings, Doc: "The same for its tasks."},
			{Name: "outputs", Type: TypeDict, Doc: "Its outputs, by name."},
		},
		Example: `p = plan(lambda: output("ip", loopback.instance("web").private_ip), mocks = {"*.web": {"private_ip": "10.0.0.5"}})`,
	}, {
		Name: "plan.resource", Method: true, Returns: "a struct", Params: []Param{address}, Run: plannedResource,
		Doc: "Gives a resource of a plan.",
		Attributes: []Param{
			{Name: "address", Type: TypeString, Doc: "Its address."},
			{Name: "type", Type: TypeString, Doc: "Its type."},
			{Name: "name", Type: TypeString, Doc: "Its name."},
			{Name: "arguments", Type: TypeDict, Doc: "What its provider is given."},
			{Name: "triggers", Type: TypeDict, Doc: "Its triggers."},
			{Name: "attributes", Type: TypeDict, Doc: "What its readers see."},
		},
		Example: `plan(lambda: null_resource("a", triggers = {"v": 1})).resource("null_resource.a").triggers`,
	}, {
		Name: "plan.task", Method: true, Returns: "a struct", Params: []Param{address}, Run: plannedTask,
		Doc: "Gives a task of a plan.",
		Attributes: []Param{
			{Name: "address", Type: TypeString, Doc: "Its address."},
			{Name: "run", Type: TypeString, Doc: "When it runs again."},
			{Name: "triggers", Type: TypeDict, Doc: "Its triggers."},
			{Name: "steps", Type: TypeList, Doc: "Its steps, as `steps` gives them."},
			{Name: "files", Type: TypeDict, Doc: "The `text` of each `file` step, by destination."},
		},
		Example: `plan(lambda: null_resource("a", provision = [local_exec("make")])).task("null_resource.a:main").steps[0].text`,
	}, {
		Name: "steps", Run: planSteps,
		Doc:     "Plans steps on a made-up host.",
		Params:  []Param{{Name: "steps", Type: typeSteps, Required: true, Doc: "What a library function returned."}, mocks},
		Returns: "a list of structs, each with the step's arguments under their names, `None` if left out, and with these attributes",
		Attributes: []Param{
			{Name: "kind", Type: TypeString, Doc: "`\"remote_exec\"`, `\"file\"` and so on."},
			{Name: "text", Type: TypeString, Doc: "The commands, the script's text, the words of `argv`, or the file's content. `None` for a folder or a binary file."},
			{Name: "host", Type: TypeString, Doc: "The host of its connection, if it has one."},
			{Name: "connection", Type: TypeDict, Doc: "The arguments of its connection, if it has one."},
			{Name: "secrets", Type: typeStrings, Doc: "The names of the arguments that hold a secret."},
		},
		Example: `assert.eq(steps([remote_exec(["cd /srv", "make"])])[0].text, "cd /srv\nmake")`,
	}}
}

func planScript(c *Call) (starlark.Value, error) {
	variables, err := c.constant("vars", true)
	if err != nil {
		return nil, err
	}
	var inputs []Input
	for name, value := range variables.Fields() {
		inputs = append(inputs, Input{Name: name, Value: value, Origin: c.posOf("vars")})
	}
	if script, ok := c.Argument("script").(starlark.Callable); ok {
		return c.planDeclarations(inputs, func(e *evaluation) error {
			_, err := starlark.Call(e.engine.Thread, script, nil, nil)
			return err
		})
	}
	options := c.e.options
	options.Inputs = inputs
	e, err := newEvaluation(c.engine.Context(), c.e.locate(c.text("script")).path, options)
	if err == nil {
		err = e.finish(e.runMain(nil))
	}
	if err != nil {
		return nil, c.planFailed(err)
	}
	return c.simulate(e, e.program())
}

// planDeclarations plans what declare declares, with what the test and its file have.
func (c *Call) planDeclarations(inputs []Input, declare func(*evaluation) error) (*planHandle, error) {
	if c.e.late {
		return nil, c.errorf("", "a late module cannot make a plan").Hint("call it in the test itself")
	}
	e := c.e.start(c.engine.Context(), c.e)
	e.inputs = newInputs(inputs)
	err := e.engine.Run(func() error { return declare(e) })
	if err == nil {
		err = e.inputs.checkAllUsed()
	}
	if err := e.finish(err); err != nil {
		return nil, c.planFailed(err)
	}
	program := e.program()
	for outer := e.parent; outer != nil; outer = outer.parent {
		first, then := outer.declared, program.Declarations
		program.Declarations = runtime.Declarations{
			Providers: slices.Concat(first.Providers, then.Providers), Resources: slices.Concat(first.Resources, then.Resources),
			Tasks: slices.Concat(first.Tasks, then.Tasks), Modules: slices.Concat(first.Modules, then.Modules),
			Outputs: slices.Concat(first.Outputs, then.Outputs), Moves: slices.Concat(first.Moves, then.Moves),
			Secrets: slices.Concat(first.Secrets, then.Secrets),
		}
		program.Variables = slices.Concat(outer.variables, program.Variables)
		maps.Copy(program.Sources, outer.sources)
	}
	return c.simulate(e, program)
}

func (c *Call) simulate(e *evaluation, program *runtime.Program) (*planHandle, error) {
	mocks, err := c.readMocks()
	if err != nil {
		return nil, err
	}
	simulation, err := runtime.Simulate(c.engine.Context(), program, runtime.Mocks{Attributes: mocks.attributes, Results: mocks.results})
	if mocks.err != nil {
		return nil, mocks.err
	} else if err != nil {
		return nil, c.planFailed(err)
	}
	plan := &planHandle{handle: handle{"plan", "plan(...)"}, project: e.project, simulation: simulation}
	return plan, mocks.checkAllUsed(plan.addresses())
}

// planFailed points each error of a plan at the test too.
func (c *Call) planFailed(err error) error {
	var all []error
	for _, problem := range runtime.Diagnostics(err) {
		if problem.Pos.File != "" && (problem.Pos.File != c.pos.File || problem.Pos.Line != c.pos.Line) {
			problem.Notes = append(problem.Notes, runtime.Note{Pos: c.pos, Text: "planned here"})
		}
		all = append(all, problem)
	}
	return errors.Join(all...)
}

func planSteps(c *Call) (starlark.Value, error) {
	host := &runtime.Resource{Pos: c.pos, Type: runtime.TypeInstance, Name: "test", Connection: standInConnection(c.pos)}
	task := &runtime.Task{Pos: c.pos, Resource: host, Name: "main"}
	if err := c.addSteps(task, "steps"); err != nil {
		return nil, err
	}
	plan, err := c.planDeclarations(nil, func(e *evaluation) error {
		e.declared.Resources, e.declared.Tasks = []*runtime.Resource{host}, []*runtime.Task{task}
		return e.claim(host.Address(), c.pos)
	})
	if err != nil {
		return nil, err
	}
	for _, planned := range plan.simulation.Tasks {
		if planned.Task == task {
			return starlark.NewList(plan.stepsOf(planned)), nil
		}
	}
	return nil, deferred.Errorf("the steps cannot be planned, since they wait for a late module").Hint("mock its inputs")
}
