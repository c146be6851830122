package engine

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// taskDecision is what a task needs, given what is known of its inputs.
type taskDecision struct {
	action plan.Action // empty for nothing
	reason string
	// life is the resource's, unless that is still to be created; record is the task's in it, if any.
	life   *record.Life
	record *record.Task

	steps, destroySteps []*steps.Step
	triggers            []trigger
	triggerChanges      []plan.AttributeChange
}

func (w *walk) visitTask(ctx context.Context, n *taskNode, m *mark) error {
	replaced := n.resource.change != nil && n.resource.change.Action == plan.Replace
	if _, ended := w.report.hasEnded(n.address.String()); ended && !replaced {
		return w.resumeTask(n)
	}
	if w.acting && n.change == nil && n.resource.view.life == n.planned.life.Life {
		return w.keepUnchanged(ctx, n, m)
	}
	n.results = nil
	d, err := w.decideTask(ctx, n, m)
	if err != nil {
		return err
	}
	if d.action == "" || d.action == plan.Update && d.record != nil {
		if n.results, _ = w.storedResults(d.record); n.results == nil {
			n.results = map[program.TaskField]value.Value{}
		}
		if w.hidesResults(n.Task) {
			taskrun.MakeSecret(n.results, n.reads...)
		}
	} else if w.mocks != nil {
		n.results = mockedResults(w.mocks, n.Task)
	}
	if w.acting {
		return w.applyTask(ctx, n, d, m)
	}
	if n.planned = d; d.action != "" {
		n.change = &plan.Change{Address: n.address.String(), Action: d.action, Reason: d.reason, Pos: n.pos, Attributes: d.triggerChanges}
	}
	if d.action == plan.Run || d.action == plan.MayRun {
		if m.pending = max(m.pending, filesPending); slices.ContainsFunc(n.Steps, w.writesFiles) {
			m.pending = buildPending
		}
	}
	return nil
}

// hidesResults reports whether a task's last command has secret = True. Adding that runs nothing
// again, and must hide what was kept all the same.
func (s *session) hidesResults(t *program.Task) bool {
	for _, st := range slices.Backward(t.Steps) {
		if !st.OnDestroy && s.stepKinds.Traits(st.Kind).GivesResults {
			secret, _ := program.FieldOf(st.Arguments, "secret").Constant()
			return secret.AsBool()
		}
	}
	return false
}

// resumeTask takes a task that an earlier round ran as it is, with any result that is read only now.
func (w *walk) resumeTask(n *taskNode) (err error) {
	l := w.records.Current(n.resource.address)
	held, ok := w.heldResults.Load(n.address)
	if !ok {
		n.results, err = w.storedResults(l.Task(n.Name))
		return err
	}
	if n.results = held.(map[program.TaskField]value.Value); w.acting {
		rec := *l.Task(n.Name)
		rec.Results = w.resultRecords(n)
		w.records.SaveTask(l, n.Name, &rec)
	}
	return nil
}

func (w *walk) decideTask(ctx context.Context, n *taskNode, m *mark) (*taskDecision, error) {
	d := &taskDecision{life: w.records.Find(n.resource.view.life)}
	resource := n.resource.planned
	if !w.acting && resource != nil && resource.uncertain {
		d.life = resource.life
	}
	d.record = d.life.Task(n.Name)
	// A task that has run once for good need not have its files any more.
	retired := n.Run == program.RunOnce && d.record != nil && d.record.Status == record.TaskSucceeded && !w.forced(n)
	if err := w.taskInputs(ctx, n, d, m, retired); err != nil {
		return nil, err
	}
	switch {
	case m.postponed:
		d.action, d.reason = plan.Deferred, "it waits for work that is deferred"
		return d, nil
	case !retired:
		d.action, d.reason = w.whyRun(n, d)
	}
	if !w.acting && resource != nil && resource.uncertain && d.action != plan.Run {
		d.action, d.reason = plan.MayRun, n.resource.address.String()+" may be replaced"
	}
	if d.action == "" && d.record.DestroyDigest != destroyDigest(d.destroySteps) {
		d.action, d.reason = plan.Update, "its destroy steps changed; nothing runs now"
	} else if d.action != "" && len(d.steps) == 0 && len(d.destroySteps) > 0 && d.record == nil {
		d.action, d.reason = plan.Update, "its destroy steps are recorded; nothing runs now"
	}
	return d, nil
}

func (w *walk) forced(n *taskNode) bool { return n.address.MatchesAny(w.options.Replace) }

func (w *walk) taskInputs(ctx context.Context, n *taskNode, d *taskDecision, m *mark, retired bool) error {
	var errs []error
	if !retired {
		triggers, err := w.triggers(ctx, n.Triggers, m)
		d.triggers, errs = triggers, append(errs, err)
	}
	builds := slices.ContainsFunc(n.Steps, w.writesFiles)
	built, routes := false, map[*program.Connection]*steps.Step{}
	for _, declared := range n.Steps {
		if retired && !declared.OnDestroy {
			continue
		}
		st, err := w.evaluateStep(ctx, n, declared, routes)
		if err == nil {
			st.Built = built || builds && declared.OnDestroy
			err = w.completeStep(ctx, st, declared, m)
		}
		switch built = built || w.writesFiles(declared); {
		case err != nil:
			errs = append(errs, err)
		case declared.OnDestroy:
			d.destroySteps = append(d.destroySteps, st)
		default:
			d.steps = append(d.steps, st)
		}
	}
	return errors.Join(errs...)
}

func (s *session) writesFiles(st *program.Step) bool {
	return !st.OnDestroy && s.stepKinds.Traits(st.Kind).WritesFiles
}

// evaluateStep evaluates a step and its connection. routes holds a step for each connection so far.
func (w *walk) evaluateStep(ctx context.Context, n *taskNode, declared *program.Step, routes map[*program.Connection]*steps.Step) (*steps.Step, error) {
	arguments, err := w.value(ctx, declared.Arguments)
	if err != nil {
		return nil, err
	}
	kind, err := w.stepKinds.Find(declared.Kind, declared.Pos)
	if err != nil {
		return nil, err
	}
	st, err := kind.Decode(declared.Pos, arguments, w.folders)
	if err != nil {
		return nil, err
	}
	st.OnDestroy, st.Standard, st.Machine = declared.OnDestroy, declared.Standard, steps.OwnMachine
	connection := n.connectionFor(declared, w.stepKinds)
	switch earlier := routes[connection]; {
	case kind.Local:
		return st, nil
	case connection == nil:
		return nil, problem.New(st.Pos, "%s needs a connection, and a %s has none of its own", st.Kind.Name, n.resource.Type).
			WithHint("give the resource, the task or the step connection = ssh(...) or winrm(...)")
	case earlier != nil:
		st.Endpoint, st.Machine = earlier.Endpoint, earlier.Machine
	default:
		st.Endpoint, st.Machine, err = w.resolve(ctx, connection, n.resource)
		if err != nil {
			return nil, err
		}
		routes[connection] = st
		err = w.pool.Check(st.Endpoint)
	}
	if err == nil && kind.Restarts {
		err = w.checkReboot(ctx, st, w.machinesOf(ctx, connection, st.Endpoint, n.resource))
	}
	return st, err
}

func (w *walk) checkReboot(ctx context.Context, st *steps.Step, machines []*resourceNode) error {
	for _, machine := range machines {
		if machine.provider == nil || !w.plugins.IsOwn(machine.provider.key) {
			continue
		}
		p, _ := w.plugins.Get(machine.provider.key, machine.provider.ProviderConfig).Unconfigured(ctx) // its resource reports a failure
		if host, ok := p.(provider.MachineProvider); ok && !host.CanReboot() {
			return problem.New(st.Pos, "a %s cannot reboot: that would restart this machine", machine.Type).
				WithHint("use reboot() on a machine of its own, declared with instance(...)")
		}
	}
	return nil
}

// completeStep finds a step's source, unless earlier work may still write that, and fingerprints it.
// Remote work hardly ever does, so after only that the source is shown as it is now, and one that the
// script names outright is missing for good.
func (w *walk) completeStep(ctx context.Context, st *steps.Step, declared *program.Step, m *mark) error {
	defer st.Fingerprint(w.vault)
	if st.Source == "" || m.pending == buildPending {
		return nil
	}
	if st.Provisional = m.pending == filesPending; st.Provisional {
		_, literal := program.FieldOf(declared.Arguments, st.Kind.SourceArgument).Constant()
		if missing := folders.IsMissing(st.Source); missing && !literal || !missing && st.OnDestroy {
			return nil
		}
	}
	if err := st.FindSource(ctx, w.scanner(m)); !st.Built || !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

// whyRun says whether a task runs, and why.
func (w *walk) whyRun(n *taskNode, d *taskDecision) (plan.Action, string) {
	var stored []record.Trigger
	if d.record != nil {
		stored = d.record.Triggers
	}
	var certain bool
	d.triggerChanges, certain = w.triggerChanges(stored, d.triggers)
	switch resource := n.resource.planned; {
	case d.life == nil && resource != nil && resource.life != nil:
		return plan.Run, n.resource.address.String() + " is created anew"
	case d.record == nil:
		return plan.Run, "it is new"
	case d.record.Status != record.TaskSucceeded:
		return plan.Run, "it did not succeed last time"
	case w.forced(n):
		return plan.Run, "--replace asks for it"
	case n.Run == program.RunAlways:
		return plan.Run, "it runs at every apply"
	case certain:
		return plan.Run, values.ListPaths(pathsOf(d.triggerChanges)) + " changed"
	}
	if reason := w.changedStep(d); reason != "" {
		return plan.Run, reason
	}
	results, _ := w.storedResults(d.record)
	for _, field := range n.reads {
		if _, kept := results[field]; !kept {
			return plan.Run, fmt.Sprintf("its %s is now read, and was not kept", field)
		}
	}
	if len(d.triggerChanges) > 0 {
		return plan.MayRun, values.ListPaths(pathsOf(d.triggerChanges)) + " may change"
	}
	for i, st := range d.steps {
		switch {
		case st.Machine == "":
			return plan.MayRun, fmt.Sprintf("the machine of step %d is not known until apply", i+1)
		case st.Digest == "":
			return plan.MayRun, fmt.Sprintf("step %d (%s) has inputs that are not known until apply", i+1, st.Heading(w.vault))
		case st.Provisional:
			return plan.MayRun, fmt.Sprintf("step %d (%s) reads local files after other tasks have run", i+1, st.Heading(w.vault))
		}
	}
	return "", ""
}

// changedStep names the first step that is sure to differ from the last run, or returns "".
func (w *walk) changedStep(d *taskDecision) string {
	if before := len(d.record.Steps); before != len(d.steps) {
		return fmt.Sprintf("its steps changed, from %d to %d", before, len(d.steps))
	}
	for i, st := range d.steps {
		switch old := d.record.Steps[i]; {
		case st.DiffersFrom(old):
			return fmt.Sprintf("step %d (%s) changed", i+1, st.Heading(w.vault))
		case st.Machine != "" && st.RecordedMachine() != old.Machine:
			return fmt.Sprintf("step %d runs on another machine", i+1)
		case old.Skipped:
		case st.Built && st.Source != "" && folders.IsMissing(st.Source):
			return w.folders.Portable(st.Source) + " is missing"
		case st.Product() != "" && st.Digest != "" && folders.IsMissing(st.Product()):
			return w.folders.Portable(st.Product()) + " is missing"
		}
	}
	return ""
}
