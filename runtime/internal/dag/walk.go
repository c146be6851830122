package dag

import (
	"context"
	"sync"
)

// Walk calls visit once for each vertex, after the visits of all that it waits for have returned.
// At most limit visits hold a slot at once; see [Idle]. The graph must have no cycle.
//
// Every vertex is visited even after ctx has ended: what that means is for visit to say.
func (g *Graph) Walk(ctx context.Context, limit int, visit func(context.Context, Vertex)) {
	w := &walker{ctx: ctx, visit: visit, front: newFrontier(g, nil), free: limit}
	w.mu.Lock()
	w.dispatch()
	w.mu.Unlock()
	w.workers.Wait()
}

// Each is Walk for count items that wait for nothing.
func Each(ctx context.Context, count, limit int, visit func(context.Context, int)) {
	g := Graph{waits: make([][]Edge, count)}
	g.Walk(ctx, limit, func(ctx context.Context, v Vertex) { visit(ctx, int(v)) })
}

type walker struct {
	ctx     context.Context
	visit   func(context.Context, Vertex)
	workers sync.WaitGroup

	mu       sync.Mutex
	front    *frontier
	free     int
	resuming []chan struct{} // visits that were idle, which go before new ones
}

// dispatch hands out the free slots. The caller holds mu.
func (w *walker) dispatch() {
	for ; w.free > 0; w.free-- {
		switch {
		case len(w.resuming) > 0:
			close(w.resuming[0])
			w.resuming = w.resuming[1:]
		case len(w.front.ready) > 0:
			v := w.front.take()
			w.workers.Go(func() { w.work(v) })
		default:
			return
		}
	}
}

// work visits v, and then others for as long as its slot is not wanted elsewhere.
func (w *walker) work(v Vertex) {
	ctx := context.WithValue(w.ctx, slotKey{}, &slot{walker: w})
	for v != None {
		w.visit(ctx, v)
		w.mu.Lock()
		w.front.finish(v)
		v = None
		if len(w.resuming) == 0 && len(w.front.ready) > 0 {
			v = w.front.take()
		} else {
			w.free++
		}
		w.dispatch()
		w.mu.Unlock()
	}
}

type slotKey struct{}

type slot struct {
	walker *walker
	idlers int // guarded by walker.mu
}

// Idle gives up the slot of the visit that ctx belongs to, so that other work runs while it only
// waits. The visit must call resume, which waits for a slot again. Calls may nest. Outside a visit
// Idle does nothing.
func Idle(ctx context.Context) (resume func()) {
	s, ok := ctx.Value(slotKey{}).(*slot)
	if !ok {
		return func() {}
	}
	w := s.walker
	w.mu.Lock()
	defer w.mu.Unlock()
	s.idlers++
	if s.idlers == 1 {
		w.free++
		w.dispatch()
	}
	return s.resume
}

// KeepSlot returns a context in which Idle does nothing. It is for work that other visits wait for
// with their slots held, which could otherwise never get its own back.
func KeepSlot(ctx context.Context) context.Context { return context.WithValue(ctx, slotKey{}, nil) }

// resume needs no context: once the walk's has ended, visits return and free their slots.
func (s *slot) resume() {
	w, granted := s.walker, make(chan struct{})
	w.mu.Lock()
	s.idlers--
	if s.idlers > 0 {
		w.mu.Unlock()
		return
	}
	w.resuming = append(w.resuming, granted)
	w.dispatch()
	w.mu.Unlock()
	<-granted
}

// Receive waits for a value from ready, or for the end of ctx, without holding a slot.
func Receive[T any](ctx context.Context, ready <-chan T) error {
	select {
	case <-ready:
		return nil
	default:
	}
	defer Idle(ctx)()
	select {
	case <-ready:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}
