package engine

import (
	"context"
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/provider"
)

// stillNeeded reports whether a planned replacement is still called for, now that more is known.
func (w *walk) stillNeeded(ctx context.Context, rm *removal, m *mark) (bool, error) {
	n := rm.successor
	switch {
	case m.leftOut && !w.options.Destroy && w.isSuperseded(rm.life):
		w.report.warn(&diag.Diagnostic{Pos: rm.pos, Address: rm.address.String(), Summary: "the earlier life of " + rm.address.String() +
			" is kept for now, because the new one's tasks or readers are left out", Hint: "an apply that includes them deletes it"})
		return false, nil
	case n == nil:
		return true, nil
	case rm.createFirst:
		return w.records.Current(rm.address) != rm.life, nil
	case rm.inputs == dag.None:
		return true, nil
	}
	d, err := w.decideResource(ctx, n, m)
	if err != nil {
		return false, err
	}
	return d.action == plan.Replace || d.action == plan.Create, checkTriggersKept(n.planned.triggers, d.triggers)
}

// isSuperseded reports whether the script still declares l's resource, which now has a later life.
func (r *round) isSuperseded(l *record.Life) bool {
	return r.byAddress[l.Address] != nil && l != r.records.Current(l.Address)
}

func (w *walk) runDestroySteps(ctx context.Context, rm *removal, m *mark) error {
	needed, err := w.stillNeeded(ctx, rm, m)
	if rm.spared = !needed; err != nil || rm.spared || len(rm.tasks) == 0 {
		return err
	}
	rm.work = new(w.report.start(rm.address, plan.Delete))
	defer w.pool.Release(rm.life.Key())
	if lastLines, err := w.runDestroyTasks(ctx, rm); err != nil {
		m.failure = rm.work.fail(problem.Locate(err, rm.address, rm.pos, nil), lastLines)
	}
	return nil
}

// runDestroyTasks runs and forgets a life's destroy steps, task by task. It returns the end of what the last step wrote.
func (w *walk) runDestroyTasks(ctx context.Context, rm *removal) (lastLines []string, err error) {
	l := rm.life
	run := taskrun.Task{Address: rm.address, Action: plan.Delete, Holder: l.Key()}
	for _, task := range rm.tasks {
		run.After += len(task.steps)
	}
	for _, task := range rm.tasks {
		// Once its undoing has begun, a task no longer counts as done.
		intent := *l.Tasks[task.name]
		intent.Status = record.TaskStarted
		l.SetTask(task.name, &intent)
		w.records.PutIntent(l.TaskKey(task.name), record.Encode(&intent))
		if err := w.records.Commit(ctx); err != nil {
			return lastLines, fmt.Errorf("not started: %w", err)
		}
		run.Steps = task.steps
		run.Skip = w.stepsWithoutMachine(rm, task)
		run.After -= len(task.steps)
		result, err := w.runSteps(ctx, run)
		if len(result.Steps) > 0 {
			lastLines = result.LastLines
		}
		if err != nil {
			d := diag.Diagnostics(err)[0]
			d.Summary = "destroy " + d.Summary
			d.Notes = append(d.Notes, diag.Note{Text: "to go on without these destroy steps: starprov state rm " + rm.address.Task(task.name).String()})
			return lastLines, d
		}
		run.Before += len(task.steps)
		w.records.ForgetTask(l, task.name)
	}
	_ = w.records.Commit(ctx) // if this fails, the deletion does not start
	return nil, nil
}

// stepsWithoutMachine returns, by index, the warning for each destroy step whose machine is gone.
func (s *session) stepsWithoutMachine(rm *removal, task destroyTask) map[int]*diag.Diagnostic {
	warnings := map[int]*diag.Diagnostic{}
	for i, st := range task.steps {
		if s.machineIsGone(st.Endpoint) {
			summary := fmt.Sprintf("a destroy step of %s (%s) is skipped, because its machine is gone", rm.address.Task(task.name), st.Heading(s.vault))
			warnings[i] = &diag.Diagnostic{Pos: rm.pos, Address: rm.address.String(), Summary: summary}
		}
	}
	return warnings
}

func (s *session) machineIsGone(e *connect.Endpoint) bool {
	return e != nil && slices.ContainsFunc(e.Machines, func(id string) bool {
		machine := s.records.Find(id)
		return machine == nil || machine.Gone
	})
}

func (w *walk) deleteLife(ctx context.Context, rm *removal, m *mark) error {
	if rm.spared {
		return nil
	} else if rm.work == nil {
		rm.work = new(w.report.start(rm.address, plan.Delete))
	}
	l := rm.life
	if !l.Gone {
		err := rm.provider.Call(ctx, func(p provider.Provider) error {
			l.Intent = plan.Delete
			if err := w.commitIntent(ctx, l); err != nil {
				return err
			}
			left, err := p.Apply(ctx, provider.ApplyRequest{PlanRequest: provider.PlanRequest{Type: l.Address.Type(), Prior: l.Object}, Token: l.Life})
			if left != nil {
				w.saveObject(l, left)
				return orError(err, "the provider says that it still exists")
			}
			return err
		})
		if err != nil {
			w.commitResult(ctx, l)
			m.failure = rm.work.fail(problem.Locate(err, rm.address, rm.pos, nil), nil)
			return nil
		}
	}
	w.records.Forget(l)
	w.commitResult(ctx, l)
	if rm.createFirst {
		rm.work.emit(event.Event{Kind: event.Finished, Address: rm.address.String(), Action: plan.Delete}) // its successor has reported the replacement
	} else {
		rm.work.finish()
	}
	return nil
}
