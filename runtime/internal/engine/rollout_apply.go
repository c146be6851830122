package engine

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/removal"
	"github.com/starprov/starprov/runtime/internal/report"
	"github.com/starprov/starprov/runtime/internal/rollout"
)

// turnNode is the start of a member's turn.
type turnNode struct {
	graph.Place
	nodeState
	resource *resourceNode
	// members lists the resource's rolled tasks that the turn covers.
	members []*taskNode
	gates   []*rollout.Gate
	wasDown bool
	// isHeld is set once the turn is taken, and hasBegun once anything in it has touched the member.
	isHeld, hasBegun bool
}

func (*turnNode) key() ledger.Key { return ledger.Key{} }

func (n *turnNode) visit(ctx context.Context, w *walk, m *mark) error {
	s, first := w.session, n.members[0]
	for i, gate := range n.gates {
		if gate.IsFull() && first.change != nil {
			s.report.Emit(event.Event{Kind: event.Waiting, Address: first.Address.String(), Action: first.change.Action, Text: "its turn in the rollout"})
		}
		refusal, err := gate.Enter(ctx, n.resource.Address)
		if err == nil && refusal == nil {
			continue
		}
		for _, entered := range n.gates[:i] {
			entered.Leave(n.resource.Address, rollout.Ending{IsDown: n.wasDown})
		}
		n.refuse(s, refusal, m)
		return nil //nolint:nilerr // the turn's work reports that it did not start
	}
	n.isHeld = true
	n.resource.turn = n
	return nil
}

// refuse holds back or puts off the turn's work. refusal is nil if the run was interrupted.
func (n *turnNode) refuse(s *session, refusal *rollout.Refusal, m *mark) {
	switch {
	case refusal == nil:
		m.failure = report.Interrupted
	case refusal.Failure != nil:
		m.failure = refusal.Failure
	case len(refusal.Down) > 0:
		reason := "its rollout has stopped, because " + areDown(refusal.Down) + "; " + raiseMaxFailures
		s.ledger.Explain(n.resource.key(), reason)
		for _, task := range n.resource.tasks {
			s.ledger.Explain(task.key(), reason)
		}
		m.postponed = true
	default:
		m.postponed = true
	}
}

// begin notes in state that the turn's member is going down. n may be nil.
func (n *turnNode) begin(s *session) {
	if n != nil && !n.hasBegun {
		n.hasBegun = true
		openTurns(s, n.members)
	}
}

// goDown notes in state that the resource's replacement begins, for each rollout that it is in.
func (n *resourceNode) goDown(s *session) {
	if n.turn != nil {
		n.turn.hasBegun = true
	}
	openTurns(s, n.members)
}

func openTurns(s *session, tasks []*taskNode) {
	for _, task := range tasks {
		s.records.OpenTurn(task.Address, record.Turn{Peer: task.peer})
	}
}

// noteInRollouts tells the gates how acting on a node has ended, and ends the turn that ends with it.
func noteInRollouts(w *walk, n node, m *mark) {
	s := w.session
	if len(w.round.members) == 0 || s.options.Destroy {
		return
	}
	hasFailed := m.failure != nil && m.failure.Address == n.At().Address.String()
	switch n := n.(type) {
	case *taskNode:
		if hasFailed {
			isEarlier := func(member *taskNode) bool { return member.Index < n.Index }
			countFailure(s, slices.DeleteFunc(slices.Clone(n.resource.members), isEarlier), m.failure)
		} else if n.Spec.Rollout != nil && m.failure == nil && !m.postponed {
			s.records.CloseTurn(n.Address)
		}
	case *resourceNode:
		if hasFailed && n.ending != nil {
			countFailure(s, n.members, m.failure)
		}
	}
	switch turn := n.state().endsTurn; {
	case turn == nil:
	case turn.isHeld:
		turn.end(s, m)
	case turn.wasDown && m.failure != nil && m.failure != report.Interrupted:
		countFailure(s, turn.members, m.failure) // it cannot be repaired in this apply
	}
}

func countFailure(s *session, tasks []*taskNode, failure *event.Failure) {
	for _, task := range tasks {
		s.gates[task.Spec.Rollout].Fail(task.resource.Address, failure)
	}
}

func (n *turnNode) end(s *session, m *mark) {
	n.resource.turn = nil
	isDown := n.wasDown || n.hasBegun
	last := n.members[len(n.members)-1]
	isUnfinished := m.failure == nil && (m.postponed || last.isHidden)
	switch {
	case m.failure != nil && m.failure != report.Interrupted:
		countFailure(s, n.members, m.failure)
	case m.failure != nil || isUnfinished:
	case last.isChosen():
		isDown = last.followsUnrepaired(s)
	case n.resource.isReplaced() && fateOf(n.resource.planned) != removal.DeletedLast && n.hasBegun:
		// Its old life is gone, and the new one does not serve before its rolled task has run.
	case !n.wasDown:
		// Its rolled task is left out, and all else went well.
		isDown = false
		s.records.CloseTurn(last.Address)
	}
	for _, gate := range n.gates {
		gate.Leave(n.resource.Address, rollout.Ending{HasWorked: n.hasBegun, IsDown: isDown, Pauses: isUnfinished && n.hasBegun})
	}
}

// followsUnrepaired reports whether an earlier task of the resource has failed, and is passed over.
func (n *taskNode) followsUnrepaired(s *session) bool {
	l := s.records.Current(n.resource.Address)
	return slices.ContainsFunc(n.resource.tasks[:n.Index+1], func(task *taskNode) bool {
		return task.choice == passedOver && l.Task(task.Spec.Name) != nil && !l.Task(task.Spec.Name).Succeeded()
	})
}

// closeStaleTurns drops the turns of tasks that are no longer in a rollout.
func closeStaleTurns(r *round) {
	s := r.session
	for addr := range r.openTurns {
		task, isDeclared := r.find(addr).(*taskNode)
		isHidden := !isDeclared && len(r.late) > 0
		isMember := isHidden || isDeclared && task.Spec.Rollout != nil
		resource, _, _ := addr.CutTask()
		isDestroyed := s.options.Destroy && s.records.Current(resource) == nil
		if (!isMember || isDestroyed) && s.chooses(addr, "") {
			s.records.CloseTurn(addr)
		}
	}
}
