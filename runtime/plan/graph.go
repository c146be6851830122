package plan

import (
	"cmp"
	"slices"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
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
	// Kind is "resource", "data", "task", "module", "provider", "output", "requirement" or "join".
	Kind string
	Pos  diag.Pos
}

// GraphEdge says that the node at index To waits for the one at From.
type GraphEdge struct {
	From, To int
	Reason   string
	Pos      diag.Pos
}

// Wait is something that is waited for, why, and where the script says so.
type Wait struct {
	Address, Reason string
	Pos             diag.Pos
}

// NewGraph returns a graph that [Graph.WaitsFor] can search. The edges must be sorted by To.
// It is for starprov's own use, and may change.
func NewGraph(nodes []GraphNode, edges []GraphEdge, groups []Group) *Graph {
	index := make(map[string]int, len(nodes))
	for i, node := range nodes {
		if node.Kind != "join" {
			index[node.Address] = i
		}
	}
	return &Graph{Nodes: nodes, Edges: edges, Groups: groups, index: index}
}

// WaitsFor returns what addr waits for directly, looking through joins. Within a group, a task
// that is in no earlier wave is not waited for, and its resource stands in its place.
func (g *Graph) WaitsFor(addr string) []Wait {
	start, found := g.index[addr]
	if !found {
		return nil
	}
	var waits []Wait
	seen, notBefore := map[int]bool{start: true}, g.fromWaveOf(addr)
	for queue := []GraphEdge{{From: start}}; len(queue) > 0; queue = queue[1:] {
		via := queue[0]
		first, _ := slices.BinarySearchFunc(g.Edges, via.From, func(edge GraphEdge, to int) int { return cmp.Compare(edge.To, to) })
		for _, edge := range g.Edges[first:] {
			if edge.To != via.From {
				break
			}
			if seen[edge.From] {
				continue
			}
			seen[edge.From] = true
			edge.Reason, edge.Pos = cmp.Or(via.Reason, edge.Reason), cmp.Or(via.Pos, edge.Pos)
			if from := g.Nodes[edge.From]; from.Address == "" {
				queue = append(queue, edge)
			} else if notBefore[from.Address] {
				resource, _, _ := address.Address(from.Address).CutTask()
				waits = append(waits, Wait{resource.String(), edge.Reason, edge.Pos})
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
			for _, member := range slices.Concat(group.Waves[own:]...) {
				tasks[member] = true
			}
		}
	}
	return tasks
}
