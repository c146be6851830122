package runtime

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/state"
)

// Mocks stands in for providers and hosts. Either function may be nil, and may return null.
// What they leave out stays unknown.
type Mocks struct {
	// Attributes returns a map of a resource's attributes. Its arguments count as attributes too.
	Attributes func(*Resource) Value
	// Results returns a map of a task's "stdout", "stderr" and "exit_code".
	Results func(*Task) Value
}

// Simulation is a first apply, as far as it can be worked out from mocks.
type Simulation struct {
	// Graph is as apply would walk it: groups are in their waves, so it has no cycle.
	Graph *Graph
	// Resources and Tasks are in an order that apply could take.
	Resources []SimulatedResource
	Tasks     []SimulatedTask
	Outputs   []Field
}

// SimulatedResource is a resource with its values.
type SimulatedResource struct {
	Resource                        *Resource
	Arguments, Triggers, Attributes Value
}

// SimulatedTask is a task with its values.
type SimulatedTask struct {
	Task     *Task
	Triggers Value
	Steps    []SimulatedStep
}

// SimulatedStep is a step with its arguments, and those of its connection if it has one.
type SimulatedStep struct {
	Step                  *Step
	Arguments, Connection Value
}

// Simulate plans a program against an empty state with no provider, host or credentials.
func Simulate(ctx context.Context, program *Program, mocks Mocks) (*Simulation, error) {
	s, err := newSession(program, &state.Snapshot{}, Options{Parallelism: 1})
	if err != nil {
		return nil, err
	}
	s.offline, s.mocks = true, &mocks
	r, err := s.planRound(ctx)
	if err != nil {
		return nil, s.finish(ctx, err)
	}
	simulation := &Simulation{Graph: r.export(&r.Graph)}
	for _, v := range r.Order(nil) {
		switch n := r.nodes[v].(type) {
		case *resourceNode:
			triggers, _ := triggerAttribute(n.planned.triggers, triggersName)
			simulation.Resources = append(simulation.Resources, SimulatedResource{n.Resource, n.planned.arguments, triggers, n.view.attributes})
		case *taskNode:
			simulation.Tasks = append(simulation.Tasks, simulateTask(n))
		}
	}
	for _, n := range r.outputs {
		simulation.Outputs = append(simulation.Outputs, Field{n.Name, n.planned.After})
	}
	return simulation, s.finish(ctx, nil)
}

func simulateTask(n *taskNode) SimulatedTask {
	task := SimulatedTask{Task: n.Task}
	task.Triggers, _ = triggerAttribute(n.planned.triggers, triggersName)
	queues := map[bool][]*step{false: slices.Clone(n.planned.steps), true: slices.Clone(n.planned.destroySteps)}
	for _, declared := range n.Steps {
		st := queues[declared.OnDestroy][0]
		queues[declared.OnDestroy] = queues[declared.OnDestroy][1:]
		simulated := SimulatedStep{Step: declared, Arguments: st.arguments}
		if st.endpoint != nil {
			simulated.Connection = st.endpoint.arguments
		}
		task.Steps = append(task.Steps, simulated)
	}
	return task
}

func (m *Mocks) attributesOf(r *Resource, arguments Value) Value {
	if m.Attributes != nil {
		for name, value := range m.Attributes(r).Fields() {
			arguments = arguments.with(name, value)
		}
	}
	return arguments
}

func (m *Mocks) resultsOf(t *Task) map[TaskField]Value {
	results := map[TaskField]Value{Stdout: Unknown(), Stderr: Unknown(), ExitCode: Unknown(), LatestRun: Unknown()}
	if m.Results != nil {
		for name, value := range m.Results(t).Fields() {
			results[TaskField(name)] = value
		}
	}
	return results
}
