package runtime

import (
	"context"
	"errors"
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/internal/dag"
)

// maxPluginCalls keeps one provider within the rate limits of its cloud.
const maxPluginCalls = 10

// providerKey names a configured provider in state, however its source is spelt.
func providerKey(source, alias string) string {
	key := strings.ToLower(source)
	for _, registry := range []string{"registry.terraform.io/", "registry.opentofu.org/"} {
		key = strings.TrimPrefix(key, registry)
	}
	if key = strings.TrimPrefix(key, "hashicorp/"); alias != "" {
		key += "#" + alias
	}
	return key
}

// plugins holds a session's providers. Each is started when it is first needed.
type plugins struct {
	mu      sync.Mutex
	byKey   map[string]*plugin
	started []Provider
}

// plugin is a provider, apart from how it is configured.
type plugin struct {
	key         string
	declaration *ProviderConfig
	start       func(context.Context) (Provider, error)
	calls       chan struct{} // the calls that may begin; nil is no limit

	first   lazyProvider
	schemas sync.Map // ResourceType to *Schema
	mu      sync.Mutex
	bound   map[digest]*boundProvider
}

// boundProvider is a plugin with a known configuration.
type boundProvider struct {
	*plugin
	config     Value
	reuseFirst bool
	configured lazyProvider
	recorded   sync.Once
	recordKey  string
}

type lazyProvider struct {
	once     sync.Once
	provider Provider
	err      error
}

func (l *lazyProvider) get(start func() (Provider, error)) (Provider, error) {
	l.once.Do(func() { l.provider, l.err = start() })
	return l.provider, l.err
}

func (s *session) plugin(key string, declaration *ProviderConfig) *plugin {
	s.plugins.mu.Lock()
	defer s.plugins.mu.Unlock()
	if p := s.plugins.byKey[key]; p != nil {
		return p
	}
	p := &plugin{key: key, declaration: declaration, bound: map[digest]*boundProvider{}}
	factory := s.options.Providers[declaration.Source]
	if factory == nil {
		factory, p.calls = s.options.Plugins, make(chan struct{}, maxPluginCalls)
		for range maxPluginCalls {
			p.calls <- struct{}{}
		}
	}
	p.start = func(ctx context.Context) (Provider, error) { return s.startProvider(ctx, factory, p) }
	if s.plugins.byKey == nil {
		s.plugins.byKey = map[string]*plugin{}
	}
	s.plugins.byKey[key] = p
	return p
}

func (s *session) startProvider(ctx context.Context, factory ProviderFactory, p *plugin) (Provider, error) {
	if factory == nil {
		return nil, diagnose(p.declaration.Pos, "there is no provider %q", p.declaration.Source).
			hint("set Providers or Plugins in the runtime's Options")
	}
	warn := func(d *Diagnostic) { s.report.warn(p.locate(d)) }
	provider, err := factory(ctx, ProviderRequest{Source: p.declaration.Source, Version: p.declaration.Version, Dir: s.program.Dir, Warn: warn})
	if err != nil {
		return nil, p.locate(err)
	}
	s.plugins.mu.Lock()
	defer s.plugins.mu.Unlock()
	s.plugins.started = append(s.plugins.started, provider)
	return provider, nil
}

func (p *plugins) close() {
	var closing sync.WaitGroup
	for _, provider := range p.started {
		closing.Go(func() { _ = provider.Close() }) // all results are in; nothing hangs on how it ends
	}
	closing.Wait()
}

func (p *plugin) locate(err error) error {
	return locate(err, "", p.declaration.Pos, p.declaration.ArgumentPos)
}

// unconfigured returns the provider for calls that need no configuration.
func (p *plugin) unconfigured(ctx context.Context) (Provider, error) {
	return p.first.get(func() (Provider, error) { return p.start(ctx) })
}

func (p *plugin) schema(ctx context.Context, of ResourceType) (*Schema, error) {
	if known, ok := p.schemas.Load(of); ok {
		return known.(*Schema), nil
	}
	provider, err := p.unconfigured(ctx)
	if err != nil {
		return nil, err
	}
	schema, err := provider.Schema(ctx, of)
	if err == nil {
		p.schemas.Store(of, schema)
	}
	return schema, err
}

// limited runs call within the plugin's limit on concurrent calls.
func (p *plugin) limited(ctx context.Context, call func() error) error {
	if p.calls != nil {
		if err := dag.Receive(ctx, p.calls); err != nil {
			return err
		}
		defer func() { p.calls <- struct{}{} }()
	}
	return call()
}

// bind returns the plugin with a configuration. A second configuration gets a provider of its own.
func (p *plugin) bind(config Value) *boundProvider {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := config.digest()
	if p.bound[key] == nil {
		p.bound[key] = &boundProvider{plugin: p, config: config, reuseFirst: len(p.bound) == 0}
	}
	return p.bound[key]
}

func (b *boundProvider) provider(ctx context.Context) (Provider, error) {
	return b.configured.get(func() (Provider, error) {
		start := b.start
		if b.reuseFirst {
			start = b.unconfigured
		}
		provider, err := start(ctx)
		if err != nil {
			return nil, err
		}
		return provider, b.locate(provider.Configure(ctx, orEmptyMap(b.config)))
	})
}

// call makes one call on the configured provider.
func (b *boundProvider) call(ctx context.Context, call func(Provider) error) error {
	provider, err := b.provider(ctx)
	if err != nil {
		return err
	}
	return b.limited(ctx, func() error { return call(provider) })
}

var emptyMap = Map()

func orEmptyMap(v Value) Value {
	if v.IsNull() {
		return emptyMap
	}
	return v
}

// recordProvider keeps the configuration that manages l, to delete l after the code is gone.
func (s *session) recordProvider(l *life, b *boundProvider) {
	b.recorded.Do(func() {
		if b.key != "" {
			data := encodeRecord(providerRecord{Source: b.declaration.Source, Version: b.declaration.Version, Config: s.codec.encode(b.config)})
			b.recordKey = providerPrefix + String(string(data)).digest().short()
			s.records.put(b.recordKey, data)
		}
	})
	l.Provider, l.Config = b.key, b.recordKey
}

// errProviderPostponed says that a life's provider cannot be configured until other work is done.
var errProviderPostponed = errors.New("its provider waits for other work")

// providerOf returns the provider that manages a life: as the script configures it if it still does,
// since credentials change, and else as it was recorded.
func (r *round) providerOf(ctx context.Context, l *life) (*boundProvider, error) {
	if l.Provider == "" {
		return builtinProvider, nil
	} else if l.home != nil {
		return l.home, nil
	}
	if n := r.providerByKey[l.Provider]; n != nil {
		if n.postponed {
			return nil, errProviderPostponed
		} else if n.bound != nil {
			return n.bound, nil
		} else if bound := r.observedProvider(ctx, n); bound != nil {
			return bound, nil
		}
	}
	return r.recordedProvider(l)
}

func (r *round) recordedProvider(l *life) (*boundProvider, error) {
	record, err := readRecord[providerRecord](r.records.table, l.Config)
	if err != nil {
		return nil, err
	} else if record == nil {
		return nil, diagnose(Pos{}, "state has no configuration of provider %s, which manages %s", l.Provider, l.Address).
			hint("declare that provider in the script, or forget the resource with `starprov state rm " + l.Address + "`")
	}
	config, err := r.codec.decode(record.Config)
	r.vault.hide(config)
	declaration := &ProviderConfig{Source: record.Source, Version: record.Version}
	if n := r.providerByKey[l.Provider]; n != nil {
		declaration = n.ProviderConfig
	}
	return r.plugin(l.Provider, declaration).bind(config), err
}

// isOwnProvider reports whether a provider's key names one of Options.Providers.
func (s *session) isOwnProvider(key string) bool {
	name, _, _ := strings.Cut(key, "#")
	for source := range s.options.Providers {
		if providerKey(source, "") == name {
			return true
		}
	}
	return false
}
