package graph

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/program"
)

// WaitLister lists what resources wait for, as their records say it, so that they can be deleted in
// order after their code is gone. It must not be used concurrently.
type WaitLister struct {
	graph *Graph
	// share returns the key of a list that many wait for.
	share func(items []address.Address) address.Address
	joins map[dag.Vertex]address.Address
}

// NewWaitLister returns a lister that has share name each join of several resources.
func NewWaitLister(g *Graph, share func(items []address.Address) address.Address) *WaitLister {
	return &WaitLister{g, share, map[dag.Vertex]address.Address{}}
}

// Needs lists what a resource waits for.
func (w *WaitLister) Needs(n *Resource) []address.Address {
	return address.SortedSet(w.itemsOf(n.Vertex))
}

// Uses lists what a resource's tasks wait for.
func (w *WaitLister) Uses(n *Resource) []address.Address {
	var uses []address.Address
	for _, task := range n.Tasks {
		uses = append(uses, w.itemsOf(task.Vertex)...)
	}
	return slices.DeleteFunc(address.SortedSet(uses), func(item address.Address) bool { return item == n.Address })
}

func (w *WaitLister) itemsOf(v dag.Vertex) []address.Address {
	var items []address.Address
	for _, edge := range w.graph.Declared.Waits(v) {
		if item := w.item(edge.From); item != "" {
			items = append(items, item)
		}
	}
	return items
}

func (w *WaitLister) item(v dag.Vertex) address.Address {
	switch n := w.graph.nodes[v].(type) {
	case *Task:
		return n.Resource.Address
	case *Resource:
		if !n.Spec.Data {
			return n.Address
		}
	}
	item, known := w.joins[v]
	if known {
		return item
	}
	w.joins[v] = "" // the declared graph has the cycles of its groups
	switch items := address.SortedSet(w.itemsOf(v)); len(items) {
	case 0:
	case 1:
		item = items[0]
	default:
		item = w.share(items)
	}
	w.joins[v] = item
	return item
}

// DestroyDepths numbers the tasks whose destroy steps cannot be ordered by what their resources wait
// for, since those resources wait for each other in turns. A task is deeper than all that it waits for.
// Groups need no order. It must be called before anything is added to the graph.
func (g *Graph) DestroyDepths() map[*Task]int {
	undoing := slices.DeleteFunc(slices.Clone(g.Resources), func(n *Resource) bool { return !slices.ContainsFunc(n.Tasks, hasDestroySteps) })
	if len(undoing) < 2 {
		return nil
	}
	ordered := g.interleaved(undoing)
	if len(ordered) == 0 {
		return nil
	}
	depths := map[*Task]int{}
	depthAt := make([]int, g.Len())
	for _, v := range g.Order(nil) {
		for _, edge := range g.Waits(v) {
			depthAt[v] = max(depthAt[v], depthAt[edge.From])
		}
		if task, ok := g.NodeAt(v).(*Task); ok && ordered[task.Resource] && hasDestroySteps(task) {
			depthAt[v]++
			depths[task] = depthAt[v]
		}
	}
	return depths
}

func hasDestroySteps(n *Task) bool {
	return slices.ContainsFunc(n.Spec.Steps, func(step *program.Step) bool { return step.OnDestroy })
}

// interleaved returns those of resources that wait for another of them and it for them, if each is
// taken as one with its tasks; unless all such are members of groups.
func (g *Graph) interleaved(resources []*Resource) map[*Resource]bool {
	merged := g.Declared.Snapshot()
	for _, n := range g.Resources {
		merged.SetWaits(n.Vertex, append(slices.Clip(merged.Waits(n.Vertex)), dag.Edge{From: n.Settled()}))
	}
	numbers, count := merged.Components()
	members := make([][]*Resource, count+1)
	for _, n := range resources {
		members[numbers[n.Vertex]] = append(members[numbers[n.Vertex]], n)
	}
	inGroup := map[*Resource]bool{}
	for _, waves := range g.Groups {
		for _, task := range slices.Concat(waves...) {
			inGroup[task.Resource] = true
		}
	}
	found := map[*Resource]bool{}
	for _, cluster := range members[1:] {
		if len(cluster) > 1 && slices.ContainsFunc(cluster, func(n *Resource) bool { return !inGroup[n] }) {
			for _, n := range cluster {
				found[n] = true
			}
		}
	}
	return found
}
