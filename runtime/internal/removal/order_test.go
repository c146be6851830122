package removal

import (
	"testing"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
)

// scene is a graph whose vertices have names, and the lives that end in it.
type scene struct {
	graph    dag.Graph
	vertices map[string]dag.Vertex
	in       Input
	needs    map[address.Address][]address.Address
}

func newScene() *scene {
	s := &scene{vertices: map[string]dag.Vertex{}, needs: map[address.Address][]address.Address{}}
	needs := func(item address.Address) []address.Address { return s.needs[item] }
	s.in.Records = Records{Needs: needs, Waits: needs, Holds: needs}
	return s
}

func (s *scene) vertex(name string, waits ...string) dag.Vertex {
	v, known := s.vertices[name]
	if !known {
		v = s.graph.Add()
		s.vertices[name] = v
	}
	for _, other := range waits {
		s.graph.After(v, s.vertex(other))
	}
	return v
}

// end adds an object whose vertices are "delete NAME" and, with a successor, "create NAME".
func (s *scene) end(name string, fate Fate, needs ...address.Address) *Life {
	l := &Life{Address: address.Address("x." + name), ID: name, Fate: fate, Real: true, Needs: needs, Holds: needs, End: s.vertex("delete " + name)}
	s.needs[l.Address] = needs
	if fate != Deleted {
		l.Successor = &Resource{Address: l.Address, Vertex: s.vertex("create " + name)}
		l.Confirm = s.vertex("confirm " + name)
	}
	s.in.Lives = append(s.in.Lives, l)
	return l
}

func (s *scene) undo(l *Life, name string, depth int) {
	l.Steps = append(l.Steps, Steps{Vertex: s.vertex(name), Depth: depth, Places: []Place{Here}})
}

// expect orders the scene, and checks that each name in a chain waits for the one before.
func (s *scene) expect(t *testing.T, chains ...[]string) {
	t.Helper()
	Order(&s.graph, s.in)
	if len(s.graph.Order(nil)) != s.graph.Len() {
		t.Fatal("the graph has a cycle")
	}
	for _, chain := range chains {
		for i, name := range chain[1:] {
			if !s.graph.Upstream([]dag.Vertex{s.vertex(name)}, nil)[s.vertex(chain[i])] {
				t.Errorf("%q does not wait for %q", name, chain[i])
			}
		}
	}
}

func TestLivesThatMustGoEarlyWaitForAllThatTheirCycleNeeds(t *testing.T) {
	s := newScene()
	s.vertex("create net", "probe")
	s.vertex("create a", "create net")
	s.vertex("create b", "create net", "build")
	net := s.end("net", DeletedFirst)
	a := s.end("a", DeletedFirst, "x.net")
	s.end("b", DeletedFirst, "x.net")
	s.expect(t, []string{"probe", "confirm net", "delete a", "delete net", "create net", "create a"}, []string{"build", "delete a"})
	if !net.Confirmed || a.Confirmed {
		t.Errorf("confirmed: the net %v, its reader %v", net.Confirmed, a.Confirmed)
	}
}

func TestLifeThatHoldsNothingStaysUntilItsInputsAreMade(t *testing.T) {
	s := newScene()
	s.vertex("create free", "create net")
	s.vertex("create holder", "create net", "create free")
	s.end("net", DeletedFirst)
	s.end("holder", DeletedFirst, "x.net")
	s.end("free", DeletedFirst)
	s.expect(t, []string{"delete holder", "delete net", "create net", "delete free", "create free", "create holder"})
}

func TestRecordForcesNoReaderOut(t *testing.T) {
	s := newScene()
	s.vertex("create web", "create build")
	s.end("build", DeletedFirst).Real = false
	s.end("web", DeletedFirst, "x.build")
	s.expect(t, []string{"delete build", "create build", "delete web"})
}

func TestStepsOfLivesThatWaitForEachOtherGoByDepth(t *testing.T) {
	s := newScene()
	a, b, last := s.end("a", Deleted, "x.b"), s.end("b", Deleted, "x.a"), s.end("last", Deleted, "x.b")
	s.undo(a, "a2", 3)
	s.undo(a, "a1", 1)
	s.undo(b, "b1", 2)
	s.undo(last, "last", 0)
	s.expect(t, []string{"last", "a2", "b1", "a1", "delete b"})
}

func TestDroppedStepsGoBeforeNewTasksOnTheirMachineOnly(t *testing.T) {
	s := newScene()
	old := s.end("old", Deleted)
	old.Dropped = true
	s.undo(old, "undo", 0)
	s.in.Newcomers = []Newcomer{{s.vertex("here"), []Place{Here}}, {s.vertex("elsewhere"), []Place{"host"}}}
	s.expect(t, []string{"undo", "here"})
	if len(s.graph.Waits(s.vertex("elsewhere"))) > 0 {
		t.Error("a task on another machine waits")
	}
}

func TestLifeWaitsForAnUndecidedReaderUnlessThatWaitsForIt(t *testing.T) {
	s := newScene()
	s.end("net", DeletedFirst)
	s.in.Undecided = []Undecided{
		{Vertex: s.vertex("free", "probe"), Needs: []address.Address{"x.net"}},
		{Vertex: s.vertex("circular", "create net"), Needs: []address.Address{"x.net"}},
	}
	s.expect(t, []string{"free", "delete net", "circular"})
}
