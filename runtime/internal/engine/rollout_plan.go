package engine

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/removal"
	"github.com/starprov/starprov/runtime/internal/rollout"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
)

// orderRollouts gives each member that has something to do a turn, and puts the turns in order.
func orderRollouts(ctx context.Context, r *round) error {
	if err := findMembers(ctx, r); err != nil || len(r.members) == 0 || r.session.options.Destroy {
		return err
	}
	p := &turnPlanner{
		round:    r,
		down:     findDown(ctx, r),
		together: map[*program.Rollout]bool{},
		leftDown: map[*program.Rollout][]address.Address{},
		byTurn:   map[*rollout.Turn]*turnNode{},
	}
	for spec, members := range r.members {
		p.openGate(spec, members)
	}
	for _, n := range r.resources {
		p.addTurns(n)
	}
	if len(p.turns) == 0 {
		return nil
	}
	p.addDependents()
	p.addEarlierLives()
	conflict := rollout.Order(&r.graph.Graph, p.turns)
	if conflict == nil {
		p.warnOfStops()
		return nil
	}
	n, other := p.byTurn[conflict.Turn].members[0], p.byTurn[conflict.Other].members[0]
	return problem.New(cmp.Or(n.Spec.Rollout.Pos, n.Pos), "this rollout cannot replace its machines a batch at a time, because its members wait for one another").
		WithNote(n.Pos, fmt.Sprintf("the turn of %s covers replacing %s, and needs part of the turn of %s", n.Address, n.resource.Address, other.Address)).
		WithHint("give the members addresses that outlive their machines, or raise batch to cover them all;\n" +
			"if they all read one resource that is replaced, give that create_before_destroy;\n" +
			"a member's destroy steps run before those of a member that it depends on, so drop such a depends_on")
}

// turnPlanner works out a round's turns.
type turnPlanner struct {
	round *round
	down  downMembers
	// together holds the rollouts whose batch takes every member that has work or is down. Their machines
	// may as well be replaced at once.
	together map[*program.Rollout]bool
	// leftDown holds the members that are down and left out.
	leftDown map[*program.Rollout][]address.Address
	turns    []*rollout.Turn
	byTurn   map[*rollout.Turn]*turnNode
}

func (p *turnPlanner) openGate(spec *program.Rollout, members []*taskNode) {
	s := p.round.session
	chosen := map[address.Address]bool{}
	for _, task := range members {
		if task.isChosen() && (!task.isHidden || task.resource.isChosen()) {
			chosen[task.resource.Address] = true
		}
	}
	sizes := program.BatchSizes(spec, len(chosen))
	if s.gates[spec] == nil {
		s.gates[spec] = rollout.NewGate(sizes, spec.MaxFailures)
	}
	s.gates[spec].BeginRound(slices.Collect(maps.Keys(p.down[spec])))
	working := map[address.Address]bool{}
	for _, task := range members {
		if task.resource.isReplaced() || slices.ContainsFunc(task.resource.tasks[:task.Index+1], (*taskNode).mayRun) {
			working[task.resource.Address] = true
		}
	}
	othersDown := slices.DeleteFunc(slices.Sorted(maps.Keys(p.down[spec])), func(member address.Address) bool { return working[member] })
	p.together[spec] = len(working) <= sizes[0] && len(othersDown) == 0
	p.leftDown[spec] = slices.DeleteFunc(othersDown, func(member address.Address) bool { return !p.isLeftOut(member) })
}

func (p *turnPlanner) isLeftOut(member address.Address) bool {
	n := p.round.declared(member)
	return n != nil && !n.isWhollyChosen()
}

// warnOfStops warns of each rollout that is sure to stop, since too many of its members are down and
// cannot be repaired first.
func (p *turnPlanner) warnOfStops() {
	s := p.round.session
	slices.SortFunc(p.turns, func(a, b *rollout.Turn) int { return cmp.Compare(a.Position, b.Position) })
	for spec := range p.round.members {
		down, isAnyUp := p.leftDown[spec], false
		for _, turn := range p.turns {
			switch {
			case !slices.Contains(turn.Gates, s.gates[spec]):
			case !turn.Down:
				isAnyUp = true
			case isAnyUp:
				down = append(down, turn.Member)
			}
		}
		down = address.SortedSet(down)
		if isAnyUp && len(down) > spec.MaxFailures && !s.hasActed {
			summary := "this rollout will take no further member down, because " + areDown(down) + " and left out, or must wait for the others"
			s.report.Warn(&diag.Diagnostic{Pos: spec.Pos, Summary: summary, Hint: raiseMaxFailures})
		}
	}
}

const raiseMaxFailures = "to go on without them, raise max_failures"

func areDown(members []address.Address) string {
	if len(members) == 1 {
		return members[0].String() + " is down"
	}
	return values.ListPaths(address.Strings(members)) + " are down"
}

// addTurns gives a resource one turn for all its rollouts if it is replaced, and else one for each rolled task.
func (p *turnPlanner) addTurns(n *resourceNode) {
	members := n.members
	if len(members) == 0 || !n.isChosen() && !n.hasChosenTask() {
		return
	}
	isReplacedNow := n.ending != nil && n.ending.undecidedBy == nil && !n.ending.life.Gone
	if isReplacedNow && slices.ContainsFunc(members, func(task *taskNode) bool { return !p.together[task.Spec.Rollout] }) {
		turn := p.addTurn(n, members, n.tasks[:members[len(members)-1].Index+1])
		turn.Replacement = []dag.Vertex{n.Vertex}
		if order := n.ending.order; order != nil && order.Fate == removal.DeletedFirst {
			turn.Replacement = append(turn.Replacement, order.Start)
		}
		return
	}
	l := p.round.session.records.Current(n.Address)
	hasSucceeded := slices.ContainsFunc(n.tasks, func(task *taskNode) bool { return l.Task(task.Spec.Name).EverSucceeded() })
	// A machine that only reacts to others serves from the start, though none of its tasks has run.
	onlyWatches := !slices.ContainsFunc(n.tasks[:members[0].Index+1], func(task *taskNode) bool { return !task.isWatcher() })
	isInService := l != nil && !n.isSurelyNew() && (hasSucceeded || onlyWatches)
	from := 0
	for _, member := range members {
		if member.isHidden {
			break
		}
		tasks := n.tasks[from : member.Index+1]
		from = member.Index + 1
		p.addPruneTurn(member)
		needsTurn := member.mayRun() || isInService && slices.ContainsFunc(tasks, (*taskNode).mayRun)
		if !needsTurn {
			continue
		}
		turn := p.addTurn(n, []*taskNode{member}, tasks)
		for _, task := range tasks {
			if isInService && task.mayRun() {
				turn.Earlier = append(turn.Earlier, task.Vertex)
			}
		}
	}
}

// addTurn adds a turn that ends with the last of tasks that is not left out.
func (p *turnPlanner) addTurn(n *resourceNode, members, tasks []*taskNode) *rollout.Turn {
	var last node = n
	for _, task := range tasks {
		if task.isChosen() {
			last = task
		}
	}
	return p.addTurnUpTo(n, members, last)
}

func (p *turnPlanner) addTurnUpTo(n *resourceNode, members []*taskNode, last node) *rollout.Turn {
	own := &turnNode{Place: graph.Place{Pos: members[0].Pos}, resource: n, members: members}
	last.state().endsTurn = own
	turn := &rollout.Turn{Member: n.Address, Start: p.round.add(own), End: last.At().Vertex, Rank: members[0].Order}
	for _, task := range members {
		if gate := p.round.session.gates[task.Spec.Rollout]; !slices.Contains(turn.Gates, gate) {
			turn.Gates = append(turn.Gates, gate)
		}
		turn.Down = turn.Down || p.down[task.Spec.Rollout][n.Address]
	}
	own.gates, own.wasDown = turn.Gates, turn.Down
	p.turns = append(p.turns, turn)
	p.byTurn[turn] = own
	return turn
}

// addDependents extends a turn to what must be deleted before its machine and before no other member's,
// such as the attachment of its disk. Deleting that takes the member out too.
func (p *turnPlanner) addDependents() {
	r := p.round
	starts := map[dag.Vertex]bool{}
	for _, e := range r.endings {
		if e.order != nil && e.fate == removal.DeletedFirst {
			starts[e.order.Start] = true
		}
	}
	owners := map[dag.Vertex][]*rollout.Turn{}
	for _, turn := range p.turns {
		if len(turn.Replacement) == 0 {
			continue
		}
		for v := range r.graph.Upstream(turn.Replacement, func(v dag.Vertex) bool { return int(v) >= r.graph.Declared.Len() }) {
			if starts[v] && len(owners[v]) < 2 {
				owners[v] = append(owners[v], turn)
			}
		}
	}
	for _, v := range slices.Sorted(maps.Keys(owners)) {
		if turn := owners[v][0]; len(owners[v]) == 1 && !slices.Contains(turn.Replacement, v) {
			turn.Replacement = append(turn.Replacement, v)
		}
	}
}

// addEarlierLives extends a member's first turn to the destroy steps of its earlier lives that must run
// before its tasks. Such a life was kept by an earlier apply, and may still be the one that serves.
func (p *turnPlanner) addEarlierLives() {
	first := map[address.Address]*rollout.Turn{}
	for _, turn := range slices.Backward(p.turns) {
		first[turn.Member] = turn
	}
	for _, e := range p.round.endings {
		turn := first[e.Address]
		if turn == nil || e.order == nil || e.fate != removal.Superseded {
			continue
		}
		switch {
		case !slices.ContainsFunc(e.order.Steps, func(steps removal.Steps) bool { return len(steps.Before) > 0 }):
		case len(turn.Replacement) > 0:
			turn.Replacement = append(turn.Replacement, e.order.Start)
		default:
			turn.Earlier = slices.Insert(turn.Earlier, 0, e.order.Start)
		}
	}
}
