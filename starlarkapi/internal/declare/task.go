package declare

import (
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

func taskBuiltins() []eval.Builtin {
	name := nameParam("task")
	dependsOn := dependsOnParam()
	name.Passing = param.Either
	return []eval.Builtin{{
		Name: "resource.provision", Method: true, Returns: "a task", Run: provision,
		Doc: "Declares a task: steps that run in order, once the resource exists and its earlier tasks are done. Its address is `type.name:task`.",
		Params: append([]param.Param{
			name,
			{Name: "steps", Type: param.Steps, Required: true, Doc: "What to do. Lists may nest, and `None` is left out."},
			{Name: "connection", Type: param.Connection | param.Function, Passing: param.Keyword, Doc: "Used instead of the resource's. A function gets the resource."},
			dependsOn,
			{Name: "triggers", Type: param.Dict, Passing: param.Keyword, Default: "{}", Doc: "A change in these values runs the task again. A `path(...)` stands for its content, a task for its latest run."},
			{
				Name: "run", Type: param.String, Passing: param.Keyword, Immediate: true, Default: `"on_change"`,
				Choices: []string{string(runtime.RunOnChange), string(runtime.RunOnce), string(runtime.RunAlways)},
				Doc:     "When it runs again: if what it does has changed, never in its resource's life, or at every apply.",
			},
			{Name: "prune", Type: param.Bool, Passing: param.Keyword, Immediate: true, Default: "False", Doc: "The task owns what it creates, and that is removed once no task on the machine declares it."},
			{Name: "rollout", Type: param.Rollout, Passing: param.Keyword, Doc: "Limits how many of the tasks that share it run at once."},
		}, taskReactionParams()...),
		Attributes: []param.Param{
			{Name: string(runtime.Stdout), Type: param.String, Doc: "The output of its last command step, less the final line end."},
			{Name: string(runtime.Stderr), Type: param.String, Doc: "The same for the standard error."},
			{Name: string(runtime.ExitCode), Type: param.Int, Doc: "The exit status of its last command step."},
			{Name: string(runtime.Returned), Doc: "What its last operation or `ansible_module` returned."},
		},
		Example: "web = loopback.instance(\"web\")\nconfig = web.provision(\"config\", [file(\"app.conf\", content = \"port = 80\\n\")])\n" +
			`web.provision("restart", [remote_exec("echo restarting")], triggers = {"config": config})`,
	}, {
		Name: "rollout", Returns: "a value for the `rollout` of tasks", Run: newRollout,
		Doc: "Makes tasks take turns. Those whose members are down go first, then the others as declared.",
		Params: []param.Param{
			{Name: "batch", Type: param.Count | param.String | param.List, Immediate: true, Default: "1", Doc: "How many of the tasks may run at once: a count, a share such as `\"25%\"`, or a list such as `[1, \"25%\"]`, whose last holds for the rest."},
			{Name: "max_failures", Type: param.Count, Immediate: true, Default: "0", Doc: "No member is taken down while more than this many have failed, in this apply or an earlier one."},
		},
		Example: "one_by_one = rollout(batch = 1)\nfor i in range(3):\n" +
			`    loopback.instance("app%d" % i).provision("deploy", [remote_exec("echo deploying")], rollout = one_by_one)`,
	}}
}

type rolloutHandle struct {
	eval.Handle
	rollout *runtime.Rollout
}

func newRollout(c *eval.Call) (_ starlark.Value, err error) {
	rollout := &runtime.Rollout{Pos: c.Pos, Batch: 1, MaxFailures: c.Number("max_failures", 0)}
	if batch := c.Argument("batch"); batch == nil || batch.Type() == "int" {
		rollout.Batch = c.Number("batch", 1)
	} else {
		rollout.Sizes, err = readBatchSizes(c)
	}
	if err != nil {
		return nil, err
	}
	if rollout.Batch == 0 {
		return nil, c.Errorf("batch", "batch must be at least 1").Hint("if it is computed, use max(1, n)")
	}
	return &rolloutHandle{eval.NewHandle("rollout", "rollout(...)"), rollout}, nil
}

func provision(c *eval.Call) (starlark.Value, error) {
	resource := c.Receiver.(*resourceHandle)
	task := &runtime.Task{Pos: c.Pos, Resource: resource.resource, Name: c.Text("name"), Run: runtime.RunPolicy(c.Text("run"))}
	task.Prune = c.Flag("prune")
	if shared, ok := c.Argument("rollout").(*rolloutHandle); ok {
		task.Rollout = shared.rollout
	}
	var connectionErr, dependsOnErr, triggersErr error
	task.Connection, connectionErr = connectionFor(c, resource)
	if connectionErr != nil {
		task.Connection = StandInConnection(c.Pos)
	}
	task.DependsOn, dependsOnErr = c.DependsOn()
	task.Triggers, triggersErr = readTriggers(c)
	if err := c.ReportAndGoOn(connectionErr, dependsOnErr, triggersErr, readTaskReactions(c, task)); err != nil {
		return nil, err
	}
	return declareTask(c, task, "steps")
}

// declareTask adds a task with the steps of the named argument.
func declareTask(c *eval.Call, task *runtime.Task, steps string) (starlark.Value, error) {
	if err := checkName(c, task.Name); err != nil {
		return nil, err
	}
	h := &taskHandle{Handle: eval.NewHandle("task", task.Address()), task: task}
	if err := c.Eval.Claim(h.String(), task.Pos); err != nil {
		return nil, err
	}
	task.Module = c.Eval.Module
	noteTask(c.Eval, task)
	c.Eval.Declared.Tasks = append(c.Eval.Declared.Tasks, task)
	if err := c.ReportAndGoOn(AddSteps(c, task, steps)); err != nil {
		return h, err
	}
	return h, c.Eval.CountTask(task)
}

// AddSteps gives task the steps of the named argument.
func AddSteps(c *eval.Call, task *runtime.Task, argument string) error {
	err := c.Flatten(argument, func(v starlark.Value) bool {
		if v == starlark.Value(deferred.Failed) {
			v = standInStep(c.Pos, true)
		}
		step, ok := v.(*stepHandle)
		if ok {
			task.Steps = append(task.Steps, step.step)
		}
		return ok
	})
	if err != nil {
		task.Steps = append(task.Steps, standInStep(c.Pos, true).step)
	}
	return err
}

type taskHandle struct {
	eval.Handle
	task    *runtime.Task
	through modulePath
}

// CompareSameType makes a task equal itself, whatever modules it was read through.
func (h *taskHandle) CompareSameType(op syntax.Token, other starlark.Value, _ int) (bool, error) {
	return compareDeclarations(op, h, other)
}

func (h *taskHandle) Declaration() runtime.Declaration { return h.task }

func (h *taskHandle) Fields() ([]string, bool) {
	return TaskAttributes(), true
}

// TaskAttributes names what a script can read of a task.
func TaskAttributes() []string {
	return []string{string(runtime.Stdout), string(runtime.Stderr), string(runtime.ExitCode), string(runtime.Returned)}
}

func (h *taskHandle) Field(engine *deferred.Engine, name string) (starlark.Value, error) {
	switch field := runtime.TaskField(name); field {
	case runtime.Stdout, runtime.Stderr:
		return h.result(engine, field, "string"), nil
	case runtime.ExitCode:
		return h.result(engine, field, "int"), nil
	case runtime.Returned:
		if !slices.ContainsFunc(h.task.Steps, func(step *runtime.Step) bool { return step.Operation != nil || step.Kind == runtime.AnsibleModule }) {
			return nil, deferred.Errorf("%s has no result, since none of its steps is an operation", h).Hint("a command's output is .stdout")
		}
		return h.result(engine, field, ""), nil
	}
	return nil, nil
}

func (h *taskHandle) result(engine *deferred.Engine, field runtime.TaskField, kind string) *deferred.Value {
	return deferred.Intern(engine, h.task, h.through.key(string(field)), func() *deferred.Value {
		return deferred.New(h.through.wrap(engine.Pos(), runtime.TaskResult(engine.Pos(), h.task, field)), h.String()+"."+string(field), kind)
	})
}
