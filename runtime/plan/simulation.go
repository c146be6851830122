package plan

import (
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// Mocks stands in for providers and hosts. Either function may be nil, and may return null.
// What they leave out stays unknown.
type Mocks struct {
	// Attributes returns a map of a resource's attributes. Its arguments count as attributes too.
	Attributes func(*program.Resource) value.Value
	// Results returns a map of a task's "stdout", "stderr" and "exit_code".
	Results func(*program.Task) value.Value
	// Function returns the result of a provider's function, which may be unknown.
	Function func(of *program.ProviderConfig, name string, arguments []value.Value) value.Value

	// Host, if not nil, returns the host to run a task's steps against, or nil.
	Host func(*program.Task) *MadeUpHost

	// Communicators and Steps hold the kinds that a program adds, as in the runtime's Options. They
	// only check arguments here: nothing is dialled or run.
	Communicators map[string]provider.Communicator
	Steps         map[program.StepKind]provider.StepRunner
}

// Simulation is a first apply, as far as it can be worked out from mocks.
type Simulation struct {
	// Graph is as apply would walk it: groups are in their waves, so it has no cycle.
	Graph *Graph
	// Resources and Tasks are in an order that apply could take.
	Resources []SimulatedResource
	Tasks     []SimulatedTask
	Outputs   []value.Field
	// Warnings also names what could not be worked out: late modules, and what a policy could not judge.
	Warnings []*diag.Diagnostic
}

// SimulatedResource is a resource with its values.
type SimulatedResource struct {
	Resource                        *program.Resource
	Arguments, Triggers, Attributes value.Value
}

// SimulatedTask is a task with its values.
type SimulatedTask struct {
	Task     *program.Task
	Triggers value.Value
	Steps    []SimulatedStep
	// Rescue and Always are as in the Task, and Notified holds each step that any of its steps notifies.
	Rescue, Always []SimulatedStep
	Notified       map[*program.Step]SimulatedStep
	// Applied is nil unless the task was given a made-up host.
	Applied *Applied
}

// SimulatedStep is a step with its arguments, and those of its connection if it has one.
type SimulatedStep struct {
	Step                  *program.Step
	Arguments, Connection value.Value
}
