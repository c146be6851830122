// Package rollout lets the members of a rollout through a batch at a time: it orders their turns in a
// graph, and keeps count of those that are down.
package rollout

import (
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
)

// Turn is the time during which a member may be down. It starts only when nothing outside it is left
// to wait for, so its holder never waits for another's.
type Turn struct {
	// Member is the resource.
	Member address.Address
	// Gates holds a gate for each rollout that the turn counts in.
	Gates []*Gate
	// Start is the vertex at which the turn is taken, and End that of its last task.
	Start, End dag.Vertex
	// Replacement is where replacing the member begins. It is empty if the turn covers no replacement.
	Replacement []dag.Vertex
	// Earlier lists the tasks that are to run before End, the first first. The turn covers those that
	// no other member waits for.
	Earlier []dag.Vertex
	// Down members go first, and the others by Rank.
	Down bool
	Rank int
	// Position is set by [Order]. Turns start in its order.
	Position int
}

// Conflict is a turn that cannot be taken alone, because it needs part of another.
type Conflict struct{ Turn, Other *Turn }

// Order puts turns into g, or says why that cannot be.
func Order(g *dag.Graph, turns []*Turn) *Conflict {
	endOf := map[dag.Vertex]*Turn{}
	for _, turn := range turns {
		endOf[turn.End] = turn
	}
	followers := g.Followers()
	serves := servedMembers(g, followers, endOf)
	heads := make([][]dag.Vertex, len(turns))
	spans := make([][]dag.Vertex, len(turns))
	for i, turn := range turns {
		heads[i] = turn.heads(serves)
		spans[i] = turn.span(g, followers, heads[i], serves)
		for _, v := range spans[i] {
			if other := endOf[v]; other != nil && other.Member != turn.Member {
				return &Conflict{turn, other}
			}
		}
	}
	for i, turn := range turns {
		for _, head := range heads[i] {
			g.After(head, turn.Start)
		}
	}
	// Every turn is in place by now, so one that needs another to begin waits for it, or shows as a cycle.
	for i, turn := range turns {
		turn.waitOutside(g, spans[i])
	}
	return sequence(g, turns)
}

// several stands for more than one member.
const several address.Address = "*"

// servedMembers gives, for each vertex, the member whose turn is the next to wait for it: none, one or several.
func servedMembers(g *dag.Graph, followers dag.Followers, endOf map[dag.Vertex]*Turn) []address.Address {
	serves := make([]address.Address, g.Len())
	for _, v := range slices.Backward(g.Order(nil)) {
		if turn := endOf[v]; turn != nil {
			serves[v] = turn.Member
			continue
		}
		for _, next := range followers.Of(v) {
			if serves[v] == "" {
				serves[v] = serves[next]
			} else if serves[next] != "" && serves[next] != serves[v] {
				serves[v] = several
			}
		}
	}
	return serves
}

// heads returns the vertices with which the turn's work begins.
func (t *Turn) heads(serves []address.Address) []dag.Vertex {
	if len(t.Replacement) > 0 {
		return t.Replacement
	}
	for _, task := range t.Earlier {
		if serves[task] == t.Member {
			return []dag.Vertex{task}
		}
	}
	return []dag.Vertex{t.End}
}

// span returns the vertices from heads to the turn's end, sorted.
func (t *Turn) span(g *dag.Graph, followers dag.Followers, heads []dag.Vertex, serves []address.Address) []dag.Vertex {
	after := dag.Reach(heads, func(v dag.Vertex) []dag.Vertex {
		if v == t.End || serves[v] == "" {
			return nil
		}
		return followers.Of(v)
	})
	var span []dag.Vertex
	for v := range g.Upstream([]dag.Vertex{t.End}, func(v dag.Vertex) bool { return after[v] }) {
		span = append(span, v)
	}
	slices.Sort(span)
	return span
}

// waitOutside makes a turn wait for all that its span waits for.
func (t *Turn) waitOutside(g *dag.Graph, span []dag.Vertex) {
	for _, v := range span {
		for _, edge := range g.Waits(v) {
			if _, isInside := slices.BinarySearch(span, edge.From); !isInside && edge.From != t.Start {
				g.Wait(t.Start, edge)
			}
		}
	}
}

// sequence starts the turns of each gate in their order, as far as what they wait for allows.
func sequence(g *dag.Graph, turns []*Turn) *Conflict {
	startOf := map[dag.Vertex]*Turn{}
	for _, turn := range turns {
		startOf[turn.Start] = turn
	}
	order := g.Order(func(v dag.Vertex) int32 {
		turn := startOf[v]
		switch {
		case turn == nil:
			return 0
		case turn.Down:
			return 1
		}
		return 2 + int32(turn.Rank)
	})
	if len(order) < g.Len() {
		var stuck []*Turn
		for _, link := range g.Cycles()[0] {
			if turn := startOf[link.To]; turn != nil {
				stuck = append(stuck, turn)
			}
		}
		return &Conflict{stuck[0], stuck[len(stuck)-1]}
	}
	previous := map[*Gate]dag.Vertex{}
	for position, v := range order {
		turn := startOf[v]
		if turn == nil {
			continue
		}
		turn.Position = position
		for _, gate := range turn.Gates {
			if before, ok := previous[gate]; ok {
				g.Wait(v, dag.Edge{From: before, OrderOnly: true})
			}
			previous[gate] = v
		}
	}
	return nil
}
