package runtime

import (
	"cmp"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/dag"
)

// Graph shows what waits for what, as the script declares it. Its only cycles are those of groups.
type Graph struct {
	Nodes  []GraphNode
	Edges  []GraphEdge // sorted by To
	Groups []Group

	index map[string]int // of each address in Nodes
}

// GraphNode is a declaration, or a join that stands between many readers and the many that they read.
type GraphNode struct {
	Address string
	// Kind is "resource", "data", "task", "module", "provider", "output" or "join".
	Kind string
	Pos  Pos
}

// GraphEdge says that the node at index To waits for the one at From.
type GraphEdge struct {
	From, To int
	Reason   string
	Pos      Pos
}

// Wait is something that is waited for, why, and where the script says so.
type Wait struct {
	Address, Reason string
	Pos             Pos
}

// MakeGraph returns a program's graph. A late module is one node in it.
func MakeGraph(program *Program) (*Graph, error) {
	g, err := buildGraph(program.Declarations, nil)
	if err != nil {
		return nil, presentErrors(program, err)
	}
	return g.export(g.declared), nil
}

func (g *graph) export(waits *dag.Graph) *Graph {
	out := &Graph{Nodes: make([]GraphNode, waits.Len()), index: map[string]int{}}
	for v := range dag.Vertex(waits.Len()) {
		if out.Nodes[v].Kind = kindOf(g.nodes[v]); g.nodes[v] != nil {
			out.Nodes[v].Address, out.Nodes[v].Pos = g.nodes[v].base().address, g.nodes[v].base().pos
			out.index[out.Nodes[v].Address] = int(v)
		}
		for _, edge := range waits.Waits(v) {
			label := g.labels[edge.Label]
			out.Edges = append(out.Edges, GraphEdge{From: int(edge.From), To: int(v), Reason: label.String(), Pos: label.pos})
		}
	}
	for _, waves := range g.groups {
		out.Groups = append(out.Groups, describeGroup(waves))
	}
	return out
}

func kindOf(n node) string {
	switch n := n.(type) {
	case *resourceNode:
		if n.Data {
			return "data"
		}
		return "resource"
	case *taskNode:
		return "task"
	case *moduleNode:
		return "module"
	case *providerNode:
		return "provider"
	case *outputNode:
		return "output"
	}
	return "join"
}

// WaitsFor returns what address waits for directly, looking through joins. Within a group, a task
// that is in no earlier wave is not waited for, and its resource stands in its place.
func (g *Graph) WaitsFor(address string) []Wait {
	start, found := g.index[address]
	if !found {
		return nil
	}
	var waits []Wait
	seen, notBefore := map[int]bool{start: true}, g.fromWaveOf(address)
	for queue := []GraphEdge{{From: start}}; len(queue) > 0; queue = queue[1:] {
		via := queue[0]
		first, _ := slices.BinarySearchFunc(g.Edges, via.From, func(edge GraphEdge, to int) int { return cmp.Compare(edge.To, to) })
		for _, edge := range g.Edges[first:] {
			if edge.To != via.From {
				break
			} else if seen[edge.From] {
				continue
			}
			seen[edge.From] = true
			edge.Reason, edge.Pos = cmp.Or(via.Reason, edge.Reason), cmp.Or(via.Pos, edge.Pos)
			if from := g.Nodes[edge.From]; from.Address == "" {
				queue = append(queue, edge)
			} else if resource, _, _ := strings.Cut(from.Address, ":"); notBefore[from.Address] {
				waits = append(waits, Wait{resource, edge.Reason, edge.Pos})
			} else {
				waits = append(waits, Wait{from.Address, edge.Reason, edge.Pos})
			}
		}
	}
	return waits
}

// fromWaveOf returns the tasks in a task's own wave and in the later ones of its group.
func (g *Graph) fromWaveOf(task string) map[string]bool {
	tasks := map[string]bool{}
	for _, group := range g.Groups {
		if own := slices.IndexFunc(group.Waves, func(wave []string) bool { return slices.Contains(wave, task) }); own >= 0 {
			for _, address := range slices.Concat(group.Waves[own:]...) {
				tasks[address] = true
			}
		}
	}
	return tasks
}
