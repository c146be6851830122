// Package dag holds a graph of what waits for what, and walks it. It knows nothing of resources.
// Every operation is linear in the size of the graph, and none recurses.
package dag

import "slices"

// Vertex identifies a vertex. Vertices are numbered from zero, in the order they were added.
type Vertex int32

// None is no vertex.
const None Vertex = -1

// Edge is one thing that a vertex waits for.
type Edge struct {
	From Vertex
	// Label is the caller's own.
	Label int32
	// Soft marks a wait that gives way where it would close a cycle.
	Soft bool
	// OrderOnly marks a wait that only orders: nothing else passes along it, not even a failure.
	OrderOnly bool
}

// Graph is a directed graph. The zero Graph is empty.
type Graph struct {
	waits [][]Edge
}

// Add adds a vertex.
func (g *Graph) Add() Vertex {
	g.waits = append(g.waits, nil)
	return Vertex(len(g.waits) - 1)
}

// Grow makes room for that many more vertices.
func (g *Graph) Grow(vertices int) { g.waits = slices.Grow(g.waits, vertices) }

// Len returns the number of vertices.
func (g *Graph) Len() int { return len(g.waits) }

// Wait makes v wait along each of edges.
func (g *Graph) Wait(v Vertex, edges ...Edge) { g.waits[v] = append(g.waits[v], edges...) }

// After makes v wait for from.
func (g *Graph) After(v, from Vertex) { g.Wait(v, Edge{From: from}) }

// Waits returns what v waits for. The caller must not change it.
func (g *Graph) Waits(v Vertex) []Edge { return g.waits[v] }

// SetWaits replaces what v waits for.
func (g *Graph) SetWaits(v Vertex, edges []Edge) { g.waits[v] = edges }

// Snapshot returns the graph as it is now. It must not be changed, and later changes to g leave it alone.
func (g *Graph) Snapshot() *Graph { return &Graph{slices.Clone(g.waits)} }

// Followers lists, for each vertex, those that wait for it.
type Followers struct {
	start    []int32
	vertices []Vertex
}

// Of returns the vertices that wait for v, once for each edge.
func (f Followers) Of(v Vertex) []Vertex { return f.vertices[f.start[v]:f.start[v+1]] }

// Followers reverses the graph as it is now.
func (g *Graph) Followers() Followers {
	start := make([]int32, g.Len()+2)
	for _, edges := range g.waits {
		for _, edge := range edges {
			start[edge.From+2]++
		}
	}
	for i := 2; i < len(start); i++ {
		start[i] += start[i-1]
	}
	vertices := make([]Vertex, start[len(start)-1])
	for v, edges := range g.waits {
		for _, edge := range edges {
			vertices[start[edge.From+1]] = Vertex(v)
			start[edge.From+1]++
		}
	}
	return Followers{start, vertices}
}

// Set is a set of vertices.
type Set map[Vertex]bool

// Upstream returns from and all that they wait for, passing only through vertices that within
// accepts. A nil within accepts all.
func (g *Graph) Upstream(from []Vertex, within func(Vertex) bool) Set {
	return reach(from, func(v Vertex, visit func(Vertex)) {
		for _, edge := range g.waits[v] {
			if within == nil || within(edge.From) {
				visit(edge.From)
			}
		}
	})
}

// Downstream returns from and all that waits for them.
func (f Followers) Downstream(from []Vertex) Set { return Reach(from, f.Of) }

// Reach returns from and all that next leads to.
func Reach(from []Vertex, next func(Vertex) []Vertex) Set {
	return reach(from, func(v Vertex, visit func(Vertex)) {
		for _, further := range next(v) {
			visit(further)
		}
	})
}

func reach(from []Vertex, neighbours func(Vertex, func(Vertex))) Set {
	seen := Set{}
	var stack []Vertex
	visit := func(v Vertex) {
		if !seen[v] {
			seen[v] = true
			stack = append(stack, v)
		}
	}
	for _, v := range from {
		visit(v)
	}
	for len(stack) > 0 {
		v := stack[len(stack)-1]
		stack = stack[:len(stack)-1]
		neighbours(v, visit)
	}
	return seen
}
