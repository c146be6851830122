package engine

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/madeup"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/value"
)

// Simulate plans a program against an empty state with no provider, host or credentials.
func Simulate(ctx context.Context, prog *program.Program, mocks plan.Mocks) (*plan.Simulation, error) {
	s, err := newSession(prog, &state.Snapshot{}, Options{Parallelism: 1, Communicators: mocks.Communicators, Steps: mocks.Steps}, simulating)
	if err != nil {
		return nil, err
	}
	s.mocks = &mocks
	warnings := s.report.GatherWarnings()
	r, err := s.planRound(ctx)
	if err == nil && s.judge != nil {
		err = judgePlan(ctx, r, describePlan(ctx, r))
	}
	if err != nil {
		return nil, s.finish(ctx, err)
	}
	warnOfUnexpanded(r)
	simulation := &plan.Simulation{Graph: r.graph.Export(&r.graph.Graph), Warnings: warnings()}
	for _, v := range r.graph.Order(nil) {
		switch n := r.nodeAt(v).(type) {
		case *resourceNode:
			triggers, _ := trigger.Attribute(n.planned.triggers, trigger.Name)
			simulation.Resources = append(simulation.Resources, plan.SimulatedResource{Resource: n.Spec, Arguments: n.planned.arguments, Triggers: triggers, Attributes: n.view.Attributes})
		case *taskNode:
			task := simulateTask(n)
			task.Applied, err = applyToMadeUpHost(ctx, s, n)
			if err != nil {
				return nil, s.finish(ctx, err)
			}
			simulation.Tasks = append(simulation.Tasks, task)
		}
	}
	for _, n := range r.outputs {
		simulation.Outputs = append(simulation.Outputs, value.Field{Key: n.Spec.Name, Value: n.planned.After})
	}
	return simulation, s.finish(ctx, nil)
}

func applyToMadeUpHost(ctx context.Context, s *session, n *taskNode) (*plan.Applied, error) {
	if s.mocks.Host == nil || s.mocks.Host(n.Spec) == nil {
		return nil, nil
	}
	applied, err := madeup.Apply(ctx, s.mocks.Host(n.Spec), n.planned.steps, s.secrets)
	return applied, problem.Locate(err, "", n.Pos, nil)
}

func simulateTask(n *taskNode) plan.SimulatedTask {
	task := plan.SimulatedTask{Task: n.Spec}
	task.Triggers, _ = trigger.Attribute(n.planned.triggers, trigger.Name)
	queues := map[bool][]*steps.Step{false: slices.Clone(n.planned.steps), true: slices.Clone(n.planned.destroySteps)}
	for _, declared := range n.Spec.Steps {
		st := queues[declared.OnDestroy][0]
		queues[declared.OnDestroy] = queues[declared.OnDestroy][1:]
		task.Steps = append(task.Steps, simulateStep(declared, st))
	}
	for i, declared := range n.Spec.Rescue {
		task.Rescue = append(task.Rescue, simulateStep(declared, n.planned.rescue[i]))
	}
	for i, declared := range n.Spec.Always {
		task.Always = append(task.Always, simulateStep(declared, n.planned.always[i]))
	}
	all := n.Spec.AllSteps()
	task.Notified = map[*program.Step]plan.SimulatedStep{}
	for i, declared := range all[len(all)-len(n.planned.notified):] {
		task.Notified[declared] = simulateStep(declared, n.planned.notified[i])
	}
	return task
}

func simulateStep(declared *program.Step, st *steps.Step) plan.SimulatedStep {
	simulated := plan.SimulatedStep{Step: declared, Arguments: st.Arguments}
	if st.Plain != nil { // tests of its library were written for that
		simulated = plan.SimulatedStep{Step: declared.Operation.Plain, Arguments: st.Plain.Arguments}
	}
	if st.Endpoint != nil {
		simulated.Connection = st.Endpoint.Arguments
	}
	return simulated
}

func mockedAttributes(m *plan.Mocks, r *program.Resource, arguments value.Value) value.Value {
	if program.ReadsOutputs(r) {
		arguments = value.Map() // they are none of its attributes
	}
	if m.Attributes != nil {
		for name, v := range m.Attributes(r).Fields() {
			arguments = value.With(arguments, name, v)
		}
	}
	return arguments
}

func mockedResults(m *plan.Mocks, t *program.Task) evaluate.Results {
	results := evaluate.Results{program.Stdout: value.Unknown(), program.Stderr: value.Unknown(), program.ExitCode: value.Unknown(), program.Returned: value.Unknown(), program.LatestRun: value.Unknown()}
	if m.Results != nil {
		for name, v := range m.Results(t).Fields() {
			results[program.TaskField(name)] = v
		}
	}
	return results
}
