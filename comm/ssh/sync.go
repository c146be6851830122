package ssh

import (
	"context"
	"maps"
	"slices"
	"sync"
)

// A gate lets as many callers through at once as its capacity.
type gate chan struct{}

func (g gate) enter(ctx context.Context) error {
	select {
	case g <- struct{}{}:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (g gate) leave() { <-g }

// A registry holds one value for each key, made when it is first asked for.
type registry[K comparable, V any] struct {
	mu     sync.Mutex
	values map[K]V
}

func (r *registry[K, V]) get(key K, create func() V) V {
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

func (r *registry[K, V]) all() []V {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Collect(maps.Values(r.values))
}
