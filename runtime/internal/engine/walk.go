package engine

import (
	"cmp"
	"context"
	"errors"
	"sync"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/report"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// walk visits every vertex of a round, and decides what it needs. If acting, it then does that.
type walk struct {
	mode    mode
	session *session
	round   *round
	marks   []mark
	values  *evaluate.Evaluator
	causes  *causes

	mu   sync.Mutex
	errs []error
	// holdDropped is done when the first late module is held back.
	holdDropped sync.Once
}

// mark is what a vertex passes on to those that wait for it.
type mark struct {
	// failure is the root cause that holds the vertex back, if any.
	failure *event.Failure
	// task is, in a plan, one of the tasks upstream that are still to run.
	task *taskNode
	// deferredBy is, in a plan, a late module, a provider or an import upstream that waits for a later round.
	deferredBy node
	// writers says whether any work upstream is still to run, and whether some of that is local and so
	// may write files. wrote says the same of the work upstream that this apply has run.
	writers, wrote     localfs.Writers
	postponed, leftOut bool
	// reopened says that work upstream is beyond what was approved, so that what was settled may not be.
	reopened bool
}

func (m *mark) inherit(from *mark) {
	if m.failure == nil || m.failure == report.Interrupted && from.failure != nil {
		m.failure = from.failure
	}
	m.task = cmp.Or(m.task, from.task)
	if m.deferredBy == nil {
		m.deferredBy = from.deferredBy
	}
	m.writers = max(m.writers, from.writers)
	m.wrote = max(m.wrote, from.wrote)
	m.postponed = m.postponed || from.postponed
	m.leftOut = m.leftOut || from.leftOut
	m.reopened = m.reopened || from.reopened
}

// postponeFrom postpones, in a plan, n and all that waits for it.
func (m *mark) postponeFrom(n node) {
	m.postponed = true
	if m.deferredBy == nil {
		m.deferredBy = n
	}
}

// errPostponed is returned by a visit that must wait for the next round.
var errPostponed = errors.New("postponed")

func newWalk(r *round, m mode) *walk {
	s := r.session
	w := &walk{mode: m, session: s, round: r, marks: make([]mark, r.graph.Len())}
	if m == acting && s.thisApply == nil {
		s.thisApply = program.NewApply()
	}
	w.values = s.newEvaluator(walkFacts{w})
	w.values.IsShared = r.graph.IsShared
	w.values.FileReads = &s.fileReads
	w.values.Mocked = m == simulating
	w.values.TakesExamples = m.isOffline()
	w.causes = newCauses(r)
	return w
}

func (w *walk) run(ctx context.Context) error {
	w.round.graph.Walk(ctx, w.session.options.Parallelism, w.visit)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(w.errs...)
}

func (w *walk) visit(ctx context.Context, v dag.Vertex) {
	m := &w.marks[v]
	for _, edge := range w.round.graph.Waits(v) {
		if !edge.OrderOnly {
			m.inherit(&w.marks[edge.From])
		}
	}
	n := w.round.nodeAt(v)
	switch {
	case n == nil:
		return
	case n.state().choice == passedOver:
		if resource, ok := n.(*resourceNode); ok && w.mode == acting {
			resource.addUses(w.session)
		}
	case !n.state().isChosen():
		m.leftOut = true
	case w.mode == acting:
		w.act(ctx, n, m)
		noteInRollouts(w, n, m)
	case ctx.Err() == nil:
		w.plan(ctx, n, m)
	}
	if task, ok := n.(*taskNode); ok && w.mode == acting && v == task.resource.Settled() {
		w.session.pool.ReleaseUnlessFew(task.resource.Address.String())
	}
	m.wrote = max(m.wrote, n.state().wrote, w.session.wrote[n.At().Address])
}

func (w *walk) plan(ctx context.Context, n node, m *mark) {
	s, own := w.session, n.state()
	if failure, _ := w.endedEarlier(n); failure != nil {
		m.failure = failure
	}
	if m.failure != nil {
		own.heldBack = true
		return
	}
	err := n.visit(ctx, w, m)
	if err == nil && s.marking != nil {
		err = s.marking.visit(ctx, w, n, m)
	}
	if err != nil {
		w.mu.Lock()
		w.errs = append(w.errs, locate(n, err))
		w.mu.Unlock()
		m.postponed = true // what follows is only checked, so that one run finds every error
	}
	if m.postponed {
		own.postponed = true
		m.writers = localfs.LocalWork
	}
	if s.hasActed && own.change != nil && !s.ledger.Covers(entryOf(s, n)) {
		m.reopened = true
	}
}

func (w *walk) act(ctx context.Context, n node, m *mark) {
	s, own := w.session, n.state()
	failure, ended := w.endedEarlier(n)
	if failure != nil {
		m.failure = failure
		return
	}
	if m.failure == nil && s.halted(ctx) != nil {
		m.failure = report.Interrupted
	}
	m.postponed = m.postponed || own.postponed
	switch {
	case m.failure != nil && ended:
		return
	case m.failure != nil:
		w.holdBack(n, m.failure)
	case !m.postponed:
		w.tryVisit(ctx, n, m)
	}
	if resource, ok := n.(*resourceNode); ok && m.failure != nil {
		resource.holdBackDropped(s, m.failure)
	}
	if m.failure != nil && n.key() != (ledger.Key{}) {
		w.end(n, m.failure)
	}
}

func (w *walk) tryVisit(ctx context.Context, n node, m *mark) {
	s := w.session
	err := n.visit(ctx, w, m)
	switch {
	case err == nil:
	case errors.Is(err, errPostponed):
		m.postponed = true
	case s.halted(ctx) != nil:
		m.failure = report.Interrupted
		s.report.HoldBack(n.At().Address, "", m.failure)
	default:
		action := plan.Update
		if change := n.state().change; change != nil {
			action = change.Action
		}
		m.failure = s.report.Start(n.At().Address, action).Fail(locate(n, err), nil)
	}
}

// holdBack reports that a node cannot start, if it had anything to do.
func (w *walk) holdBack(n node, cause *event.Failure) {
	s, addr := w.session, n.At().Address
	approved, isOpen := s.ledger.Approved(n.key())
	switch n.(type) {
	case *resourceNode, *taskNode:
		// What a late module declares behind a failure was never planned, and must be named all the same.
		if !isOpen && n.state().heldBack && !s.ledger.IsSettled(addr) {
			s.report.HoldBack(addr, plan.Deferred, cause)
		}
	}
	if isOpen {
		s.report.HoldBack(addr, approved.Change.Action, cause)
	}
	if _, isLate := n.(*moduleNode); isLate {
		w.holdDropped.Do(func() { holdBackDropped(w.round, cause) })
	}
}

// permit is the last check before any work starts. What no approval covers waits for a plan that shows it.
func (w *walk) permit(n node, action plan.Action) error {
	entry := entryOf(w.session, n)
	entry.Action = action
	if !w.session.ledger.Covers(entry) {
		return errPostponed
	}
	return nil
}

// end notes that a node's work is done or needless or, with a failure, given up.
func (w *walk) end(n node, failure *event.Failure) {
	s := w.session
	s.ledger.End(n.key(), failure)
	if resource, ok := n.(*resourceNode); ok && (resource.ending != nil || w.round.isFollowUp) {
		// The life that it has now is one that no replacement of this apply will remove.
		if l := s.records.Current(resource.Address); l != nil {
			s.ledger.Drop(lifeKey(l))
		}
	}
}

// isSettled reports whether an earlier round has had the last word on a node.
func (w *walk) isSettled(n node, m *mark) bool {
	_, ended := w.endedEarlier(n)
	return ended || w.round.isFollowUp && !m.reopened && w.session.ledger.IsSettled(n.At().Address)
}

// endedEarlier reports whether an earlier round ended a node's work, and with which failure if any.
func (w *walk) endedEarlier(n node) (failure *event.Failure, ended bool) {
	if !w.round.isFollowUp {
		return nil, false
	}
	return w.session.ledger.Ended(n.key())
}

func locate(n node, err error) error {
	var arguments map[string]diag.Pos
	if resource, ok := n.(*resourceNode); ok {
		arguments = resource.Spec.ArgumentPos
	}
	return problem.Locate(err, n.At().Address, n.At().Pos, arguments)
}

// walkFacts gives an evaluator things as the walk has found them so far.
type walkFacts struct{ walk *walk }

func (f walkFacts) View(_ context.Context, r *program.Resource) evaluate.View {
	if n := f.walk.round.resource(r); n != nil {
		return n.view
	}
	return evaluate.UnknownView
}

func (f walkFacts) Results(t *program.Task) evaluate.Results {
	if n := f.walk.round.task(t); n != nil {
		return n.results
	}
	return nil
}

func (f walkFacts) MayRead(ctx context.Context, x *program.Expr, inputs []value.Value) (bool, error) {
	w := f.walk
	return w.filesAt(&w.marks[w.round.graph.FileReadJoin(x)]).mayRead(ctx, inputs)
}
