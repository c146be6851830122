package removal

import (
	"cmp"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
)

// stepsInReverse runs destroy steps in the reverse of the order that their tasks ran in, and before
// the objects that those tasks waited for are deleted. Records name resources and not tasks, so two
// resources may each have waited for the other. Those form a cluster, which others treat as one.
func (o *orderer) stepsInReverse() {
	var undoing []*Life
	for _, l := range o.in.Lives {
		if l.hasWork() {
			undoing = append(undoing, l)
		}
	}
	if len(undoing) == 0 {
		return
	}
	clusters := findClusters(undoing, o.in.Records.Waits)
	undone := o.newGates(func(name address.Address) []address.Address { return clusters.next[name] })
	members := map[address.Address][]*Life{}
	// own has a join for each cluster, which waits for its own destroy steps.
	own := map[address.Address]dag.Vertex{}
	for _, l := range undoing {
		name := clusters.nameOf[l.Address]
		if len(members[name]) == 0 {
			own[name] = o.graph.Add()
			for _, further := range clusters.next[name] {
				o.graph.After(undone.of(further), own[name])
			}
		}
		members[name] = append(members[name], l)
		o.prefer(own[name], l.Steps[len(l.Steps)-1].Vertex)
	}
	for _, l := range o.in.Lives {
		name, isWaitedFor := clusters.nameOf[l.Address]
		if !isWaitedFor || !l.Real && !l.hasWork() {
			continue
		}
		undone.await(l.Start, name)
		if steps, hasSteps := own[name]; hasSteps && l.Real && clusters.hasCycle[name] {
			o.graph.After(l.End, steps)
		}
	}
	o.harden()
	for _, l := range undoing {
		if name := clusters.nameOf[l.Address]; members[name][0] == l && clusters.hasCycle[name] {
			o.deepestFirst(members[name])
		}
	}
	o.harden()
	o.byNeeds(undoing)
}

// deepestFirst orders the destroy steps of one cluster by the depths that their tasks recorded.
func (o *orderer) deepestFirst(lives []*Life) {
	var all []Steps
	for _, l := range lives {
		for _, steps := range l.Steps {
			if steps.Depth > 0 {
				all = append(all, steps)
			}
		}
	}
	slices.SortStableFunc(all, func(a, b Steps) int { return cmp.Compare(b.Depth, a.Depth) })
	deeper, level := dag.None, dag.None
	for i, steps := range all {
		if i == 0 || steps.Depth != all[i-1].Depth {
			deeper, level = level, o.graph.Add()
		}
		o.prefer(level, steps.Vertex)
		if deeper != dag.None {
			o.graph.After(steps.Vertex, deeper)
		}
	}
}

// byNeeds is the order that is left within a cluster whose tasks recorded no depths.
func (o *orderer) byNeeds(undoing []*Life) {
	undone := o.newGates(o.in.Records.Needs)
	for _, l := range undoing {
		undone.feed(l.Needs, l.Steps[len(l.Steps)-1].Vertex)
	}
	for _, l := range undoing {
		undone.await(l.Start, l.Address)
	}
}

// clusters is a graph of items in which those that wait for each other are merged. It has no cycle.
type clusters struct {
	// nameOf gives an item's cluster, which is named after one of its items.
	nameOf   map[address.Address]address.Address
	next     map[address.Address][]address.Address
	hasCycle map[address.Address]bool
}

// findClusters covers lives and all that they waited for.
func findClusters(lives []*Life, waits func(address.Address) []address.Address) clusters {
	var g dag.Graph
	var items []address.Address
	vertexOf := map[address.Address]dag.Vertex{}
	vertex := func(item address.Address) dag.Vertex {
		v, known := vertexOf[item]
		if !known {
			v = g.Add()
			vertexOf[item] = v
			items = append(items, item)
		}
		return v
	}
	for _, l := range lives {
		vertex(l.Address)
	}
	for v := dag.Vertex(0); int(v) < len(items); v++ {
		for _, item := range waits(items[v]) {
			g.After(v, vertex(item))
		}
	}

	c := clusters{map[address.Address]address.Address{}, map[address.Address][]address.Address{}, map[address.Address]bool{}}
	component, count := g.Components()
	names := make([]address.Address, count+1)
	for v, item := range items {
		name := item
		if number := component[v]; number != 0 {
			names[number] = cmp.Or(names[number], item)
			name = names[number]
			c.hasCycle[name] = true
		}
		c.nameOf[item] = name
	}
	for v, item := range items {
		name := c.nameOf[item]
		for _, edge := range g.Waits(dag.Vertex(v)) {
			if further := c.nameOf[items[edge.From]]; further != name {
				c.next[name] = append(c.next[name], further)
			}
		}
	}
	return c
}
