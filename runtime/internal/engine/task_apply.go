package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// applyTask carries out a decision made with known inputs.
func (w *walk) applyTask(ctx context.Context, n *taskNode, d *taskDecision, m *mark) error {
	if d.life == nil || anyUnknown(d.steps) || anyUnknown(d.destroySteps) {
		return errPostponed
	}
	if err := w.checkPlanKept(n.planned, d); err != nil {
		return err
	}
	if d.action == "" {
		if n.change != nil {
			w.report.emit(event.Event{Kind: event.Unchanged, Address: n.address.String(), Action: n.change.Action})
		}
		return w.keepTask(n, d)
	}
	if d.action != plan.Update {
		d.action = plan.Run
	}
	work := w.report.start(n.address, d.action)
	defer w.pool.ReleaseIfCrowded(n.resource.address.String())
	var lastLines []string
	var err error
	if d.action == plan.Update && d.record != nil {
		err = w.keepTask(n, d)
	} else {
		lastLines, err = w.runTask(ctx, n, d)
	}
	if err != nil {
		m.failure = work.fail(w.locate(n, err), lastLines)
		return nil
	}
	w.report.end(n.address.String(), nil)
	work.finish()
	return nil
}

func anyUnknown(list []*steps.Step) bool {
	return slices.ContainsFunc(list, func(st *steps.Step) bool { return !st.Known() })
}

// checkPlanKept refuses to do other than what the plan knew and showed.
func (w *walk) checkPlanKept(planned, now *taskDecision) error {
	if len(planned.steps) != len(now.steps) {
		return nil // it had run once for good, and its resource is new
	}
	for i, st := range now.steps {
		if before := planned.steps[i]; before.Digest != "" && !before.Built && !before.Provisional && before.Digest != st.Digest {
			return st.ChangedSincePlan(w.vault)
		}
	}
	return checkTriggersKept(planned.triggers, now.triggers)
}

// keepUnchanged is keepTask where the plan had nothing to do. The address, bastion or password of its
// destroy steps may be known only now, and the recorded ones may lead to another machine.
func (w *walk) keepUnchanged(ctx context.Context, n *taskNode, m *mark) error {
	d := n.planned
	if anyUnknown(d.destroySteps) {
		d = &taskDecision{life: d.life, record: d.record}
		if err := w.taskInputs(ctx, n, d, m, true); err != nil {
			return err
		}
	}
	return w.keepTask(n, d)
}

// keepTask brings the record of a task that does not run up to date.
func (w *walk) keepTask(n *taskNode, d *taskDecision) error {
	rec, err := w.taskRecord(n, d)
	if err != nil {
		return err
	}
	if len(n.reads) > 0 && w.hidesResults(n.Task) {
		results := map[program.TaskField]record.Value{}
		if len(w.late) > 0 {
			maps.Copy(results, rec.Results) // a late module may yet read the others
		}
		maps.Copy(results, w.resultRecords(n))
		rec.Results = results
	}
	w.records.SaveTask(d.life, n.Name, rec)
	return nil
}

// taskRecord returns the task's record, with what comes from the script brought up to date.
func (w *walk) taskRecord(n *taskNode, d *taskDecision) (*record.Task, error) {
	rec := record.Task{Version: record.FingerprintVersion}
	if d.record != nil {
		rec = *d.record
	}
	if rec.Index, rec.Module = n.index, ""; n.Module != nil {
		rec.Module = address.Address(n.Module.Address())
	}
	if anyUnknown(d.destroySteps) {
		return &rec, nil // only how they log in is unknown, so the recorded ones still hold
	}
	var err error
	rec.Destroy, err = w.destroyRecords(d.destroySteps)
	rec.DestroyDigest = destroyDigest(d.destroySteps)
	return &rec, err
}

// runTask commits the intent to run a task, runs it, and commits how that ended. It returns the end of
// what the last step wrote.
func (w *walk) runTask(ctx context.Context, n *taskNode, d *taskDecision) (lastLines []string, err error) {
	intent, err := w.taskRecord(n, d)
	if err != nil {
		return nil, err
	}
	intent.Status, intent.Results = record.TaskStarted, nil
	d.life.SetTask(n.Name, intent)
	w.records.PutIntent(d.life.TaskKey(n.Name), record.Encode(intent))
	if err := w.records.Commit(ctx); err != nil {
		return nil, fmt.Errorf("not started: %w", err)
	}
	// If the result cannot be committed, the run stops with the store's error.
	defer func() { _ = w.records.Commit(ctx) }()

	task := taskrun.Task{Address: n.address, Action: d.action, Steps: d.steps, Holder: n.resource.address.String(), Capture: n.reads}
	if len(w.late) > 0 {
		task.Capture = []program.TaskField{program.Stdout, program.Stderr, program.ExitCode}
	}
	result, err := w.runSteps(ctx, task)
	var rec *record.Task
	if err == nil {
		rec, err = w.successRecord(ctx, n, d, result)
	}
	if err != nil {
		failed := *intent
		failed.Status = record.TaskFailed
		rec = &failed
	}
	w.records.SaveTask(d.life, n.Name, rec)
	return result.LastLines, err
}

// successRecord gives a task whose steps have all run its results, and returns its record.
func (w *walk) successRecord(ctx context.Context, n *taskNode, d *taskDecision, result taskrun.Result) (*record.Task, error) {
	for _, st := range d.destroySteps {
		if st.Built {
			if err := st.Rescan(ctx, w.files.Scan, w.vault); err != nil {
				return nil, err
			}
		}
	}
	rec, err := w.taskRecord(n, d)
	if err != nil {
		return nil, err
	}
	rec.Status = record.TaskSucceeded
	rec.Version = record.FingerprintVersion
	rec.Run = record.RandomID()
	rec.Finished = time.Now().UTC().Truncate(time.Second)
	rec.Steps = stepRecords(w.codec, d.steps, result.Steps)
	rec.Triggers = w.triggerRecords(d.triggers)
	n.results = result.Values
	if err := result.Require(n.reads); err != nil {
		return nil, err
	}
	n.results[program.LatestRun] = value.String(rec.Run)
	if len(w.late) > 0 {
		w.heldResults.Store(n.address, n.results)
	}
	rec.Results = w.resultRecords(n)
	return rec, nil
}

func (w *walk) resultRecords(n *taskNode) map[program.TaskField]record.Value {
	if len(n.reads) == 0 {
		return nil
	}
	stored := map[program.TaskField]record.Value{}
	for _, field := range n.reads {
		if v, ok := n.results[field]; ok {
			stored[field] = w.codec.Encode(v)
		}
	}
	return stored
}
