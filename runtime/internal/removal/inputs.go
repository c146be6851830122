package removal

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/dag"
)

// maxSearched bounds the vertices that are searched to order the lives of a cycle one by one. Past it,
// a life waits only for what lies outside its cycle.
const maxSearched = 500_000

// wish is a wait that holds as far as it can.
type wish struct{ v, from dag.Vertex }

// cycle is work that would all wait for each other if every life waited for its successor's inputs, as
// when a machine must go before the network that its successor needs.
type cycle struct {
	vertices []dag.Vertex
	// early lists those of them that begin or end a life and could not have their wish.
	early []dag.Vertex
}

// inputsFirst keeps a life until its successor can be created and provisioned, so that a failure
// upstream, or an input that turns out as it was, costs no machine.
func (o *orderer) inputsFirst() {
	var replaced []*Life
	var ends, starts, provisions []wish
	for _, l := range o.in.Lives {
		if l.Fate != DeletedFirst {
			continue
		}
		replaced = append(replaced, l)
		ends = append(ends, wish{l.End, l.Confirm})
		if l.Start != l.End {
			starts = append(starts, wish{l.Start, l.Confirm})
		}
		// A machine that is gone has nothing to lose, and its waiting could keep another from doing so.
		hasAnythingToLose := l.Real || slices.ContainsFunc(l.Steps, func(steps Steps) bool { return len(steps.Places) > 0 })
		if len(l.Successor.Tasks) > 0 && hasAnythingToLose {
			provisions = append(provisions, wish{l.Start, o.taskInputs(l.Successor)})
		}
	}
	o.grant(ends, maxSearched)
	for _, l := range replaced {
		l.Confirmed = slices.ContainsFunc(o.graph.Waits(l.End), func(edge dag.Edge) bool { return edge.From == l.Confirm })
	}
	o.grant(starts, maxSearched)
	// One by one, the members of a group would each wait for the next to be replaced.
	o.grant(provisions, 0)
}

// taskInputs returns a join of what a resource's tasks wait for, apart from it and each other.
func (o *orderer) taskInputs(r *Resource) dag.Vertex {
	inputs, previous := o.graph.Add(), r.Vertex
	for _, task := range r.Tasks {
		for _, edge := range o.graph.Waits(task) {
			if edge.From != previous && edge.From != r.Vertex {
				o.graph.Wait(inputs, edge)
			}
		}
		previous = task
	}
	return inputs
}

// grant adds the wishes that close no cycle. Each of the others waits for all that its cycle waits for
// and, within a budget of vertices, for whatever else of its wish does not wait for it.
func (o *orderer) grant(wishes []wish, budget int) {
	if len(wishes) == 0 {
		return
	}
	for _, w := range wishes {
		o.prefer(w.v, w.from)
	}
	component, count := o.graph.Components()
	o.harden()
	if count == 0 {
		return
	}
	cycles := make([]cycle, count+1)
	for v, number := range component {
		if number != 0 {
			cycles[number].vertices = append(cycles[number].vertices, dag.Vertex(v))
		}
	}
	// Whole wishes come first: part of another could be the very deletion that one of them puts off.
	var partial []wish
	for _, w := range wishes {
		number := component[w.v]
		if number == 0 || number != component[w.from] {
			continue
		}
		c := &cycles[number]
		budget -= len(c.vertices)
		if budget >= 0 && !o.blockedBy(w.v, c.vertices)[w.from] {
			o.graph.After(w.v, w.from)
			continue
		}
		c.early = append(c.early, w.v)
		if budget >= 0 {
			partial = append(partial, w)
		}
	}
	for _, w := range partial {
		o.grantPart(w, cycles[component[w.v]].vertices)
	}
	for _, c := range cycles[1:] {
		o.waitOutside(c)
	}
	o.harden()
	o.cycles = append(o.cycles, cycles[1:]...)
}

// blockedBy returns v and those of within that wait for it.
func (o *orderer) blockedBy(v dag.Vertex, within []dag.Vertex) dag.Set {
	followers := map[dag.Vertex][]dag.Vertex{}
	for _, other := range within {
		for _, edge := range o.graph.Waits(other) {
			followers[edge.From] = append(followers[edge.From], other)
		}
	}
	return dag.Reach([]dag.Vertex{v}, func(from dag.Vertex) []dag.Vertex { return followers[from] })
}

// grantPart makes w.v wait for all of w.from that does not wait for w.v. within holds every vertex on a
// path between the two.
func (o *orderer) grantPart(w wish, within []dag.Vertex) {
	blocked := o.blockedBy(w.v, within)
	needed := o.graph.Upstream([]dag.Vertex{w.from}, func(v dag.Vertex) bool { return blocked[v] })
	var edges []dag.Edge
	for _, v := range within {
		for _, edge := range o.graph.Waits(v) {
			// What lies outside the cycle is waitOutside's.
			_, isInside := slices.BinarySearch(within, edge.From)
			if needed[v] && v != w.v && isInside && !blocked[edge.From] {
				edges = append(edges, edge)
			}
		}
	}
	o.graph.Wait(w.v, edges...)
}

// waitOutside lets no life of a cycle go early until all that the cycle waits for is done.
func (o *orderer) waitOutside(c cycle) {
	if len(c.early) == 0 {
		return
	}
	outside := o.graph.Add()
	for _, v := range c.vertices {
		for _, edge := range o.graph.Waits(v) {
			if _, isInside := slices.BinarySearch(c.vertices, edge.From); !isInside && !edge.OrderOnly {
				o.prefer(outside, edge.From)
			}
		}
	}
	for _, v := range c.early {
		o.graph.After(v, outside)
	}
}

// allOrNothing repeats waitOutside for the waits that the later rules have added. A life that goes
// early is lost for nothing if the one that it makes way for then cannot go.
func (o *orderer) allOrNothing() {
	for _, c := range o.cycles {
		o.waitOutside(c)
	}
}
