package removal

import (
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
)

// gates has a join for each item, which waits for some work on all that depends on the item. They let
// many wait for many at the cost of their sum. Only the waits that feed a gate give way, so one that
// closes a cycle does not take the others with it.
type gates struct {
	orderer *orderer
	// next gives what an item depends on in its turn. It may be nil.
	next   func(address.Address) []address.Address
	byItem map[address.Address]dag.Vertex
	// building holds the items whose gates are being made, since records may have cycles.
	building map[address.Address]bool
}

func (o *orderer) newGates(next func(address.Address) []address.Address) *gates {
	return &gates{o, next, map[address.Address]dag.Vertex{}, map[address.Address]bool{}}
}

func (g *gates) of(item address.Address) dag.Vertex {
	gate, known := g.byItem[item]
	if known {
		return gate
	}
	gate = g.orderer.graph.Add()
	g.byItem[item] = gate
	if g.next == nil {
		return gate
	}
	g.building[item] = true
	for _, further := range g.next(item) {
		if !g.building[further] {
			g.orderer.graph.After(g.of(further), gate)
		}
	}
	delete(g.building, item)
	return gate
}

// feed makes the gates of items, and of all beyond them, wait for v.
func (g *gates) feed(items []address.Address, v dag.Vertex) {
	for _, item := range items {
		g.orderer.prefer(g.of(item), v)
	}
}

// await makes v wait for an item's gate, if anything feeds that.
func (g *gates) await(v dag.Vertex, item address.Address) { g.wait(v, item, dag.Edge{}) }

// follow is await for an order alone: v goes ahead after a failure too.
func (g *gates) follow(v dag.Vertex, item address.Address) {
	g.wait(v, item, dag.Edge{OrderOnly: true})
}

// followIfPossible is follow with a wait that gives way itself.
func (g *gates) followIfPossible(v dag.Vertex, item address.Address) {
	g.wait(v, item, dag.Edge{OrderOnly: true, Soft: true})
}

func (g *gates) wait(v dag.Vertex, item address.Address, edge dag.Edge) {
	gate, isFed := g.byItem[item]
	if isFed {
		edge.From = gate
		g.orderer.graph.Wait(v, edge)
	}
}

// placeGates has a join for each place, which waits for the destroy steps there.
type placeGates struct {
	orderer *orderer
	byPlace map[Place]dag.Vertex
}

func (g *placeGates) feed(places []Place, v dag.Vertex) {
	for _, place := range places {
		g.orderer.graph.After(g.of(place), v)
		if place != Here {
			g.orderer.graph.After(g.of(Unknown), v)
		}
	}
}

func (g *placeGates) of(place Place) dag.Vertex {
	gate, known := g.byPlace[place]
	if !known {
		if g.byPlace == nil {
			g.byPlace = map[Place]dag.Vertex{}
		}
		gate = g.orderer.graph.Add()
		g.byPlace[place] = gate
	}
	return gate
}

// await makes v wait for the destroy steps at places, unless those need v.
func (g *placeGates) await(v dag.Vertex, places []Place) {
	for _, place := range places {
		if gate, isFed := g.byPlace[place]; isFed {
			g.orderer.prefer(v, gate)
		}
	}
}
