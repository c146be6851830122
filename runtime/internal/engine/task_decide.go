package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime/internal/diff"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/lives"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// taskDecider works out one task's decision. It writes nothing to the node.
type taskDecider struct {
	walk     *walk
	node     *taskNode
	mark     *mark
	decision *taskDecision
}

func decideTask(ctx context.Context, w *walk, n *taskNode, m *mark) (*taskDecision, error) {
	resource := n.resource.planned
	mayBeReplaced := w.mode != acting && resource != nil && resource.uncertain
	d := &taskDecision{life: w.session.records.Find(n.resource.view.Life)}
	if mayBeReplaced {
		d.life = resource.life
	}
	d.record = d.life.Task(n.Spec.Name)
	t := taskDecider{w, n, m, d}
	// A task that has run for good need not have its files any more, unless a new life may need them.
	isDone := n.Spec.Run == program.RunOnce && (d.record.Succeeded() || t.ranBeforeAdoption()) && !t.isForced()
	owed, err := w.session.records.Owed(n.Address)
	if err != nil {
		return nil, err
	}
	d.onlyOwed = isDone && len(owed) > 0
	if err := t.evaluateInputs(ctx, isDone && !mayBeReplaced && !d.onlyOwed); err != nil {
		return nil, err
	}
	d.owed, err = w.session.readOwed(n.Address, owed, d.allSteps())
	if err != nil {
		return nil, err
	}
	if m.postponed {
		d.action, d.reason = plan.Deferred, "it waits for work that is deferred"
		return d, nil
	}
	switch {
	case n.isWatcher():
		d.action, d.reason = t.whyWatcherRuns()
	case d.onlyOwed:
		d.action, d.reason = plan.Run, t.whyOwed()
	case !isDone:
		d.action, d.reason = t.whyRun()
	}
	switch {
	case n.isWatcher() && d.record == nil: // nor has it made anything for destroy steps to undo
	case len(d.steps) == 0 && len(d.destroySteps) > 0 && d.record == nil && len(d.always)+len(d.owed) == 0:
		d.action, d.reason = plan.Update, "its destroy steps are recorded; nothing runs now"
	case mayBeReplaced && d.action != plan.Run:
		d.action, d.reason = plan.MayRun, n.resource.Address.String()+" may be replaced"
	case d.record == nil:
	case d.action == "" && d.record.DestroyDigest != lives.DestroyDigest(d.destroySteps):
		d.action, d.reason = plan.Update, "its destroy steps changed; nothing runs now"
	}
	return d, nil
}

// ranBeforeAdoption reports whether the task stands for the provisioners of an object that was adopted.
func (t taskDecider) ranBeforeAdoption() bool {
	d := t.decision
	resource := t.node.resource.planned
	willBeImported := d.life == nil && resource != nil && resource.importID != ""
	isAdopted := willBeImported || d.life != nil && d.life.Adopted
	return d.record == nil && isAdopted && t.node.standsForProvisioners()
}

// standsForProvisioners reports whether the task is one that an adopted object has behind it.
func (n *taskNode) standsForProvisioners() bool {
	isDestroyStep := func(step *program.Step) bool { return step.OnDestroy }
	return n.Spec.Name == program.AdoptedTask && !slices.ContainsFunc(n.Spec.Steps, isDestroyStep)
}

func (t taskDecider) isForced() bool {
	patterns := t.walk.session.options.Replace
	return len(patterns) > 0 && matchesAny(patterns, t.node.Address, t.node.module())
}

// whyRun says whether the task runs, and why.
func (t taskDecider) whyRun() (plan.Action, string) {
	if reason := cmp.Or(t.whySurely(), t.walk.session.hosts.whyDrift(t.node.Address)); reason != "" {
		return plan.Run, reason
	}
	if reason := t.whyPerhaps(); reason != "" {
		return plan.MayRun, reason
	}
	return "", ""
}

func (t taskDecider) whySurely() string {
	s, n, d := t.walk.session, t.node, t.decision
	var stored []record.Trigger
	if d.record != nil {
		stored = d.record.Triggers
	}
	changes, certain := s.lives.Triggers.Changes(stored, d.triggers)
	d.triggerChanges = changes
	switch resource := n.resource.planned; {
	case d.life == nil && resource != nil && resource.life != nil:
		return n.resource.Address.String() + " is created anew"
	case d.record == nil:
		return "it is new"
	case !d.record.Succeeded():
		return "it did not succeed last time"
	case t.isForced():
		return "--replace asks for it"
	case n.Spec.Run == program.RunAlways:
		return "it runs at every apply"
	case certain:
		return values.ListPaths(diff.Paths(changes)) + " changed"
	}
	if reason := cmp.Or(t.changedStep(), t.whyOwed()); reason != "" {
		return reason
	}
	results, _ := s.lives.Results(d.record) // one that cannot be read counts as not kept
	if field := n.unkeptResult(results); field != "" {
		return fmt.Sprintf("its %s is now read, and was not kept", field)
	}
	for i, x := range triggerExprs(changes, n.Spec.Triggers, nil) {
		if t.walk.causes.fresh.In(x) {
			return changes[i].Path + " will change"
		}
	}
	return ""
}

// changedStep names the first step that is sure to differ from the last run, or returns "".
func (t taskDecider) changedStep() string {
	s, d := t.walk.session, t.decision
	if before := len(d.record.Steps); before != len(d.steps) {
		return fmt.Sprintf("its steps changed, from %d to %d", before, len(d.steps))
	}
	for i, st := range d.steps {
		switch old := d.record.Steps[i]; {
		case st.DiffersFrom(old):
			return fmt.Sprintf("step %d (%s) changed", i+1, st.Heading(s.secrets))
		case st.Machine != "" && st.RecordedMachine() != old.Machine, st.Machine == "" && t.anyIsNew(d.machines[i]):
			return fmt.Sprintf("step %d runs on another machine", i+1)
		case old.Skipped:
		case st.Built && st.Source != "" && folders.IsMissing(st.Source):
			return s.folders.Portable(st.Source) + " is missing"
		case st.Product() != "" && st.Digest != "" && folders.IsMissing(st.Product()):
			return s.folders.Portable(st.Product()) + " is missing"
		}
	}
	return ""
}

func (t taskDecider) anyIsNew(machines []*program.Resource) bool {
	return slices.ContainsFunc(machines, func(r *program.Resource) bool { return t.walk.round.resource(r).isSurelyNew() })
}

func (t taskDecider) whyPerhaps() string {
	d, secrets := t.decision, t.walk.session.secrets
	if len(d.triggerChanges) > 0 {
		return values.ListPaths(diff.Paths(d.triggerChanges)) + " may change"
	}
	for i, st := range d.steps {
		switch {
		case st.Machine == "":
			return fmt.Sprintf("the machine of step %d is not known until apply", i+1)
		case st.Source != "" && st.Arguments.IsKnown() && t.mark.writers != localfs.NoWriter:
			return fmt.Sprintf("step %d (%s) reads local files after other tasks have run", i+1, st.Heading(secrets))
		case st.Digest == "":
			return fmt.Sprintf("step %d (%s) has inputs that are not known until apply", i+1, st.Heading(secrets))
		}
	}
	return ""
}
