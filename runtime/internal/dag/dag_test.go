package dag

import (
	"context"
	"math/rand/v2"
	"os"
	"slices"
	"sync/atomic"
	"testing"

	"github.com/starprov/starprov/internal/testenv/leak"
)

func TestMain(m *testing.M) { os.Exit(leak.Run(m)) }

func randomGraph(seed uint64, acyclic bool) *Graph {
	random, g := rand.New(rand.NewPCG(seed, 0)), &Graph{}
	for range 2 + random.IntN(30) {
		g.Add()
	}
	for range random.IntN(2 * g.Len()) {
		if from, to := Vertex(random.IntN(g.Len())), Vertex(random.IntN(g.Len())); !acyclic || from > to {
			g.After(to, from)
		}
	}
	return g
}

func TestComponentsAreThoseThatReachEachOther(t *testing.T) {
	for seed := range uint64(200) {
		g := randomGraph(seed, false)
		component, count := g.Components()
		reaches := make([]Set, g.Len())
		for v := range reaches {
			var direct []Vertex
			for _, edge := range g.Waits(Vertex(v)) {
				direct = append(direct, edge.From)
			}
			reaches[v] = g.Upstream(direct, nil)
		}
		for a := range Vertex(g.Len()) {
			for b := range Vertex(g.Len()) {
				if together := component[a] != 0 && component[a] == component[b]; together != (reaches[a][b] && reaches[b][a]) {
					t.Fatalf("seed %d: %d and %d: together = %v", seed, a, b, together)
				}
			}
		}
		cycles := g.Cycles()
		if len(cycles) != int(count) {
			t.Fatalf("seed %d: %d cycles for %d components", seed, len(cycles), count)
		}
		for _, cycle := range cycles {
			for i, link := range cycle {
				if link.From != cycle[(i+1)%len(cycle)].To || !slices.Contains(g.Waits(link.To), link.Edge) {
					t.Fatalf("seed %d: %v is no cycle", seed, cycle)
				}
			}
		}
	}
}

func TestWalkKeepsOrderAndLimit(t *testing.T) {
	for seed := range uint64(100) {
		g, limit := randomGraph(seed, true), int32(1+seed%3)
		visits := make([]atomic.Int32, g.Len())
		var running atomic.Int32
		g.Walk(t.Context(), int(limit), func(ctx context.Context, v Vertex) {
			Idle(ctx)()
			if running.Add(1) > limit {
				t.Errorf("seed %d: more than %d at once", seed, limit)
			}
			for _, edge := range g.Waits(v) {
				if visits[edge.From].Load() == 0 {
					t.Errorf("seed %d: %d before %d", seed, v, edge.From)
				}
			}
			visits[v].Add(1)
			running.Add(-1)
		})
		for v := range visits {
			if visits[v].Load() != 1 {
				t.Fatalf("seed %d: %d was visited %d times", seed, v, visits[v].Load())
			}
		}
	}
}

func TestWaitingHoldsNoSlot(t *testing.T) {
	var g Graph
	waiter, _ := g.Add(), g.Add()
	ready := make(chan struct{})
	g.Walk(t.Context(), 1, func(ctx context.Context, v Vertex) {
		if v != waiter {
			close(ready)
		} else if err := Receive(ctx, ready); err != nil {
			t.Error(err)
		}
	})
}
