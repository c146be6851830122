package rollout

import (
	"context"
	"slices"
	"sync"

	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
)

// Gate counts one rollout's members for the whole of an apply. It lets a member that is up go down only
// while fewer than a batch hold a turn and at most maxFailures others are down, whichever apply
// left them so. No more than the sum of the two are then ever out.
type Gate struct {
	maxFailures int
	free        chan struct{}

	mu sync.Mutex
	// down holds the members that are out and hold no turn.
	down     map[address.Address]bool
	failed   map[address.Address]bool
	failures []*event.Failure
	// paused is set once a turn has ended with its task still to run. The others wait for the next round.
	paused bool
	// sizes holds that of the present batch and of the later ones, and finished counts the turns of the present one that have ended.
	sizes    []int
	finished int
}

// NewGate returns a gate whose members are all up. Each of sizes but the last is a batch that ends before
// the next begins. The last is how many of the rest go at once.
func NewGate(sizes []int, maxFailures int) *Gate {
	g := &Gate{
		maxFailures: maxFailures,
		free:        make(chan struct{}, slices.Max(sizes)),
		sizes:       sizes,
		down:        map[address.Address]bool{},
		failed:      map[address.Address]bool{},
	}
	g.release(sizes[0])
	return g
}

func (g *Gate) release(turns int) {
	for range turns {
		g.free <- struct{}{}
	}
}

// BeginRound says which members state has as down. Those that failed in this apply stay so.
func (g *Gate) BeginRound(down []address.Address) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.paused = false
	clear(g.down)
	for member := range g.failed {
		g.down[member] = true
	}
	for _, member := range down {
		g.down[member] = true
	}
}

// IsFull reports whether the next member would have to wait for a turn to end.
func (g *Gate) IsFull() bool { return len(g.free) == 0 }

// Refusal says why a member does not get its turn. If it is all empty, the next round may give it one.
type Refusal struct {
	// Failure is the one that has stopped the rollout in this apply.
	Failure *event.Failure
	// Down lists the members that must come up first.
	Down []address.Address
}

// Enter waits for a turn, and returns nil if the member now holds one. It must then call Leave.
func (g *Gate) Enter(ctx context.Context, member address.Address) (*Refusal, error) {
	if err := dag.Receive(ctx, g.free); err != nil {
		return nil, err
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	refusal := g.refusal(member)
	if refusal != nil {
		g.free <- struct{}{}
		return refusal, nil
	}
	delete(g.down, member)
	return nil, nil
}

func (g *Gate) refusal(member address.Address) *Refusal {
	switch {
	case len(g.failures) > g.maxFailures:
		return &Refusal{Failure: g.failures[g.maxFailures]}
	case g.down[member]:
		return nil
	case len(g.down) > g.maxFailures:
		refusal := &Refusal{}
		for other := range g.down {
			refusal.Down = append(refusal.Down, other)
		}
		slices.Sort(refusal.Down)
		return refusal
	case g.paused:
		return &Refusal{}
	}
	return nil
}

// Ending says how a turn has ended.
type Ending struct {
	// HasWorked says that something was done in it. A turn that was needless is no part of a batch.
	HasWorked bool
	IsDown    bool
	// Pauses lets no member that is up have a turn before the next round.
	Pauses bool
}

// Leave ends a member's turn.
func (g *Gate) Leave(member address.Address, ending Ending) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if ending.IsDown {
		g.down[member] = true
	}
	g.paused = g.paused || ending.Pauses
	if len(g.sizes) == 1 || !ending.HasWorked {
		g.release(1)
		return
	}
	g.finished++
	if g.finished == g.sizes[0] {
		g.sizes, g.finished = g.sizes[1:], 0
		g.release(g.sizes[0])
	}
}

// Fail counts a member's failure, within its turn or outside it.
func (g *Gate) Fail(member address.Address, failure *event.Failure) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.down[member] = true
	if !g.failed[member] {
		g.failed[member] = true
		g.failures = append(g.failures, failure)
	}
}
