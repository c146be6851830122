package engine

import (
	"context"
	"sync"

	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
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
		view, err := o.storedView(o.records.Current(n.address))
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
	p := o.observedProvider(ctx, n.provider)
	if err != nil || p == nil || !arguments.IsKnown() {
		return unknownView
	}
	attributes, err := o.readData(ctx, n, p, arguments)
	if err != nil {
		return unknownView
	}
	return resourceView{attributes: attributes}
}

// observedProvider returns a declared provider as the script configures it from state, or nil.
func (r *round) observedProvider(ctx context.Context, n *providerNode) *plugins.Bound {
	config, err := r.observed.value(ctx, n.Config)
	if err != nil || !config.IsKnown() {
		return nil
	}
	return r.plugins.Get(n.key, n.ProviderConfig).Bind(config)
}

func (o *observer) resultsOf(n *taskNode) map[program.TaskField]value.Value {
	results, _ := o.storedResults(o.records.Current(n.resource.address).Task(n.Name))
	return results
}

func (*observer) filesPending(*program.Expr) bool { return false }

// storedView returns a life as it was last known; l may be nil.
func (s *session) storedView(l *record.Life) (resourceView, error) {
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

func (s *session) objectOf(l *record.Life) (*provider.Object, error) {
	if l.Object != nil {
		return l.Object, nil
	}
	attributes, err := s.codec.Decode(l.Attributes)
	return &provider.Object{Attributes: attributes, Private: l.Private, SchemaVersion: l.SchemaVersion}, err
}

// storedResults returns the results of a task's last run, or nil unless that succeeded.
func (s *session) storedResults(rec *record.Task) (map[program.TaskField]value.Value, error) {
	if rec == nil || rec.Status != record.TaskSucceeded {
		return nil, nil
	}
	results := map[program.TaskField]value.Value{program.LatestRun: value.String(rec.Run)}
	var failure error
	for field, stored := range rec.Results {
		if v, err := s.codec.Decode(stored); err == nil {
			results[field] = v
		} else {
			failure = err
		}
	}
	return results, failure
}
