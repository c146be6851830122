package engine

import (
	"context"
	"errors"
	"sync"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// round is one graph, which is walked once to plan and once more to act. Work that cannot be planned
// until other work is done is postponed to the next round.
type round struct {
	*session
	*graph
	observed  *evaluator
	removals  []*removal
	claims    claims
	hostReads sync.Map // *Expr to func() []*resourceNode
}

// mark is what a vertex passes on to those that wait for it.
type mark struct {
	// failure is the root cause that holds the vertex back, if any.
	failure *event.Failure
	// pending says, in a plan, what is still to be done upstream.
	pending            pending
	postponed, leftOut bool
	// tasksRan says, while acting, that local files may have changed in ways that this process did not see.
	tasksRan bool
}

// scanner returns how to list local files at a vertex.
func (w *walk) scanner(m *mark) steps.Scanner {
	if m.tasksRan {
		return w.files.Scan
	}
	return w.files.Recent
}

// pending ranks unfinished work by what it may do to local files. Each includes those before it.
type pending uint8

const (
	workPending  pending = iota + 1
	filesPending         // a task, after which a local file may have changed
	buildPending         // a step or a resource that writes local files, so a missing one may appear
)

// walk visits every vertex, and decides what it needs. If acting, it then does that.
type walk struct {
	*evaluator
	acting bool
	marks  []mark

	mu   sync.Mutex
	errs []error
}

// errPostponed is returned by a visit that must wait for the next round.
var errPostponed = errors.New("postponed")

func (r *round) walk(ctx context.Context, acting bool) error {
	w := &walk{acting: acting, marks: make([]mark, r.Len())}
	w.evaluator = &evaluator{round: r, facts: w}
	r.Walk(ctx, r.options.Parallelism, w.visit)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return errors.Join(w.errs...)
}

func (*walk) viewOf(_ context.Context, n *resourceNode) resourceView { return n.view }

func (*walk) resultsOf(n *taskNode) map[program.TaskField]value.Value { return n.results }

func (w *walk) filesPending(e *program.Expr) bool {
	return w.marks[w.exprs[e].edges[0].From].pending >= filesPending
}

func (w *walk) visit(ctx context.Context, v dag.Vertex) {
	m := &w.marks[v]
	for _, edge := range w.Waits(v) {
		if from := &w.marks[edge.From]; !edge.OrderOnly {
			if m.failure == nil || m.failure == interrupted && from.failure != nil {
				m.failure = from.failure
			}
			m.pending = max(m.pending, from.pending)
			m.postponed, m.leftOut = m.postponed || from.postponed, m.leftOut || from.leftOut
		}
	}
	switch n := w.nodes[v]; {
	case n == nil:
	case n.base().leftOut:
		m.leftOut = true
	case w.acting:
		w.act(ctx, n, m)
	case ctx.Err() == nil:
		w.plan(ctx, n, m)
	}
}

// decide works out what a node needs, given what is known now, and does it if the walk is acting.
func (w *walk) decide(ctx context.Context, n node, m *mark) error {
	switch n := n.(type) {
	case *resourceNode:
		return w.visitResource(ctx, n, m)
	case *taskNode:
		return w.visitTask(ctx, n, m)
	case *providerNode:
		return w.visitProvider(ctx, n, m)
	case *moduleNode:
		return w.visitLateModule(ctx, n, m)
	case *outputNode:
		return w.visitOutput(ctx, n, m)
	case *destroyStepsNode:
		return w.runDestroySteps(ctx, n.removal, m)
	case *removal:
		return w.deleteLife(ctx, n, m)
	case *turnNode:
		return n.take(ctx, w, m)
	}
	return nil
}

func (w *walk) plan(ctx context.Context, n node, m *mark) {
	own := n.base()
	if failure, _ := w.report.hasEnded(own.address.String()); failure != nil {
		m.failure = failure
	}
	if m.failure != nil {
		return // it failed, or waits for what failed, in an earlier round
	}
	own.followsTasks = m.pending >= filesPending
	if err := w.decide(ctx, n, m); err != nil {
		w.mu.Lock()
		w.errs = append(w.errs, w.locate(n, err))
		w.mu.Unlock()
		m.postponed = true // what follows is only checked, so that one run finds every error
	}
	if m.postponed {
		own.postponed, m.pending = true, buildPending
	}
}

func (w *walk) act(ctx context.Context, n node, m *mark) {
	own := n.base()
	if failure, _ := w.report.hasEnded(own.address.String()); failure != nil && !isRemoval(n) {
		m.failure = failure
		return
	}
	if m.failure == nil && w.halted(ctx) != nil {
		m.failure = interrupted
	}
	defer w.afterActing(n, m)
	if m.failure != nil {
		if own.change != nil {
			w.report.holdBack(own.address, own.change.Action, m.failure)
		}
		return
	}
	if m.postponed = m.postponed || own.postponed; m.postponed {
		own.postponed = true
		return
	}
	m.tasksRan = own.followsTasks
	switch err := w.decide(ctx, n, m); {
	case errors.Is(err, errPostponed):
		own.postponed, m.postponed = true, true
	case err != nil && w.halted(ctx) != nil:
		m.failure = interrupted
		w.report.holdBack(own.address, "", m.failure)
	case err != nil:
		action := plan.Update
		if own.change != nil {
			action = own.change.Action
		}
		m.failure = w.report.start(own.address, action).fail(w.locate(n, err), nil)
	}
}

func (w *walk) afterActing(n node, m *mark) {
	switch n := n.(type) {
	case *taskNode:
		n.turn.release(m)
		if n.vertex == n.resource.settled() {
			w.pool.Release(n.resource.address.String())
		}
	case *removal:
		if !m.postponed || m.failure != nil {
			w.report.end(n.life.Life, m.failure)
		}
		return
	case *destroyStepsNode, *turnNode:
		return
	}
	if m.failure != nil {
		n.base().postponed = false
		w.report.end(n.base().address.String(), m.failure)
	}
}

// halted returns why nothing new may start, or nil.
func (s *session) halted(ctx context.Context) error {
	if err := s.records.Failure(); err != nil {
		return err
	}
	return ctx.Err()
}

func (w *walk) locate(n node, err error) error {
	var arguments map[string]diag.Pos
	if resource, ok := n.(*resourceNode); ok {
		arguments = resource.ArgumentPos
	}
	return problem.Locate(err, n.base().address, n.base().pos, arguments)
}

func (w *walk) visitProvider(ctx context.Context, n *providerNode, m *mark) error {
	if w.acting || w.mocks != nil {
		return nil
	}
	config, err := w.value(ctx, n.Config)
	if err != nil {
		return err
	}
	plugin := w.plugins.Get(n.key, n.ProviderConfig)
	switch {
	case w.offline:
		p, err := plugin.Unconfigured(ctx)
		if validator, ok := p.(provider.ConfigValidator); ok {
			err = plugin.Locate(validator.ValidateConfig(ctx, values.OrEmptyMap(config)))
		}
		return err
	case m.postponed || m.pending >= workPending || !config.IsKnown():
		m.postponed = true
	default:
		n.bound = plugin.Bind(config)
	}
	return nil
}

func (w *walk) visitLateModule(ctx context.Context, n *moduleNode, m *mark) (err error) {
	if n.inputs, err = w.value(ctx, n.Inputs); err == nil {
		n.ready = n.inputs.IsKnown()
	}
	m.postponed = true
	n.change = &plan.Change{Address: n.address.String(), Action: plan.Deferred, Pos: n.pos, Reason: "its inputs are not known until apply"}
	return err
}
