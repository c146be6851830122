package graph

import (
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/plan"
)

// Export describes waits, which is the graph itself or its Declared part.
func (g *Graph) Export(waits *dag.Graph) *plan.Graph {
	nodes := make([]plan.GraphNode, waits.Len())
	var edges []plan.GraphEdge
	for v := range dag.Vertex(waits.Len()) {
		n := g.NodeAt(v)
		nodes[v].Kind = kindOf(n)
		if n != nil {
			nodes[v].Address, nodes[v].Pos = n.At().Address.String(), n.At().Pos
		}
		for _, edge := range waits.Waits(v) {
			label := g.labels[edge.Label]
			edges = append(edges, plan.GraphEdge{From: int(edge.From), To: int(v), Reason: label.String(), Pos: label.pos})
		}
	}
	var groups []plan.Group
	for _, waves := range g.Groups {
		groups = append(groups, DescribeGroup(waves))
	}
	return plan.NewGraph(nodes, edges, groups)
}

func kindOf(n Node) string {
	switch n := n.(type) {
	case *Resource:
		if n.Spec.Data {
			return "data"
		}
		return "resource"
	case *Task:
		return "task"
	case *Module:
		return "module"
	case *Provider:
		return "provider"
	case *Output:
		return "output"
	}
	return "join"
}

// DescribeGroup returns a group as a plan shows it.
func DescribeGroup(waves [][]*Task) plan.Group {
	group := plan.Group{Waves: make([][]string, len(waves))}
	for i, wave := range waves {
		for _, task := range wave {
			group.Waves[i] = append(group.Waves[i], task.Address.String())
		}
	}
	return group
}
