package engine

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/value"
)

// Simulate plans a program against an empty state with no provider, host or credentials.
func Simulate(ctx context.Context, prog *program.Program, mocks plan.Mocks) (*plan.Simulation, error) {
	s, err := newSession(prog, &state.Snapshot{}, Options{Parallelism: 1, Communicators: mocks.Communicators, Steps: mocks.Steps})
	if err != nil {
		return nil, err
	}
	s.offline, s.mocks = true, &mocks
	r, err := s.planRound(ctx)
	if err != nil {
		return nil, s.finish(ctx, err)
	}
	simulation := &plan.Simulation{Graph: r.export(&r.Graph)}
	for _, v := range r.Order(nil) {
		switch n := r.nodes[v].(type) {
		case *resourceNode:
			triggers, _ := triggerAttribute(n.planned.triggers, triggersName)
			simulation.Resources = append(simulation.Resources, plan.SimulatedResource{Resource: n.Resource, Arguments: n.planned.arguments, Triggers: triggers, Attributes: n.view.attributes})
		case *taskNode:
			simulation.Tasks = append(simulation.Tasks, simulateTask(n))
		}
	}
	for _, n := range r.outputs {
		simulation.Outputs = append(simulation.Outputs, value.Field{Key: n.Name, Value: n.planned.After})
	}
	return simulation, s.finish(ctx, nil)
}

func simulateTask(n *taskNode) plan.SimulatedTask {
	task := plan.SimulatedTask{Task: n.Task}
	task.Triggers, _ = triggerAttribute(n.planned.triggers, triggersName)
	queues := map[bool][]*steps.Step{false: slices.Clone(n.planned.steps), true: slices.Clone(n.planned.destroySteps)}
	for _, declared := range n.Steps {
		st := queues[declared.OnDestroy][0]
		queues[declared.OnDestroy] = queues[declared.OnDestroy][1:]
		simulated := plan.SimulatedStep{Step: declared, Arguments: st.Arguments}
		if st.Endpoint != nil {
			simulated.Connection = st.Endpoint.Arguments
		}
		task.Steps = append(task.Steps, simulated)
	}
	return task
}

func mockedAttributes(m *plan.Mocks, r *program.Resource, arguments value.Value) value.Value {
	if m.Attributes != nil {
		for name, v := range m.Attributes(r).Fields() {
			arguments = value.With(arguments, name, v)
		}
	}
	return arguments
}

func mockedResults(m *plan.Mocks, t *program.Task) map[program.TaskField]value.Value {
	results := map[program.TaskField]value.Value{program.Stdout: value.Unknown(), program.Stderr: value.Unknown(), program.ExitCode: value.Unknown(), program.LatestRun: value.Unknown()}
	if m.Results != nil {
		for name, v := range m.Results(t).Fields() {
			results[program.TaskField(name)] = v
		}
	}
	return results
}
