package runtime

import (
	"context"
	"sync"

	"github.com/starprov/starprov/runtime/internal/dag"
)

// observer gives an evaluator things as state has them, whatever the script would change. It serves
// deletions and `exec`, which must reach what exists.
type observer struct {
	*round
	data sync.Map // *resourceNode to func() resourceView
}

func (r *round) newObserver() *evaluator {
	return &evaluator{round: r, facts: &observer{round: r}}
}

func (o *observer) viewOf(ctx context.Context, n *resourceNode) resourceView {
	if !n.Data {
		view, err := o.storedView(o.records.current(n.address))
		if err != nil {
			return unknownView
		}
		return view
	}
	once, _ := o.data.LoadOrStore(n, sync.OnceValue(func() resourceView { return o.read(dag.KeepSlot(ctx), n) }))
	return once.(func() resourceView)()
}

// read reads a data source if it can. What it cannot is unknown, and the caller falls back on state.
func (o *observer) read(ctx context.Context, n *resourceNode) resourceView {
	arguments, err := o.observed.value(ctx, n.Arguments)
	provider := o.observedProvider(ctx, n.provider)
	if err != nil || provider == nil || !arguments.IsKnown() {
		return unknownView
	}
	attributes, err := o.readData(ctx, n, provider, arguments)
	if err != nil {
		return unknownView
	}
	return resourceView{attributes: attributes}
}

// observedProvider returns a declared provider as the script configures it from state, or nil.
func (r *round) observedProvider(ctx context.Context, n *providerNode) *boundProvider {
	config, err := r.observed.value(ctx, n.Config)
	if err != nil || !config.IsKnown() {
		return nil
	}
	return r.plugin(n.key, n.ProviderConfig).bind(config)
}

func (o *observer) resultsOf(n *taskNode) map[TaskField]Value {
	results, _ := o.storedResults(o.records.current(n.resource.address).task(n.Name))
	return results
}

func (*observer) filesPending(*Expr) bool { return false }

// storedView returns a life as it was last known; l may be nil.
func (s *session) storedView(l *life) (resourceView, error) {
	if l == nil {
		return unknownView, nil
	}
	object, err := s.objectOf(l)
	if err != nil {
		return unknownView, err
	}
	view := resourceView{attributes: object.Attributes, life: l.Life}
	for _, stored := range l.Triggers {
		view.triggers = append(view.triggers, s.storedTrigger(stored))
	}
	return view, nil
}

func (s *session) objectOf(l *life) (*Object, error) {
	if l.object != nil {
		return l.object, nil
	}
	attributes, err := s.codec.decode(l.Attributes)
	return &Object{Attributes: attributes, Private: l.Private, SchemaVersion: l.SchemaVersion}, err
}

// storedResults returns the results of a task's last run, or nil unless that succeeded.
func (s *session) storedResults(record *taskRecord) (map[TaskField]Value, error) {
	if record == nil || record.Status != taskSucceeded {
		return nil, nil
	}
	results := map[TaskField]Value{LatestRun: String(record.Run)}
	var failure error
	for field, stored := range record.Results {
		if value, err := s.codec.decode(stored); err == nil {
			results[field] = value
		} else {
			failure = err
		}
	}
	return results, failure
}
