package engine

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/live"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/taskrun"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

type taskNode struct {
	*graph.Task
	nodeState
	resource *resourceNode

	results evaluate.Results // nil while they are not known
	planned *taskDecision
	// pruning is the removal of what it no longer declares, if the round has one.
	pruning *pruneNode
	// peer is another task of its rollout, or itself. It is set if the task is in one.
	peer address.Address
	// isHidden marks the stand-in for a rolled task that a late module hides. It has no vertex.
	isHidden bool
}

// taskDecision is what a task needs, given what is known of its inputs.
type taskDecision struct {
	action plan.Action // empty for nothing
	reason string
	// life is the resource's, unless that is still to be created; record is the task's in it, if any.
	life   *record.Life
	record *record.Task

	steps, destroySteps []*steps.Step
	// machines holds, for each of steps, the resources that it connects to.
	machines       [][]*program.Resource
	triggers       []trigger.Trigger
	triggerChanges []plan.AttributeChange
	// finding is nil unless a live plan has looked at the task's hosts.
	finding *live.Finding
	reactions
}

func (n *taskNode) key() ledger.Key { return ledger.Key{Address: n.Address} }

func (n *taskNode) module() address.Address { return graph.ModuleAddress(n.Spec.Module) }

func (n *taskNode) mayRun() bool { return n.will(plan.Run, plan.MayRun) }

func (n *taskNode) visit(ctx context.Context, w *walk, m *mark) error {
	if w.mode != acting {
		return n.plan(ctx, w, m)
	}
	var err error
	if n.change == nil {
		err = n.keepUnchanged(ctx, w, m)
	} else {
		err = n.apply(ctx, w, m)
	}
	if err == nil && m.failure == nil && n.Vertex == n.resource.Settled() && n.resource.isWhollyChosen() {
		n.resource.noteTasksApplied(w.session)
	}
	return err
}

func (n *taskNode) plan(ctx context.Context, w *walk, m *mark) error {
	if w.isSettled(n, m) && n.resume(w) {
		return nil
	}
	d, err := decideTask(ctx, w, n, m)
	if err != nil {
		return err
	}
	n.planned, n.results = d, n.resultsAfter(w, d)
	if d.action != "" {
		n.change = &plan.Change{Address: n.Address.String(), Action: d.action, Reason: d.reason, Pos: n.Pos, Attributes: d.triggerChanges}
	}
	if n.mayRun() {
		m.task = n
		m.writers = max(m.writers, localfs.RemoteWork)
		if slices.ContainsFunc(n.Spec.AllSteps(), w.session.writesFiles) {
			m.writers = localfs.LocalWork
		}
	}
	return nil
}

// resume takes a task that an earlier round settled as it is. It reports false if the task must be decided
// after all: its resource is still to be replaced, or a late module now reads a result that was not kept.
func (n *taskNode) resume(w *walk) bool {
	s := w.session
	d := &taskDecision{life: s.records.Current(n.resource.Address)}
	d.record = d.life.Task(n.Spec.Name)
	results := n.resultsAfter(w, d)
	if held, ok := s.heldResults.Load(n.Address); ok {
		results = held.(evaluate.Results)
	}
	_, ended := s.ledger.Ended(n.key())
	if !ended && (d.record == nil || n.resource.isReplaced() || n.unkeptResult(results) != "") {
		return false
	}
	n.planned, n.results = d, results
	return true
}

// unkeptResult returns a result that the script reads and results lacks, or "".
func (n *taskNode) unkeptResult(results evaluate.Results) program.TaskField {
	for _, field := range n.Reads {
		if _, kept := results[field]; !kept {
			return field
		}
	}
	return ""
}

// resultsAfter returns the task's results as far as a decision leaves them known, or nil.
func (n *taskNode) resultsAfter(w *walk, d *taskDecision) evaluate.Results {
	s := w.session
	if d.action != "" && (d.action != plan.Update || d.record == nil) {
		if w.mode == simulating {
			return mockedResults(s.mocks, n.Spec)
		}
		return nil
	}
	results, _ := s.lives.Results(d.record) // one that cannot be read counts as not kept
	if results == nil {
		results = evaluate.Results{}
		if n.isWatcher() { // it may never have run
			results[program.LatestRun] = value.String("")
		}
	}
	if s.hidesResults(n.Spec) {
		taskrun.MakeSecret(results, n.Reads...)
	}
	return results
}

// hidesResults reports whether a task's last command, or a module after that, has secret = True. Adding that runs nothing
// again, and must hide what was kept all the same.
func (s *session) hidesResults(t *program.Task) bool {
	for _, st := range slices.Backward(t.Steps) {
		traits := s.stepKinds.Traits(st.Kind)
		if st.OnDestroy || !traits.GivesResults && !traits.Returns {
			continue
		}
		secret, _ := program.FieldOf(st.Arguments, "secret").Constant()
		if secret.AsBool() || traits.GivesResults {
			return secret.AsBool()
		}
	}
	return false
}

func (s *session) writesFiles(st *program.Step) bool {
	return !st.OnDestroy && (s.stepKinds.Traits(st.Kind).WritesFiles || st.Operation != nil && st.Operation.WritesFiles)
}
