package starlarkapi

import (
	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func taskBuiltins() []Builtin {
	name, dependsOn := nameParam("task"), dependsOnParam()
	name.Passing = Either
	return []Builtin{{
		Name: "resource.provision", Method: true, Returns: "a task", Run: provision,
		Doc: "Declares a task: steps that run in order, once the resource exists and its earlier tasks are done. Its address is `type.name:task`.",
		Params: []Param{
			name,
			{Name: "steps", Type: typeSteps, Required: true, Doc: "What to do. Lists may nest, and `None` is left out."},
			{Name: "connection", Type: TypeConnection | TypeFunction, Passing: Keyword, Doc: "Used instead of the resource's. A function gets the resource."},
			dependsOn,
			{Name: "triggers", Type: TypeDict, Passing: Keyword, Default: "{}", Doc: "A change in these values runs the task again. A `path(...)` stands for its content, a task for its latest run."},
			{
				Name: "run", Type: TypeString, Passing: Keyword, Immediate: true, Default: `"on_change"`,
				Choices: []string{string(runtime.RunOnChange), string(runtime.RunOnce), string(runtime.RunAlways)},
				Doc:     "When it runs again: if what it does has changed, never in its resource's life, or at every apply.",
			},
			{Name: "rollout", Type: typeRollout, Passing: Keyword, Doc: "Limits how many of the tasks that share it run at once."},
		},
		Attributes: []Param{
			{Name: string(runtime.Stdout), Type: TypeString, Doc: "The output of its last command step, less the final line end."},
			{Name: string(runtime.Stderr), Type: TypeString, Doc: "The same for the standard error."},
			{Name: string(runtime.ExitCode), Type: TypeInt, Doc: "The exit status of its last command step."},
		},
		Example: "web = loopback.instance(\"web\")\nconfig = web.provision(\"config\", [file(\"app.conf\", content = \"port = 80\\n\")])\n" +
			`web.provision("restart", [remote_exec("echo restarting")], triggers = {"config": config})`,
	}, {
		Name: "rollout", Returns: "a value for the `rollout` of tasks", Run: newRollout,
		Doc: "Makes tasks take turns. Those that failed last time go first, then the others as declared.",
		Params: []Param{
			{Name: "batch", Type: typeCount, Immediate: true, Default: "1", Doc: "How many of the tasks may run at once."},
			{Name: "max_failures", Type: typeCount, Immediate: true, Default: "0", Doc: "No task starts once more than this many have failed."},
		},
		Example: "one_by_one = rollout(batch = 1)\nfor i in range(3):\n" +
			`    loopback.instance("app%d" % i).provision("deploy", [remote_exec("echo deploying")], rollout = one_by_one)`,
	}}
}

type rolloutHandle struct {
	handle
	rollout *runtime.Rollout
}

func newRollout(c *Call) (starlark.Value, error) {
	rollout := &runtime.Rollout{Pos: c.pos, Batch: c.number("batch", 1), MaxFailures: c.number("max_failures", 0)}
	if rollout.Batch == 0 {
		return nil, c.errorf("batch", "batch must be at least 1").Hint("if it is computed, use max(1, n)")
	}
	return &rolloutHandle{handle{"rollout", "rollout(...)"}, rollout}, nil
}

func provision(c *Call) (starlark.Value, error) {
	resource := c.function.receiver.(*resourceHandle)
	task := &runtime.Task{Pos: c.pos, Resource: resource.resource, Name: c.text("name"), Run: runtime.RunPolicy(c.text("run"))}
	if shared, ok := c.Argument("rollout").(*rolloutHandle); ok {
		task.Rollout = shared.rollout
	}
	var connectionErr, dependsOnErr, triggersErr error
	task.Connection, connectionErr = c.connectionFor(resource)
	if connectionErr != nil {
		task.Connection = standInConnection(c.pos)
	}
	task.DependsOn, dependsOnErr = c.dependsOn()
	task.Triggers, triggersErr = c.triggers()
	if err := c.survive(connectionErr, dependsOnErr, triggersErr); err != nil {
		return nil, err
	}
	return c.declareTask(task, "steps")
}

// declareTask adds a task with the steps of the named argument.
func (c *Call) declareTask(task *runtime.Task, steps string) (starlark.Value, error) {
	if err := c.checkName(task.Name); err != nil {
		return nil, err
	}
	h := &taskHandle{handle: handle{"task", task.Address()}, task: task}
	if err := c.e.claim(h.label, task.Pos); err != nil {
		return nil, err
	}
	task.Module = c.e.module
	c.e.declared.Tasks = append(c.e.declared.Tasks, task)
	return h, c.survive(c.addSteps(task, steps))
}

func (c *Call) addSteps(task *runtime.Task, argument string) error {
	err := c.flatten(argument, func(v starlark.Value) bool {
		if v == starlark.Value(deferred.Failed) {
			v = standInStep(c.pos, runtime.LocalExec)
		}
		step, ok := v.(*stepHandle)
		if ok {
			task.Steps = append(task.Steps, step.step)
		}
		return ok
	})
	if err != nil {
		task.Steps = append(task.Steps, standInStep(c.pos, runtime.LocalExec).step)
	}
	return err
}

type taskHandle struct {
	handle
	task    *runtime.Task
	through moduleTrail
}

// CompareSameType makes a task equal itself, whatever modules it was read through.
func (h *taskHandle) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	return compareDeclarations(op, h, other)
}

func (h *taskHandle) declaration() runtime.Declaration { return h.task }

func (h *taskHandle) Fields() ([]string, bool) {
	return []string{string(runtime.Stdout), string(runtime.Stderr), string(runtime.ExitCode)}, true
}

func (h *taskHandle) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	switch field := runtime.TaskField(name); field {
	case runtime.Stdout, runtime.Stderr:
		return h.result(engine, field, "string"), nil
	case runtime.ExitCode:
		return h.result(engine, field, "int"), nil
	}
	return nil, nil
}

func (h *taskHandle) result(engine *deferred.Engine, field runtime.TaskField, kind string) *deferred.Value {
	return deferred.Intern(engine, h.task, h.through.key(string(field)), func() *deferred.Value {
		return deferred.New(h.through.wrap(engine.Pos(), runtime.TaskResult(engine.Pos(), h.task, field)), h.label+"."+string(field), kind)
	})
}
