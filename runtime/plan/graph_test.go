package plan

import (
	"slices"
	"testing"
)

func TestWaitsForLooksThroughJoinsAndPastItsOwnWave(t *testing.T) {
	nodes := []GraphNode{{Address: "x.a:up", Kind: "task"}, {Address: "x.b:up", Kind: "task"}, {Address: "x.c", Kind: "resource"}, {Kind: "join"}}
	edges := []GraphEdge{{From: 3, To: 0, Reason: "it reads them"}, {From: 1, To: 3}, {From: 2, To: 3}}
	graph := NewGraph(nodes, edges, []Group{{Waves: [][]string{{"x.a:up", "x.b:up"}}}})
	want := []Wait{{Address: "x.b", Reason: "it reads them"}, {Address: "x.c", Reason: "it reads them"}}
	if got := graph.WaitsFor("x.a:up"); !slices.Equal(got, want) {
		t.Errorf("got %v", got)
	}
}
