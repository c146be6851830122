package engine

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// gate lets the members of a rollout through, a batch at a time.
type gate struct {
	*program.Rollout
	free chan struct{}

	mu       sync.Mutex
	failures []*event.Failure
	// paused is set once a turn has ended with its task still to run. The others wait for the next round.
	paused bool
}

// turnNode is the start of a member's turn, which lasts until its task has ended. A turn starts only
// when nothing outside it is left to wait for, so its holder never waits for another's.
type turnNode struct {
	nodeBase
	gate *gate
	task *taskNode
	held bool
}

func (n *turnNode) take(ctx context.Context, w *walk, m *mark) error {
	if len(n.gate.free) == 0 {
		w.report.emit(event.Event{Kind: event.Waiting, Address: n.task.address.String(), Action: n.task.change.Action, Text: "its turn in the rollout"})
	}
	if err := dag.Receive(ctx, n.gate.free); err != nil {
		m.failure = interrupted
		return nil //nolint:nilerr // the task reports that it did not start
	}
	n.gate.mu.Lock()
	defer n.gate.mu.Unlock()
	if len(n.gate.failures) > n.gate.MaxFailures {
		m.failure = n.gate.failures[n.gate.MaxFailures]
	}
	m.postponed = n.gate.paused
	if n.held = m.failure == nil && !m.postponed; !n.held {
		n.gate.free <- struct{}{}
	}
	return nil
}

// release ends a turn, if it was taken; n may be nil.
func (n *turnNode) release(m *mark) {
	if n == nil || !n.held {
		return
	}
	n.gate.mu.Lock()
	defer n.gate.mu.Unlock()
	if m.failure != nil {
		n.gate.failures = append(n.gate.failures, m.failure)
	} else if m.postponed {
		n.gate.paused = true
	}
	n.gate.free <- struct{}{}
}

// orderRollouts gives each member that has something to do a turn, and puts the turns in order.
func (r *round) orderRollouts() error {
	var members []*taskNode
	size := map[*program.Rollout]int{}
	for _, resource := range r.resources {
		for _, n := range resource.tasks {
			if n.needsTurn() {
				members, size[n.Rollout] = append(members, n), size[n.Rollout]+1
			}
		}
	}
	if len(members) == 0 {
		return nil
	}
	spans, err := r.turnSpans(members, size)
	if err != nil {
		return err
	}
	for i, n := range members {
		r.addTurn(n, spans[i].heads)
	}
	// Every turn is in place by now, so one that needs another to begin waits for it, or shows as a cycle.
	for i, n := range members {
		r.waitOutside(n.turn, spans[i].vertices)
	}
	return r.sequenceTurns()
}

// needsTurn reports whether n is in a rollout and may run, or is deferred while its machine is replaced.
func (n *taskNode) needsTurn() bool {
	if n.Rollout == nil || n.change == nil {
		return false
	}
	action := n.change.Action
	return action == plan.Run || action == plan.MayRun || action == plan.Deferred && n.resource.removal != nil
}

// turnSpan is what a member's turn covers: the vertices from its heads to its task.
type turnSpan struct {
	heads    []dag.Vertex
	vertices dag.Set
}

func (r *round) turnSpans(members []*taskNode, size map[*program.Rollout]int) ([]turnSpan, error) {
	// Where one batch takes every member, their machines may as well be replaced together.
	heads := r.replacementHeads(slices.DeleteFunc(slices.Clone(members), func(n *taskNode) bool { return size[n.Rollout] <= n.Rollout.Batch }))
	followers := r.Followers()
	spans := make([]turnSpan, len(members))
	var errs []error
	for i, n := range members {
		if spans[i] = (turnSpan{[]dag.Vertex{n.vertex}, dag.Set{n.vertex: true}}); heads[n] == nil {
			continue
		}
		after := followers.Downstream(heads[n])
		spans[i] = turnSpan{heads[n], r.Upstream([]dag.Vertex{n.vertex}, func(v dag.Vertex) bool { return after[v] })}
		for _, other := range members {
			if spans[i].vertices[other.vertex] && other.resource != n.resource {
				errs = append(errs, cannotRoll(n, other))
				break
			}
		}
	}
	return spans, errors.Join(errs...)
}

// replacementHeads returns, for each first member of a resource that is replaced, where that
// replacement begins: also at the removal of what depends on this machine and on no other member's.
func (r *round) replacementHeads(members []*taskNode) map[*taskNode][]dag.Vertex {
	heads := map[*taskNode][]dag.Vertex{}
	owners := map[dag.Vertex][]*taskNode{}
	covered := map[*resourceNode]bool{}
	for _, n := range members {
		rm := n.resource.removal
		if rm == nil || rm.life.Gone || covered[n.resource] {
			continue
		}
		covered[n.resource], heads[n] = true, []dag.Vertex{n.resource.vertex}
		for v := range r.Upstream(heads[n], func(v dag.Vertex) bool { return int(v) >= r.declared.Len() }) {
			if steps, ok := r.nodes[v].(*destroyStepsNode); ok && steps.removal.successor != nil {
				owners[v] = append(owners[v], n)
			}
		}
	}
	for v, all := range owners {
		if len(all) == 1 {
			heads[all[0]] = append(heads[all[0]], v)
		}
	}
	return heads
}

func cannotRoll(n, other *taskNode) error {
	return problem.New(n.Rollout.Pos, "this rollout cannot replace its machines a batch at a time, because its members wait for one another").
		WithNote(n.pos, fmt.Sprintf("the turn of %s covers replacing %s, and needs part of the turn of %s", n.address, n.resource.address, other.address)).
		WithHint("give the members addresses that outlive their machines, or raise batch to cover them all")
}

func (r *round) addTurn(n *taskNode, heads []dag.Vertex) {
	if r.gates[n.Rollout] == nil {
		g := &gate{Rollout: n.Rollout, free: make(chan struct{}, max(1, n.Rollout.Batch))}
		for range cap(g.free) {
			g.free <- struct{}{}
		}
		r.gates[n.Rollout] = g
	}
	r.gates[n.Rollout].paused = false
	n.turn = &turnNode{nodeBase: nodeBase{pos: n.pos}, gate: r.gates[n.Rollout], task: n}
	turn := r.add(n.turn)
	for _, head := range heads {
		r.After(head, turn)
	}
}

// waitOutside makes a turn wait for all that its span waits for.
func (r *round) waitOutside(turn *turnNode, span dag.Set) {
	for v := range span {
		for _, edge := range r.Waits(v) {
			if !span[edge.From] && edge.From != turn.vertex {
				r.Wait(turn.vertex, edge)
			}
		}
	}
}

// sequenceTurns starts turns in their order, as far as what they wait for allows.
func (r *round) sequenceTurns() error {
	order := r.Order(func(v dag.Vertex) int32 {
		n, ok := r.nodes[v].(*turnNode)
		if !ok {
			return 0
		} else if rec := n.task.planned.record; rec != nil && rec.Status != record.TaskSucceeded {
			return 1
		}
		return 2 + int32(n.task.order)
	})
	if len(order) < r.Len() {
		var stuck []*taskNode
		for _, link := range r.Cycles()[0] {
			if n, ok := r.nodes[link.To].(*turnNode); ok {
				stuck = append(stuck, n.task)
			}
		}
		return cannotRoll(stuck[0], stuck[len(stuck)-1])
	}
	previous := map[*gate]dag.Vertex{}
	for _, v := range order {
		if n, ok := r.nodes[v].(*turnNode); ok {
			if before, ok := previous[n.gate]; ok {
				r.Wait(v, dag.Edge{From: before, OrderOnly: true})
			}
			previous[n.gate] = v
		}
	}
	return nil
}
