package engine

import (
	"context"

	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
)

// runSteps hands a task to the runner, together with the machines that it may have to start.
func (r *round) runSteps(ctx context.Context, task taskrun.Task) (taskrun.Result, error) {
	task.Machines = r.machinesToStart(ctx, task.AllSteps())
	return r.session.runner.Run(ctx, task, r.session.report)
}

// machinesToStart returns the machines and bastions of steps whose provider is one of the program's
// own. Only such a provider can start machines; no plugin does.
func (r *round) machinesToStart(ctx context.Context, list []*steps.Step) connect.Machines {
	machines := connect.Machines{}
	for _, st := range list {
		r.addMachines(ctx, machines, st.Endpoint)
	}
	return machines
}

// machinesOn is machinesToStart for one endpoint.
func (r *round) machinesOn(ctx context.Context, e *connect.Endpoint) connect.Machines {
	machines := connect.Machines{}
	r.addMachines(ctx, machines, e)
	return machines
}

func (r *round) addMachines(ctx context.Context, machines connect.Machines, e *connect.Endpoint) {
	r.session.keeping.RLock()
	defer r.session.keeping.RUnlock()
	for hop := e; hop != nil; hop = hop.Jump {
		for _, id := range hop.Machines {
			_, listed := machines[id]
			if l := r.session.records.Find(id); !listed && l != nil && l.Provider != "" && r.session.plugins.IsOwn(l.Provider) {
				machines[id] = r.machineToStart(ctx, l)
			}
		}
	}
}

func (r *round) machineToStart(ctx context.Context, l *record.Life) connect.Machine {
	bound, err := r.providerOf(ctx, l)
	if err != nil {
		return connect.Machine{Err: err}
	}
	object, err := r.session.lives.Object(l)
	return connect.Machine{Provider: bound, Object: object, Err: err}
}

// stepRecords returns the records of steps that have run.
func stepRecords(c *codec.Codec, list []*steps.Step, ran []taskrun.StepResult) []record.Step {
	var records []record.Step
	for i, result := range ran {
		records = append(records, record.Step{
			Kind:    list[i].RecordedKind(),
			Digest:  result.Digest,
			Machine: list[i].RecordedMachine(),
			Title:   result.Description.Title,
			Options: steps.RecordedOptions(result.Description.Options),
			Text:    c.Encode(result.Description.Text),
			Skipped: result.Outcome == steps.Skipped || result.Outcome == steps.Failed,
		})
	}
	return records
}
