package engine

import (
	"cmp"
	"context"
	"sync"

	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

type providerNode struct {
	*graph.Provider
	nodeState
	// bound is set once the configuration is known.
	bound *plugins.Bound
	// observed is the provider as the script configures it from state, if that was read before the round acted.
	observed    *plugins.Bound
	observeOnce sync.Once
}

// stopObservingProviders comes before acting, which changes the records that a configuration would be read from.
func (r *round) stopObservingProviders() {
	for _, p := range r.graph.Providers {
		r.nodes[p.Vertex].(*providerNode).observeOnce.Do(func() {})
	}
}

func (n *providerNode) key() ledger.Key { return ledger.Key{Address: n.Address} }

func (n *providerNode) plugin(s *session) *plugins.Plugin { return s.plugins.Get(n.Key, n.Spec) }

func (n *providerNode) visit(ctx context.Context, w *walk, m *mark) error {
	s := w.session
	if w.mode == acting || w.mode == simulating {
		return nil
	}
	if bound := s.configured[n.Key]; bound != nil {
		n.bound = bound
		return nil
	}
	config, err := w.values.Value(ctx, n.Spec.Config)
	if err == nil {
		err = w.values.CheckTunnels(ctx, w.round.graph.TunnelsIn(n.Spec.Config), config)
	}
	switch {
	case err != nil:
		return err
	case w.mode == checking:
		return validateConfig(ctx, n.plugin(s), s.tunnels.Plausible(config))
	case m.postponed || !config.IsKnown() || w.causes.toWait(m, n.Spec.Config, n.Spec.DependsOn, nil) != "":
		m.postponeFrom(n)
	default:
		n.bound = n.plugin(s).Bind(config)
	}
	return nil
}

func validateConfig(ctx context.Context, plugin *plugins.Plugin, config value.Value) error {
	p, err := plugin.Unconfigured(ctx)
	if validator, ok := p.(provider.ConfigValidator); ok {
		return plugin.Locate(validator.ValidateConfig(ctx, values.OrEmptyMap(config)))
	}
	return err
}

// providerNodeOf returns the declared provider that manages a life, or nil.
func (r *round) providerNodeOf(l *record.Life) *providerNode {
	if p := r.graph.Providers[l.Provider]; p != nil {
		return r.nodes[p.Vertex].(*providerNode)
	}
	return nil
}

func (r *round) providerSpecOf(l *record.Life) *program.ProviderConfig {
	if n := r.providerNodeOf(l); n != nil {
		return n.Spec
	}
	return nil
}

// providerOf returns the provider that manages a life: as the script configures it if it still does,
// since credentials change, and else as it was recorded.
func (r *round) providerOf(ctx context.Context, l *record.Life) (*plugins.Bound, error) {
	n := r.providerNodeOf(l)
	home := r.session.lives.Home(l)
	switch {
	case l.Provider == "":
		return plugins.Builtin, nil
	case home != nil:
		return home, nil
	case n == nil:
	case n.bound != nil:
		return n.bound, nil
	default:
		n.observeOnce.Do(func() { n.observed = r.stateReader.provider(ctx, n.Spec) })
		if n.observed != nil {
			return n.observed, nil
		}
	}
	return r.session.lives.RecordedProvider(l, r.providerSpecOf(l))
}

// refresh learns how a life's object is now, and returns the provider that has it.
func (r *round) refresh(ctx context.Context, l *record.Life, bound *plugins.Bound) (*plugins.Bound, error) {
	s := r.session
	err := s.lives.Refresh(ctx, l, bound, r.providerSpecOf(l), s.options.NoRefresh)
	return cmp.Or(l.Home, bound), err
}

// callFunction asks a provider, or in a simulation the mocks.
func (s *session) callFunction(ctx context.Context, of *program.ProviderConfig, name string, arguments []value.Value) (value.Value, error) {
	switch {
	case s.mocks == nil:
		return s.plugins.CallFunction(ctx, of, name, arguments)
	case s.mocks.Function == nil || !value.List(arguments...).IsKnown():
		return value.Unknown(), nil
	}
	return s.mocks.Function(of, name, arguments), nil
}
