package ssh

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// A semaphore lets as many callers through at once as its capacity.
type semaphore chan struct{}

func (s semaphore) acquire(ctx context.Context) error {
	select {
	case s <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s semaphore) release() { <-s }

// A lazyMap holds one value for each key, made when it is first asked for.
type lazyMap[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (r *lazyMap[K, V]) get(key K, create func() V) V {
	r.mu.Lock()
	defer r.mu.Unlock()
	value, ok := r.values[key]
	if !ok {
		if r.values == nil {
			r.values = map[K]V{}
		}
		value = create()
		r.values[key] = value
	}
	return value
}

func (r *lazyMap[K, V]) all() []V {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.values))
}
