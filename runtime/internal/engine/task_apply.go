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
	run := &taskRun{walk: w, attempt: w.report.start(n.address, d.action), holder: n.resource.address.String()}
	defer w.hosts.releaseIfCrowded(run.holder)
	var err error
	if d.action == plan.Update && d.record != nil {
		err = w.keepTask(n, d)
	} else {
		err = w.runTask(ctx, n, d, run)
	}
	if err != nil {
		m.failure = run.fail(w.locate(n, err), run.lastLines())
		return nil
	}
	w.report.end(n.address.String(), nil)
	run.finish()
	return nil
}

func anyUnknown(list []*step) bool {
	return slices.ContainsFunc(list, func(st *step) bool { return !st.arguments.IsKnown() || !st.endpoint.known() })
}

// checkPlanKept refuses to do other than what the plan knew and showed.
func (w *walk) checkPlanKept(planned, now *taskDecision) error {
	if len(planned.steps) != len(now.steps) {
		return nil // it had run once for good, and its resource is new
	}
	for i, st := range now.steps {
		if before := planned.steps[i]; before.digest != "" && !before.built && !before.provisional && before.digest != st.digest {
			return w.stepChangedSincePlan(st)
		}
	}
	return checkTriggersKept(planned.triggers, now.triggers)
}

func (s *session) stepChangedSincePlan(st *step) error {
	if st.source != "" {
		return changedSincePlan(st.pos, s.portablePath(st.source))
	}
	return changedSincePlan(st.pos, s.heading(st))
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
	if len(n.reads) > 0 && hidesResults(n.Task) {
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

func (w *walk) runTask(ctx context.Context, n *taskNode, d *taskDecision, run *taskRun) error {
	intent, err := w.taskRecord(n, d)
	if err != nil {
		return err
	}
	intent.Status, intent.Results = record.TaskStarted, nil
	d.life.SetTask(n.Name, intent)
	w.records.PutIntent(d.life.TaskKey(n.Name), record.Encode(intent))
	if err := w.records.Commit(ctx); err != nil {
		return fmt.Errorf("not started: %w", err)
	}
	// If the result cannot be committed, the run stops with the store's error.
	defer func() { _ = w.records.Commit(ctx) }()

	run.capture = n.reads
	if len(w.late) > 0 {
		run.capture = []program.TaskField{program.Stdout, program.Stderr, program.ExitCode}
	}
	rec, err := w.runSteps(ctx, n, d, run)
	if err != nil {
		failed := *intent
		failed.Status = record.TaskFailed
		rec = &failed
	}
	w.records.SaveTask(d.life, n.Name, rec)
	return err
}

// runSteps runs a task's steps, and returns the record of that success.
func (w *walk) runSteps(ctx context.Context, n *taskNode, d *taskDecision, run *taskRun) (*record.Task, error) {
	var done []record.Step
	for i, st := range d.steps {
		if err := w.rescan(ctx, st); err != nil {
			return nil, err
		}
		completed, err := run.step(ctx, st, i+1, len(d.steps))
		if err != nil {
			return nil, err
		}
		rec := w.stepRecord(st)
		rec.Skipped = !completed
		done = append(done, rec)
	}
	for _, st := range d.destroySteps {
		if st.built {
			if err := w.rescan(ctx, st); err != nil {
				return nil, err
			}
		}
	}
	rec, err := w.taskRecord(n, d)
	if err != nil {
		return nil, err
	}
	rec.Status, rec.Version, rec.Run, rec.Finished = record.TaskSucceeded, record.FingerprintVersion, record.RandomID(), time.Now().UTC().Truncate(time.Second)
	rec.Steps, rec.Triggers = done, w.triggerRecords(d.triggers)
	if n.results, err = run.results(n.reads); err != nil {
		return nil, err
	}
	if n.results[program.LatestRun] = value.String(rec.Run); len(w.late) > 0 {
		w.heldResults.Store(n.address, n.results)
	}
	rec.Results = w.resultRecords(n)
	return rec, nil
}

// rescan hashes a step's source again as the step starts, so that the record says what was sent.
func (w *walk) rescan(ctx context.Context, st *step) error {
	if st.source == "" {
		return nil
	}
	before := st.digest
	if err := w.findSource(ctx, st, w.files.Scan); err != nil {
		return err
	}
	if w.fingerprint(st); !st.built && st.digest != before {
		return w.stepChangedSincePlan(st)
	}
	return nil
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
