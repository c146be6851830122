package engine

import (
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
)

// MakeGraph returns a program's graph. A late module is one node in it.
func MakeGraph(prog *program.Program) (*plan.Graph, error) {
	g, err := buildGraph(prog.Declarations, nil, steps.NewTable(nil))
	if err != nil {
		return nil, presentErrors(prog, err)
	}
	return g.export(g.declared), nil
}

func (g *graph) export(waits *dag.Graph) *plan.Graph {
	nodes := make([]plan.GraphNode, waits.Len())
	var edges []plan.GraphEdge
	for v := range dag.Vertex(waits.Len()) {
		nodes[v].Kind = kindOf(g.nodes[v])
		if n := g.nodes[v]; n != nil {
			nodes[v].Address, nodes[v].Pos = n.base().address.String(), n.base().pos
		}
		for _, edge := range waits.Waits(v) {
			label := g.labels[edge.Label]
			edges = append(edges, plan.GraphEdge{From: int(edge.From), To: int(v), Reason: label.String(), Pos: label.pos})
		}
	}
	var groups []plan.Group
	for _, waves := range g.groups {
		groups = append(groups, describeGroup(waves))
	}
	return plan.NewGraph(nodes, edges, groups)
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
