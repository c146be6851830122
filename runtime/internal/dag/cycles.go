package dag

import "slices"

// Components numbers the strongly connected components that hold a cycle, from 1. The result gives
// each vertex's number, which is 0 for a vertex on no cycle.
func (g *Graph) Components() (of []int32, count int32) {
	type frame struct {
		v    Vertex
		next int
	}
	const closed = -1
	of = make([]int32, g.Len())
	index, low := make([]int32, g.Len()), make([]int32, g.Len())
	var open []Vertex
	var calls []frame
	var clock int32
	enter := func(v Vertex) {
		clock++
		index[v], low[v] = clock, clock
		open, calls = append(open, v), append(calls, frame{v: v})
	}
	for root := range Vertex(g.Len()) {
		if index[root] == 0 {
			enter(root)
		}
		for len(calls) > 0 {
			top := &calls[len(calls)-1]
			v := top.v
			if top.next < len(g.waits[v]) {
				from := g.waits[v][top.next].From
				if index[from] == 0 {
					enter(from)
					continue
				}
				top.next++
				if index[from] != closed {
					low[v] = min(low[v], low[from])
				}
				continue
			}
			calls = calls[:len(calls)-1]
			if low[v] != index[v] {
				continue
			}
			cyclic := open[len(open)-1] != v || slices.ContainsFunc(g.waits[v], func(e Edge) bool { return e.From == v })
			if cyclic {
				count++
			}
			for member := None; member != v; open = open[:len(open)-1] {
				member = open[len(open)-1]
				index[member] = closed
				if cyclic {
					of[member] = count
				}
			}
		}
	}
	return of, count
}

// Harden drops the soft edges that lie on a cycle, and makes the others hard.
func (g *Graph) Harden() {
	component, _ := g.Components()
	for v, edges := range g.waits {
		if !slices.ContainsFunc(edges, func(e Edge) bool { return e.Soft }) {
			continue
		}
		kept := make([]Edge, 0, len(edges))
		for _, edge := range edges {
			if !edge.Soft || component[v] == 0 || component[v] != component[edge.From] {
				edge.Soft = false
				kept = append(kept, edge)
			}
		}
		g.waits[v] = kept
	}
}

// Link is one step of a cycle: To waits along Edge.
type Link struct {
	To Vertex
	Edge
}

// Cycles returns a shortest cycle through the first vertex of each component that has one. Each
// link's From is the next link's To.
func (g *Graph) Cycles() [][]Link {
	component, count := g.Components()
	var cycles [][]Link
	reported := make([]bool, count+1)
	for v, number := range component {
		if number != 0 && !reported[number] {
			reported[number] = true
			cycles = append(cycles, g.cycleThrough(Vertex(v), component))
		}
	}
	return cycles
}

func (g *Graph) cycleThrough(start Vertex, component []int32) []Link {
	reachedBy := map[Vertex]Link{}
	for queue := []Vertex{start}; len(queue) > 0; queue = queue[1:] {
		for _, edge := range g.waits[queue[0]] {
			if _, seen := reachedBy[edge.From]; !seen && component[edge.From] == component[start] {
				reachedBy[edge.From] = Link{queue[0], edge}
				queue = append(queue, edge.From)
			}
		}
	}
	cycle := []Link{reachedBy[start]}
	for at := cycle[0].To; at != start; at = reachedBy[at].To {
		cycle = append(cycle, reachedBy[at])
	}
	slices.Reverse(cycle)
	return cycle
}
