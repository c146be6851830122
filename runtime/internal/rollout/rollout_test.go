package rollout

import (
	"slices"
	"testing"

	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
)

func TestMemberThatIsUpWaitsWhileTooManyAreDown(t *testing.T) {
	g := NewGate([]int{2}, 0)
	g.BeginRound([]address.Address{"x.a"})
	enter := func(member address.Address) *Refusal {
		refusal, err := g.Enter(t.Context(), member)
		if err != nil {
			t.Fatal(err)
		}
		return refusal
	}
	if refusal := enter("x.b"); refusal == nil || !slices.Equal(refusal.Down, []address.Address{"x.a"}) {
		t.Fatalf("a member that is up got %+v", refusal)
	}
	if enter("x.a") != nil {
		t.Fatal("the member that is down got no turn")
	}
	g.Leave("x.a", Ending{})
	if enter("x.b") != nil {
		t.Fatal("a member got no turn once all were up")
	}
	failure := &event.Failure{Address: "x.b:task"}
	g.Fail("x.b", failure)
	g.Leave("x.b", Ending{IsDown: true})
	g.BeginRound(nil)
	if refusal := enter("x.c"); refusal == nil || refusal.Failure != failure {
		t.Fatalf("after a failure in an earlier round, a member got %+v", refusal)
	}
}

// fleet has two members, each a chain of a resource, an earlier task and a rolled one.
type fleet struct {
	graph    dag.Graph
	resource [2]dag.Vertex
	turns    []*Turn
}

func newFleet() *fleet {
	f, gate := &fleet{}, NewGate([]int{1}, 0)
	for i, member := range []address.Address{"x.a", "x.b"} {
		f.resource[i] = f.graph.Add()
		earlier, rolled := f.graph.Add(), f.graph.Add()
		f.graph.After(earlier, f.resource[i])
		f.graph.After(rolled, earlier)
		f.turns = append(f.turns, &Turn{Member: member, Gates: []*Gate{gate}, Start: f.graph.Add(), End: rolled, Earlier: []dag.Vertex{earlier}, Rank: i})
	}
	return f
}

func (f *fleet) waits(v, from dag.Vertex) bool { return f.graph.Upstream([]dag.Vertex{v}, nil)[from] }

func TestTurnCoversEarlierTasksThatNoOtherMemberWaitsFor(t *testing.T) {
	f := newFleet()
	a, b := f.turns[0], f.turns[1]
	f.graph.After(a.End, b.Earlier[0])
	if conflict := Order(&f.graph, f.turns); conflict != nil {
		t.Fatal("the turns conflict")
	}
	if !f.waits(a.Earlier[0], a.Start) || f.waits(b.Earlier[0], b.Start) {
		t.Fatal("the wrong earlier tasks are in a turn")
	}
}

func TestMemberThatIsDownGoesFirst(t *testing.T) {
	f := newFleet()
	f.turns[1].Down = true
	if Order(&f.graph, f.turns) != nil || !f.waits(f.turns[0].Start, f.turns[1].Start) {
		t.Fatal("the member that is up does not go last")
	}
}

func TestReplacementsThatNeedEachOtherConflict(t *testing.T) {
	f := newFleet()
	for i, turn := range f.turns {
		turn.Replacement = []dag.Vertex{f.resource[i]}
		f.graph.After(turn.End, f.resource[1-i])
	}
	if Order(&f.graph, f.turns) == nil {
		t.Fatal("no conflict")
	}
}

func TestABatchEndsBeforeTheNextBegins(t *testing.T) {
	g := NewGate([]int{1, 2, 3}, 0)
	enterAll := func() (entered int) {
		for ; !g.IsFull(); entered++ {
			if refusal, err := g.Enter(t.Context(), "x.a"); refusal != nil || err != nil {
				t.Fatal(refusal, err)
			}
		}
		return entered
	}
	worked := Ending{HasWorked: true}
	for i, step := range []struct {
		enter int
		leave Ending
	}{{1, Ending{}}, {1, worked}, {2, worked}, {0, worked}, {3, worked}, {1, worked}} {
		if entered := enterAll(); entered != step.enter {
			t.Fatalf("step %d: %d got a turn, want %d", i, entered, step.enter)
		}
		g.Leave("x.a", step.leave)
	}
}
