package testlib

import (
	"cmp"
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/declare"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/param"

	"go.starlark.net/starlark"
	"go.starlark.net/starlarkstruct"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// planHandle is what plan(...) gives a test.
type planHandle struct {
	eval.Handle
	project    *eval.Project
	simulation *runtime.Simulation
}

func (h *planHandle) Fields() ([]string, bool) {
	return []string{"resources", "tasks", "outputs", "resource", "task"}, true
}

func (h *planHandle) Field(_ *deferred.Engine, name string) (starlark.Value, error) {
	switch name {
	case "resources":
		return stringList(h.resources()), nil
	case "tasks":
		return stringList(h.tasks()), nil
	case "outputs":
		return shownMap(runtime.Map(h.simulation.Outputs...)), nil
	case "resource", "task":
		return h.project.Method("plan."+name, name, h), nil
	}
	return nil, nil
}

func (h *planHandle) resources() (addresses []string) {
	for _, planned := range h.simulation.Resources {
		addresses = append(addresses, planned.Resource.Address())
	}
	return addresses
}

func (h *planHandle) tasks() (addresses []string) {
	for _, planned := range h.simulation.Tasks {
		addresses = append(addresses, planned.Task.Address())
	}
	return addresses
}

func (h *planHandle) addresses() []string { return append(h.resources(), h.tasks()...) }

func stringList(texts []string) *starlark.List {
	items := make([]starlark.Value, len(texts))
	for i, text := range texts {
		items[i] = starlark.String(text)
	}
	return starlark.NewList(items)
}

// shown converts a planned value. Its secrets are the test's own, so they are plain.
func shown(value runtime.Value) starlark.Value {
	return deferred.FromValueKeepingSecrets(value.Reveal())
}

func shownMap(value runtime.Value) starlark.Value {
	if value.IsNull() {
		value = runtime.Map()
	}
	return shown(value)
}

func newStruct(fields starlark.StringDict) starlark.Value {
	return starlarkstruct.FromStringDict(starlarkstruct.Default, fields)
}

// lookUp returns the place of the argument address among addresses.
func lookUp(c *eval.Call, name string, addresses []string) (int, error) {
	i := slices.Index(addresses, c.Text(name))
	if i < 0 {
		return 0, c.Errorf(name, "the plan has no %s", c.Text(name)).Hint(addressHint(c.Text(name), addresses))
	}
	return i, nil
}

func plannedResource(c *eval.Call) (starlark.Value, error) {
	plan := c.Receiver.(*planHandle)
	i, err := lookUp(c, "address", plan.resources())
	if err != nil {
		return nil, err
	}
	planned := plan.simulation.Resources[i]
	return newStruct(starlark.StringDict{
		"address": c.Argument("address"), "type": starlark.String(planned.Resource.Type), "name": starlark.String(planned.Resource.Name),
		"arguments": shownMap(planned.Arguments), "triggers": shownMap(planned.Triggers), "attributes": shownMap(planned.Attributes),
	}), nil
}

func plannedTask(c *eval.Call) (starlark.Value, error) {
	plan := c.Receiver.(*planHandle)
	i, err := lookUp(c, "address", plan.tasks())
	if err != nil {
		return nil, err
	}
	planned := plan.simulation.Tasks[i]
	var files []starlark.Tuple
	for _, step := range planned.Steps {
		if step.Step.Kind == runtime.File {
			destination := cmp.Or(step.Arguments.Get("destination").AsString(), runtime.Unknown().String())
			files = append(files, starlark.Tuple{starlark.String(destination), shown(plan.textOf(step))})
		}
	}
	return newStruct(starlark.StringDict{
		"address": c.Argument("address"), "run": starlark.String(cmp.Or(planned.Task.Run, runtime.RunOnChange)),
		"triggers": shownMap(planned.Triggers), "steps": starlark.NewList(plan.stepsOf(planned)), "files": eval.DictOf(files),
		"rescue": starlark.NewList(plan.shownSteps(planned, planned.Rescue)), "always": starlark.NewList(plan.shownSteps(planned, planned.Always)),
		"watch": watchOf(planned.Task),
	}), nil
}

func watchOf(task *runtime.Task) starlark.Value {
	if task.Watch == nil {
		return starlark.None
	}
	var addresses []string
	for _, watched := range task.Watch {
		addresses = append(addresses, watched.Address())
	}
	return stringList(addresses)
}

func (h *planHandle) stepsOf(task runtime.SimulatedTask) []starlark.Value {
	return h.shownSteps(task, task.Steps)
}

func (h *planHandle) shownSteps(task runtime.SimulatedTask, list []runtime.SimulatedStep) (steps []starlark.Value) {
	for _, step := range list {
		fields := starlark.StringDict{"operation": starlark.None, "arguments": starlark.None}
		for _, builtin := range declare.StepBuiltins() { // of every kind, so that a test can filter mixed steps
			for _, parameter := range builtin.Params {
				fields[parameter.Name] = starlark.None
			}
		}
		var secrets []string
		for name, value := range step.Arguments.Fields() {
			fields[name] = shown(value)
			if value.HasSecret() && (name != "written" && name != "reached" || step.Step.Operation == nil) {
				secrets = append(secrets, name)
			}
		}
		if operation := step.Step.Operation; operation != nil {
			fields["operation"] = starlark.String(operation.Name)
			delete(fields, "inputs")
			delete(fields, "reaches")
			delete(fields, "reached")
			delete(fields, "written")
		}
		var notified []runtime.SimulatedStep
		for _, declared := range step.Step.Notified() {
			if simulated, isPlanned := task.Notified[declared]; isPlanned {
				notified = append(notified, simulated)
			}
		}
		if _, isOwn := step.Arguments.Lookup("notify"); !isOwn { // as a kind that a program adds may have
			fields["notify"] = starlark.NewList(h.shownSteps(task, notified))
		}
		fields["when"] = starlark.String("create")
		if step.Step.OnDestroy {
			fields["when"] = starlark.String("destroy")
		}
		fields["kind"] = starlark.String(step.Step.Kind)
		fields["text"] = shown(h.textOf(step))
		fields["secrets"] = stringList(secrets)
		fields["connection"], fields["host"] = shown(step.Connection), shown(step.Connection.Get("host"))
		steps = append(steps, newStruct(fields))
	}
	return steps
}

// textOf returns what a step runs or writes, or null.
func (h *planHandle) textOf(step runtime.SimulatedStep) runtime.Value {
	for name, value := range step.Arguments.Fields() {
		isLocalFile := name == "script" || name == "source" && step.Step.Kind == runtime.File
		switch {
		case value.IsNull() || !isLocalFile && !param.HasWord("commands command argv content", name):
		case !value.IsKnown():
			return runtime.Unknown()
		case isLocalFile:
			if text, problem := h.project.Files.ReadText(h.project.Files.Locate(value.AsString())); problem == nil {
				return runtime.String(text)
			}
		case name == "argv":
			return joinWords(value, " ")
		default:
			return joinWords(value, "\n")
		}
	}
	return runtime.Value{}
}

func joinWords(words runtime.Value, separator string) runtime.Value {
	if words.Kind() != runtime.KindList {
		return words
	}
	var parts []string
	for word := range words.Reveal().Items() {
		if param.KindName(word) == "string" {
			parts = append(parts, word.AsString())
		} else {
			parts = append(parts, word.String())
		}
	}
	return runtime.String(strings.Join(parts, separator))
}

// waitsFor reports whether the node at later waits for the one at earlier, however indirectly.
func (h *planHandle) waitsFor(later, earlier int) bool {
	waiting := map[int][]int{}
	for _, edge := range h.simulation.Graph.Edges {
		waiting[edge.From] = append(waiting[edge.From], edge.To)
	}
	for queue := []int{earlier}; len(queue) > 0; queue = queue[1:] {
		if slices.Contains(waiting[queue[0]], later) {
			return true
		}
		queue = append(queue, waiting[queue[0]]...)
		delete(waiting, queue[0])
	}
	return false
}
