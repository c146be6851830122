package engine

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/starprov/starprov/runtime/internal/lives"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// apply decides the task again with known inputs, and carries that out if the approved plan covers it.
func (n *taskNode) apply(ctx context.Context, w *walk, m *mark) error {
	s := w.session
	n.results = nil
	d, err := decideTask(ctx, w, n, m)
	if err != nil {
		return err
	}
	if d.life == nil || anyUnknown(d.allSteps()) || anyUnknown(d.destroySteps) || !trigger.AllKnown(d.triggers) {
		return errPostponed
	}
	if err := n.checkAsShown(s, d); err != nil {
		return err
	}
	if err := n.followLive(ctx, w, d); err != nil {
		return err
	}
	w.round.ownership.noteDecision(n, d)
	n.results = n.resultsAfter(w, d)
	if d.action == "" {
		s.report.Needless(n.Address, n.change.Action)
		w.end(n, nil)
		if d.record == nil { // a watcher that has never run
			return nil
		}
		return n.keep(w, d)
	}
	if d.action != plan.Update {
		d.action = plan.Run
	}
	if err := w.permit(n, d.action); err != nil {
		return err
	}
	if err := n.judgeAgain(ctx, s, d); err != nil {
		return err
	}
	work := s.report.Start(n.Address, d.action)
	defer s.pool.ReleaseIfCrowded(n.resource.Address.String())
	var lastLines []string
	if d.action == plan.Update && d.record != nil {
		err = n.keep(w, d)
	} else {
		lastLines, err = n.run(ctx, w, d, m)
	}
	if err != nil {
		m.failure = work.Fail(locate(n, err), lastLines)
		return nil
	}
	w.end(n, nil)
	work.Finish()
	return nil
}

func anyUnknown(list []*steps.Step) bool {
	return slices.ContainsFunc(list, func(st *steps.Step) bool { return !st.Known() })
}

// shownSteps returns the fingerprints that the task's run is held to. The guard of local files
// answers for a source that may yet be written.
func (d *taskDecision) shownSteps() []string {
	all := d.allSteps()
	shown := make([]string, len(all))
	for i, st := range all {
		if st.Source == "" && len(st.Reached) == 0 || !st.Built && st.Writers == localfs.NoWriter {
			shown[i] = st.Digest
		}
	}
	return shown
}

// checkAsShown refuses to do other than what the approved plan knew and showed.
func (n *taskNode) checkAsShown(s *session, d *taskDecision) error {
	approved, _ := s.ledger.Approved(n.key())
	for i, st := range d.allSteps() {
		switch {
		case i >= len(approved.Steps):
			return errPostponed
		case approved.Steps[i] != "" && approved.Steps[i] != st.Digest:
			return st.ChangedSincePlan(s.secrets)
		}
	}
	return trigger.CheckKept(n.planned.triggers, d.triggers)
}

// keepUnchanged brings up to date the record of a task that does not run. The address, bastion or password
// of its destroy steps may be known only now, and the recorded ones may lead to another machine.
func (n *taskNode) keepUnchanged(ctx context.Context, w *walk, m *mark) error {
	d := n.planned
	// A watcher has nothing to do for a new life, and its record has gone with the old one.
	if d.record == nil || d.life != w.session.records.Current(n.resource.Address) {
		return nil
	}
	if len(d.destroySteps) == len(d.record.Destroy) && !anyUnknown(d.destroySteps) {
		return n.keep(w, d)
	}
	now := &taskDecision{life: d.life, record: d.record}
	err := taskDecider{w, n, m, now}.evaluateInputs(ctx, true)
	switch {
	case err == nil:
		return n.keep(w, now)
	case w.isSettled(n, m):
		return n.keep(w, d) // its files may have changed since its own round, which recorded them
	}
	return err
}

// keep brings the record of a task that does not run up to date.
func (n *taskNode) keep(w *walk, d *taskDecision) error {
	s := w.session
	rec, err := n.updatedRecord(w, d)
	if err != nil {
		return err
	}
	_, isHeld := s.heldResults.Load(n.Address)
	if isHeld || len(n.Reads) > 0 && s.hidesResults(n.Spec) {
		results := map[program.TaskField]record.Value{}
		if len(w.round.late) > 0 {
			maps.Copy(results, rec.Results) // a late module may yet read the others
		}
		maps.Copy(results, n.resultRecords(s))
		rec.Results = results
	}
	s.records.SaveTask(d.life, n.Spec.Name, rec)
	return nil
}

// updatedRecord returns the task's record, with what comes from the script brought up to date.
func (n *taskNode) updatedRecord(w *walk, d *taskDecision) (*record.Task, error) {
	s := w.session
	rec := record.Task{Version: record.FingerprintVersion}
	if d.record != nil {
		rec = *d.record
	}
	rec.Index = n.Index
	rec.Module = n.module()
	// A graph that lacks a late module's tasks cannot say where this one stands among them.
	if len(w.round.late) == 0 || rec.Depth == 0 {
		rec.Depth = w.round.depths[n.Task]
	}
	rec.Peer = ""
	if isLate(n.Spec.Module) {
		rec.Peer = n.peer
	}
	digest := lives.DestroyDigest(d.destroySteps)
	// With no approved change, only how the recorded steps log in may be renewed.
	if anyUnknown(d.destroySteps) || d.action == "" && digest != rec.DestroyDigest {
		return &rec, nil
	}
	var err error
	rec.Destroy, err = s.lives.DestroyRecords(d.destroySteps, s.script())
	rec.DestroyDigest = digest
	return &rec, err
}

// run commits the intent to run the task, runs it, and commits how that ended. It returns the end of
// what the last step wrote.
func (n *taskNode) run(ctx context.Context, w *walk, d *taskDecision, m *mark) (lastLines []string, err error) {
	s := w.session
	intent, err := n.updatedRecord(w, d.withReviewedDestroySteps(&s.guard, m.wrote))
	if err != nil {
		return nil, err
	}
	// What has run once stays done, however a rerun that was asked for ends.
	staysDone := n.Spec.Run == program.RunOnce && d.record.Succeeded()
	if !staysDone {
		intent.Status, intent.Results = record.TaskStarted, nil
	}
	n.resource.turn.begin(s)
	s.records.SaveTaskIntent(d.life, n.Spec.Name, intent)
	if err := s.records.Commit(ctx); err != nil {
		return nil, fmt.Errorf("not started: %w", err)
	}
	// If the result cannot be committed, the run stops with the store's error.
	defer func() { _ = s.records.Commit(ctx) }()

	task := taskrun.Task{Address: n.Address, Action: d.action, Steps: d.steps, Holder: n.resource.Address.String(), Capture: n.Reads}
	if len(w.round.late) > 0 {
		task.Capture = []program.TaskField{program.Stdout, program.Stderr, program.ExitCode, program.Returned}
	}
	journal := n.addReactions(w, d, &task)
	for _, st := range d.allSteps() {
		n.wrote = max(n.wrote, st.Rank())
	}
	result, err := w.round.runSteps(ctx, task)
	journal.stage(result.Debts)
	w.round.ownership.noteRun(n, d, result)
	if d.onlyOwed {
		n.results = n.resultsAfter(w, &taskDecision{record: d.record})
		return result.LastLines, err
	}
	var rec *record.Task
	if err == nil {
		rec, err = n.noteSuccess(ctx, w, d, result, max(m.wrote, n.wrote))
	}
	if err != nil {
		rec = new(*intent)
		if !staysDone {
			rec.Status = record.TaskFailed
		}
	}
	s.records.SaveTask(d.life, n.Spec.Name, rec)
	if err == nil {
		s.records.ForgetDebts(n.Address)
	}
	return result.LastLines, err
}

// withReviewedDestroySteps returns the decision without the destroy steps whose sources are refused as
// they are now. The task may yet write those; if it does not, they must not reach state.
func (d *taskDecision) withReviewedDestroySteps(guard *localfs.Guard, wrote localfs.Writers) *taskDecision {
	reviewed := *d
	reviewed.destroySteps = slices.DeleteFunc(slices.Clone(d.destroySteps), func(st *steps.Step) bool {
		return st.Built && st.Tree != nil && guard.Check(st.LocalSource(), st.Tree, wrote) != nil
	})
	return &reviewed
}

// noteSuccess gives a task whose steps have all run its results, and returns its record.
func (n *taskNode) noteSuccess(ctx context.Context, w *walk, d *taskDecision, result taskrun.Result, wrote localfs.Writers) (*record.Task, error) {
	s := w.session
	for _, st := range d.destroySteps {
		if st.Built {
			if err := st.Rescan(ctx, s.files.Scan, &s.guard, wrote, s.secrets); err != nil {
				return nil, err
			}
		}
	}
	rec, err := n.updatedRecord(w, d)
	if err != nil {
		return nil, err
	}
	rec.Status = record.TaskSucceeded
	rec.Version = record.FingerprintVersion
	rec.Run = record.RandomID()
	rec.Finished = time.Now().UTC().Truncate(time.Second)
	rec.Steps = stepRecords(s.lives.Codec, d.steps, result.Steps)
	rec.Triggers = s.lives.Triggers.Records(d.triggers...)
	n.results = result.Values
	if err := result.Require(n.Reads); err != nil {
		return nil, err
	}
	n.results[program.LatestRun] = value.String(rec.Run)
	if len(w.round.late) > 0 {
		s.heldResults.Store(n.Address, n.results)
	}
	rec.Results = n.resultRecords(s)
	return rec, nil
}

func (n *taskNode) resultRecords(s *session) map[program.TaskField]record.Value {
	if len(n.Reads) == 0 {
		return nil
	}
	stored := map[program.TaskField]record.Value{}
	for _, field := range n.Reads {
		if v, ok := n.results[field]; ok {
			stored[field] = s.lives.Codec.Encode(v)
		}
	}
	return stored
}
