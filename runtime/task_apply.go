package runtime

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"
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
			w.report.emit(Event{Kind: Unchanged, Address: n.address, Action: n.change.Action})
		}
		return w.keepTask(n, d)
	}
	if d.action != Update {
		d.action = Run
	}
	run := &taskRun{walk: w, attempt: w.report.start(n.address, d.action), holder: n.resource.address}
	defer w.hosts.releaseIfCrowded(run.holder)
	var err error
	if d.action == Update && d.record != nil {
		err = w.keepTask(n, d)
	} else {
		err = w.runTask(ctx, n, d, run)
	}
	if err != nil {
		m.failure = run.fail(w.locate(n, err), run.lastLines())
		return nil
	}
	w.report.end(n.address, nil)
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
	record, err := w.taskRecord(n, d)
	if err != nil {
		return err
	}
	if len(n.reads) > 0 && hidesResults(n.Task) {
		results := map[TaskField]storedValue{}
		if len(w.late) > 0 {
			maps.Copy(results, record.Results) // a late module may yet read the others
		}
		maps.Copy(results, w.resultRecords(n))
		record.Results = results
	}
	w.records.saveTask(d.life, n.Name, record)
	return nil
}

// taskRecord returns the task's record, with what comes from the script brought up to date.
func (w *walk) taskRecord(n *taskNode, d *taskDecision) (*taskRecord, error) {
	record := taskRecord{Version: fingerprintVersion}
	if d.record != nil {
		record = *d.record
	}
	if record.Index, record.Module = n.index, ""; n.Module != nil {
		record.Module = n.Module.Address()
	}
	if anyUnknown(d.destroySteps) {
		return &record, nil // only how they log in is unknown, so the recorded ones still hold
	}
	var err error
	record.Destroy, err = w.destroyRecords(d.destroySteps)
	record.DestroyDigest = destroyDigest(d.destroySteps)
	return &record, err
}

func (w *walk) runTask(ctx context.Context, n *taskNode, d *taskDecision, run *taskRun) error {
	intent, err := w.taskRecord(n, d)
	if err != nil {
		return err
	}
	intent.Status, intent.Results = taskStarted, nil
	d.life.setTask(n.Name, intent)
	w.records.putIntent(d.life.taskKey(n.Name), encodeRecord(intent))
	if err := w.records.commit(ctx); err != nil {
		return fmt.Errorf("not started: %w", err)
	}
	// If the result cannot be committed, the run stops with the store's error.
	defer func() { _ = w.records.commit(ctx) }()

	run.capture = n.reads
	if len(w.late) > 0 {
		run.capture = []TaskField{Stdout, Stderr, ExitCode}
	}
	record, err := w.runSteps(ctx, n, d, run)
	if err != nil {
		failed := *intent
		failed.Status = taskFailed
		record = &failed
	}
	w.records.saveTask(d.life, n.Name, record)
	return err
}

// runSteps runs a task's steps, and returns the record of that success.
func (w *walk) runSteps(ctx context.Context, n *taskNode, d *taskDecision, run *taskRun) (*taskRecord, error) {
	var done []stepRecord
	for i, st := range d.steps {
		if err := w.rescan(ctx, st); err != nil {
			return nil, err
		}
		completed, err := run.step(ctx, st, i+1, len(d.steps))
		if err != nil {
			return nil, err
		}
		record := w.stepRecord(st)
		record.Skipped = !completed
		done = append(done, record)
	}
	for _, st := range d.destroySteps {
		if st.built {
			if err := w.rescan(ctx, st); err != nil {
				return nil, err
			}
		}
	}
	record, err := w.taskRecord(n, d)
	if err != nil {
		return nil, err
	}
	record.Status, record.Version, record.Run, record.Finished = taskSucceeded, fingerprintVersion, randomID(), time.Now().UTC().Truncate(time.Second)
	record.Steps, record.Triggers = done, w.triggerRecords(d.triggers)
	if n.results, err = run.results(n.reads); err != nil {
		return nil, err
	}
	if n.results[LatestRun] = String(record.Run); len(w.late) > 0 {
		w.heldResults.Store(n.address, n.results)
	}
	record.Results = w.resultRecords(n)
	return record, nil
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

func (w *walk) resultRecords(n *taskNode) map[TaskField]storedValue {
	if len(n.reads) == 0 {
		return nil
	}
	stored := map[TaskField]storedValue{}
	for _, field := range n.reads {
		if value, ok := n.results[field]; ok {
			stored[field] = w.codec.encode(value)
		}
	}
	return stored
}
