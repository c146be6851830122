package engine

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/plan"
)

// reactions is the steps of a task that run because of how others ended.
type reactions struct {
	// notified has each step that the script's steps notify, in the order of [program.Task.AllSteps].
	rescue, always, notified []*steps.Step
	// owed lists what earlier runs have left to do, and onlyOwed says that nothing else is to run.
	owed     []taskrun.Reaction
	onlyOwed bool
}

// allSteps returns every step of the script that a run of the task may come to. The caller must not change it.
func (d *taskDecision) allSteps() []*steps.Step {
	if len(d.rescue)+len(d.always)+len(d.notified) == 0 {
		return d.steps
	}
	return slices.Concat(d.steps, d.rescue, d.always, d.notified)
}

func (d *taskDecision) notices(s *session) *taskrun.Notices {
	notices := &taskrun.Notices{}
	notices.Add(slices.Concat(d.steps, d.rescue, d.always), false, s.secrets)
	return notices
}

// readOwed returns the notified steps that earlier runs of a task have left to do. declared holds its steps.
func (s *session) readOwed(task address.Address, records []record.Reaction, declared []*steps.Step) ([]taskrun.Reaction, error) {
	var owed []taskrun.Reaction
	for _, rec := range records {
		reaction := taskrun.Reaction{Key: rec.Key, Heading: s.secrets.Masker.Text(rec.Heading), By: rec.By, Nested: rec.Nested}
		if rec.Step != nil {
			st, err := s.lives.NotifiedStep(rec.Step, s.script(), declared)
			if err != nil {
				d := *diag.Diagnostics(err)[0]
				d.Summary = "the step that is owed (" + reaction.Heading + ") cannot be read: " + d.Summary
				d.Notes = append(d.Notes, diag.Note{Text: "to go on without it: starprov state rm " + task.String()})
				return nil, &d
			}
			if st != nil && !s.machineIsGone(st.Endpoint) {
				reaction.Step = st
			}
		}
		owed = append(owed, reaction)
	}
	return owed, nil
}

// addReactions gives a task that is to run the steps that react, and a journal for its debts.
func (n *taskNode) addReactions(w *walk, d *taskDecision, task *taskrun.Task) *debtJournal {
	s := w.session
	journal := &debtJournal{session: s, task: n.Address, watchers: w.round.watchersOf(n)}
	task.Journal = journal
	task.Watched = len(journal.watchers) > 0
	task.Owed = d.owed
	switch {
	case d.onlyOwed:
		notices := d.notices(s)
		due, lost := taskrun.Resolve(d.owed, notices.Named)
		task.Steps = nil
		task.Owed = append(notices.Ordered(due), lost...)
	case d.action == plan.Run:
		task.Rescue, task.Always = d.rescue, d.always
	}
	return journal
}

// debtJournal is the [taskrun.Journal] of one run.
type debtJournal struct {
	session  *session
	task     address.Address
	watchers []address.Address
	// told lists the watchers that owe a run only for this one's sake, which it may yet take back.
	told    []address.Address
	changed bool
}

// Owe implements [taskrun.Journal].
func (j *debtJournal) Owe(ctx context.Context, debts taskrun.Debts) error {
	j.stage(debts)
	return j.session.records.Commit(ctx)
}

func (j *debtJournal) stage(debts taskrun.Debts) {
	s := j.session
	var owed []record.Reaction
	for _, reaction := range debts.Reactions {
		rec := record.Reaction{Key: reaction.Key, Heading: reaction.Heading, By: reaction.By, Nested: reaction.Nested}
		if reaction.Nested && reaction.Step != nil {
			rec.Step = s.lives.NotifiedRecord(reaction.Step, s.script())
		}
		owed = append(owed, rec)
	}
	s.records.SetOwed(j.task, owed)

	switch {
	case debts.Changed == j.changed:
	case debts.Changed:
		for _, watcher := range j.watchers {
			if s.records.AddCause(watcher, j.task) {
				j.told = append(j.told, watcher)
			}
		}
	default:
		for _, watcher := range j.told {
			s.records.RemoveCause(watcher, j.task)
		}
		j.told = nil
	}
	j.changed = debts.Changed
}

// reactionChanges describes the steps that react, in the order that they run.
func (d *taskDecision) reactionChanges(s *session) []plan.StepChange {
	if len(d.rescue)+len(d.always)+len(d.notified)+len(d.owed) == 0 {
		return nil
	}
	var changes []plan.StepChange
	add := func(st *steps.Step, role plan.Role, owed bool) {
		change := s.describer.Change(st)
		change.Role, change.Owed = role, owed
		change.Live = d.forecastOf(s, st, role)
		changes = append(changes, change)
	}
	notices := d.notices(s)
	due, lost := taskrun.Resolve(d.owed, notices.Named)
	shown := notices.Ordered(slices.Concat(due, notices.Named))
	for _, reaction := range shown {
		add(reaction.Step, plan.Notified, slices.ContainsFunc(due, func(r taskrun.Reaction) bool { return r.Key == reaction.Key }))
	}
	for _, reaction := range lost {
		changes = append(changes, lostChange(reaction))
	}
	if d.onlyOwed {
		return changes
	}
	for _, st := range d.rescue {
		add(st, plan.Rescue, false)
	}
	for _, st := range d.always {
		add(st, plan.Always, false)
	}
	return changes
}

// lostChange describes an owed step that the script no longer names. An operation may yet name it again.
func lostChange(reaction taskrun.Reaction) plan.StepChange {
	kind, title := steps.CutHeading(reaction.Heading)
	return plan.StepChange{Kind: kind, Title: title, Role: plan.Notified, Owed: true, Removed: !reaction.Nested}
}

// staleDebtors returns the tasks and late modules that owe a reaction, and that the script no longer declares.
func staleDebtors(r *round) []address.Address {
	s := r.session
	if s.options.Destroy || len(r.late) > 0 {
		return nil
	}
	return slices.DeleteFunc(s.records.Debtors(), func(debtor address.Address) bool {
		resource, name, _ := debtor.CutTask()
		return r.graph.Find(debtor) != nil || !s.chooses(debtor, recordedModule(s.records.Current(resource).Task(name)))
	})
}

func warnOfStaleDebts(r *round) {
	for _, debtor := range staleDebtors(r) {
		if debtor.IsTask() {
			r.session.report.Warn(&diag.Diagnostic{
				Summary: debtor.String() + " still owes a reaction to a change, and the script no longer declares it",
				Hint:    "apply drops the debt; if the task was renamed, add moved(...)",
			})
		}
	}
}

func forgetStaleDebts(r *round) {
	for _, debtor := range staleDebtors(r) {
		r.session.records.ForgetDebts(debtor)
	}
}

func recordedModule(task *record.Task) address.Address {
	if task == nil {
		return ""
	}
	return task.Module
}

// forgetDestroyedDebts drops what is owed by the tasks of resources that destroy has ended.
func forgetDestroyedDebts(s *session) {
	for _, debtor := range s.records.Debtors() {
		resource, _, _ := debtor.CutTask()
		if s.records.Current(resource) == nil && s.chooses(debtor, "") {
			s.records.ForgetDebts(debtor)
		}
	}
}
