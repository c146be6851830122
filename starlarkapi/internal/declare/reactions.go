package declare

import (
	"context"
	"errors"
	"slices"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"
)

// maxNotifyDepth bounds a chain of steps of which each notifies the next.
const maxNotifyDepth = 32

func notifyParam() param.Param {
	return param.Option("notify", param.Steps, "Steps to run at the task's end if this one changed something, once however many name them.")
}

func outcomeParams() []param.Param {
	changedWhen := param.Option("changed_when", param.Function|param.Bool, "Gets the `stdout`, `stderr` and `exit_code` as one value, and says whether the command changed something.")
	changedWhen.Immediate = true
	return []param.Param{
		param.Option("read_only", param.Bool, "Promises that it changes nothing, so that a live plan may run it.").WithDefault("False"),
		changedWhen,
	}
}

func taskReactionParams() []param.Param {
	return []param.Param{
		{Name: "watch", Type: param.Tasks, Passing: param.Keyword, Doc: "It runs only if one of these has changed something since it last succeeded; not for being new or edited."},
		{Name: "rescue", Type: param.Steps, Passing: param.Keyword, Default: "[]", Doc: "Steps to run after a step has failed. The task still fails."},
		{Name: "always", Type: param.Steps, Passing: param.Keyword, Default: "[]", Doc: "Steps to run last, also after a failure or a first Ctrl-C."},
	}
}

// reactionArguments names the arguments of a step that are no data. A kind that a program adds may
// have its own under the same names.
func reactionArguments(c *eval.Call) []string {
	var names []string
	for i := range c.Builtin.Params {
		p := &c.Builtin.Params[i]
		if p.Name == "notify" && p.Type == param.Steps || p.Name == "changed_when" && p.Type&param.Function != 0 && p.Immediate {
			names = append(names, p.Name)
		}
	}
	return names
}

// mayReact reports whether a step is given an argument with the name of a reaction.
func mayReact(c *eval.Call) bool {
	return c.Argument("notify") != nil || c.Argument("changed_when") != nil
}

// readReactions returns what follows from a step's outcome, or nil if nothing does.
func readReactions(c *eval.Call) (*runtime.Reactions, error) {
	if !mayReact(c) {
		return nil, nil
	}
	given := slices.DeleteFunc(reactionArguments(c), func(name string) bool { return c.Argument(name) == nil })
	if len(given) == 0 {
		return nil, nil
	}
	reactions := &runtime.Reactions{}
	var notifyErr, changedErr error
	if slices.Contains(given, "notify") {
		reactions.Notify, notifyErr = reactingSteps(c, "notify")
	}
	if slices.Contains(given, "changed_when") {
		reactions.ChangedWhen, changedErr = readChangedWhen(c)
	}
	return reactions, errors.Join(notifyErr, changedErr, checkReactions(c, reactions))
}

func checkReactions(c *eval.Call, reactions *runtime.Reactions) error {
	notifies := len(reactions.Notify) > 0
	isReadOnly := c.Flag("read_only") && slices.Contains(reactionArguments(c), "changed_when")
	switch {
	case c.Text("when") == "destroy" && notifies:
		return c.Errorf("notify", "a destroy step cannot notify").Hint(`put those steps after it, with when = "destroy"`)
	case c.Text("when") == "destroy" && reactions.ChangedWhen != nil:
		return c.Errorf("changed_when", "a destroy step is kept in state, which cannot hold changed_when").Hint("remove it")
	case isReadOnly && reactions.ChangedWhen != nil:
		return c.Errorf("changed_when", "a command that is read_only never changes anything").Hint("keep one of read_only and changed_when")
	case notifies && (isReadOnly || c.Builtin.Name == string(runtime.WaitFor)):
		return c.Errorf("notify", "this step changes nothing, so it would never notify").Hint("put notify on the step that makes the change")
	case notifyDepth(reactions.Notify, map[*runtime.Step]int{}) > maxNotifyDepth:
		return c.Errorf("notify", "more than %d steps in a row notify each other, which is the limit", maxNotifyDepth).Hint("give one step the list of them")
	}
	return nil
}

func notifyDepth(notified []*runtime.Step, known map[*runtime.Step]int) (depth int) {
	for _, step := range notified {
		if known[step] == 0 {
			known[step] = 1 + notifyDepth(step.Notified(), known)
		}
		depth = max(depth, known[step])
	}
	return depth
}

// reactingSteps returns the steps of an argument that takes no destroy steps.
func reactingSteps(c *eval.Call, argument string) ([]*runtime.Step, error) {
	if c.Argument(argument) == nil {
		return nil, nil
	}
	var holder runtime.Task
	if err := AddSteps(c, &holder, argument); err != nil {
		return nil, err
	}
	if slices.ContainsFunc(holder.Steps, func(step *runtime.Step) bool { return step.OnDestroy }) {
		return nil, c.Errorf(argument, "%s has a destroy step in it", argument).Hint("put that among the task's own steps")
	}
	return holder.Steps, nil
}

func readChangedWhen(c *eval.Call) (runtime.Func, error) {
	given := c.Argument("changed_when")
	if answer, isFixed := given.(starlark.Bool); isFixed {
		return func(context.Context, []runtime.Value) (runtime.Value, error) { return runtime.Bool(bool(answer)), nil }, nil
	}
	if fn, ok := given.(*starlark.Function); ok && !takesOneValue(fn) {
		return nil, c.Errorf("changed_when", "changed_when is called with one value, which its function cannot take").
			Hint(`write changed_when = lambda result: "updated" in result.stdout`)
	}
	judge, err := c.Engine.Callback("changed_when", given, func(e *deferred.Engine, result starlark.Value) (starlark.Value, error) {
		fields, _ := eval.FieldsOf(result)
		answer, err := starlark.Call(e.Thread, given, starlark.Tuple{starlarkstruct.FromKeywords(starlarkstruct.Default, fields)}, nil)
		if err != nil {
			return nil, err
		}
		if answer == starlark.None {
			return nil, deferred.Errorf("the function returned None").Safe().Hint("return True or False on every path")
		}
		return answer.Truth(), nil
	})
	return judge, c.Place("changed_when", err)
}

func takesOneValue(fn *starlark.Function) bool {
	named := fn.NumParams()
	for _, has := range []bool{fn.HasVarargs(), fn.HasKwargs()} {
		if has {
			named--
		}
	}
	positional := named - fn.NumKwonlyParams()
	for i := min(1, positional); i < named; i++ {
		if fn.ParamDefault(i) == nil {
			return false
		}
	}
	return positional > 0 || fn.HasVarargs()
}

// readTaskReactions gives a task its watch, rescue and always.
func readTaskReactions(c *eval.Call, task *runtime.Task) error {
	var rescueErr, alwaysErr error
	task.Rescue, rescueErr = reactingSteps(c, "rescue")
	task.Always, alwaysErr = reactingSteps(c, "always")
	return errors.Join(rescueErr, alwaysErr, readWatch(c, task))
}

func readWatch(c *eval.Call, task *runtime.Task) error {
	if c.Argument("watch") == nil {
		return nil
	}
	task.Watch = []*runtime.Task{}
	listed := map[*runtime.Task]bool{}
	err := c.Flatten("watch", func(v starlark.Value) bool {
		watched, ok := v.(*taskHandle)
		if ok && !listed[watched.task] {
			listed[watched.task] = true
			task.Watch = append(task.Watch, watched.task)
		}
		return ok
	})
	switch triggers := c.Argument("triggers"); {
	case err != nil:
		return err
	case task.Run != "" && task.Run != runtime.RunOnChange:
		return c.Errorf("run", "watch and run = %q cannot both say when the task runs", task.Run).Hint("keep one of them; to wait for those tasks, use depends_on")
	case triggers != nil && starlark.Len(triggers) != 0:
		return c.Errorf("triggers", "watch and triggers cannot both say when the task runs").Hint("give the triggers to a task that it watches")
	}
	return nil
}

// watchableBy returns the tasks that a late module's function and inputs let it watch.
func watchableBy(reaches ...deferred.Reach) []*runtime.Task {
	var tasks []*runtime.Task
	var add func(objects []deferred.Object)
	add = func(objects []deferred.Object) {
		for _, object := range objects {
			switch h := object.(type) {
			case *taskHandle:
				tasks = append(tasks, h.task)
			case *moduleHandle:
				if h.fields != nil {
					add(deferred.ReachOf(h.fields, "").Objects)
				}
			}
		}
	}
	if slices.ContainsFunc(reaches, func(reach deferred.Reach) bool { return reach.Named }) {
		for _, reach := range reaches {
			add(reach.Objects)
		}
	}
	return tasks
}
