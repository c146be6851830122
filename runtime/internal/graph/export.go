package graph

import (
	"slices"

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

// WithLateWaits returns the declared graph, with the waits of tasks for the late modules that were
// written before them and may declare tasks on their resources. It changes g.
func (g *Graph) WithLateWaits() *dag.Graph {
	label := g.label(waitLabel{reason: "it is a late module, written before it, that may declare tasks on its resource"})
	var tasks []dag.Vertex
	for _, late := range g.Late {
		for _, spec := range late.Spec.Provisions {
			n := g.Resource(spec)
			if n == nil {
				continue
			}
			if next := slices.IndexFunc(n.Tasks, func(task *Task) bool { return task.Order >= late.TasksBefore }); next >= 0 {
				g.Wait(n.Tasks[next].Vertex, dag.Edge{From: late.Vertex, Soft: true, Label: label})
				tasks = append(tasks, n.Tasks[next].Vertex)
			}
		}
	}
	if len(tasks) == 0 {
		return g.Declared
	}
	g.Harden()
	waits := g.Declared.Snapshot()
	slices.Sort(tasks)
	for _, v := range slices.Compact(tasks) {
		kept := slices.DeleteFunc(slices.Clone(g.Waits(v)), func(edge dag.Edge) bool { return edge.Label != label })
		waits.SetWaits(v, slices.Concat(waits.Waits(v), kept))
	}
	return waits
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
	case *Requirement:
		return "requirement"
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
