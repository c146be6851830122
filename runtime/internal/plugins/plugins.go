package plugins

import (
	"context"
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// maxPluginCalls keeps one provider within the rate limits of its cloud.
const maxPluginCalls = 10

// Key names a configured provider in state, however its source is spelt.
func Key(source, alias string) string {
	key := strings.ToLower(source)
	for _, registry := range []string{"registry.terraform.io/", "registry.opentofu.org/"} {
		key = strings.TrimPrefix(key, registry)
	}
	key = strings.TrimPrefix(key, "hashicorp/")
	if alias != "" {
		key += "#" + alias
	}
	return key
}

// Set holds a run's providers. Each is started when it is first needed.
type Set struct {
	// Own maps a source to its provider, and Others serves every other source.
	Own    map[string]provider.ProviderFactory
	Others provider.ProviderFactory
	// Dir is the main script's folder.
	Dir  string
	Warn func(warning error)
	// Tunnels may be nil.
	Tunnels Tunnels

	mu      sync.Mutex
	byKey   map[string]*Plugin
	started []provider.Provider
}

// Tunnels opens the tunnels whose ports a configuration reads.
type Tunnels interface {
	// Open returns config with the real ports.
	Open(ctx context.Context, config value.Value) (value.Value, error)
	// Explain adds to err, which may be nil, what went wrong in them.
	Explain(config value.Value, err error) error
}

// Plugin is a provider, apart from how it is configured.
type Plugin struct {
	Key         string
	Declaration *program.ProviderConfig
	start       func(context.Context) (provider.Provider, error)
	calls       chan struct{} // the calls that may begin; nil is no limit
	tunnels     Tunnels

	first   lazyProvider
	schemas sync.Map // ResourceType to *Schema
	mu      sync.Mutex
	bound   map[value.Digest]*Bound
}

// Bound is a plugin with a known configuration.
type Bound struct {
	*Plugin
	Config     value.Value
	reuseFirst bool
	configured lazyProvider
	recorded   sync.Once
	recordKey  string
}

type lazyProvider struct {
	once     sync.Once
	provider provider.Provider
	err      error
}

func (l *lazyProvider) get(start func() (provider.Provider, error)) (provider.Provider, error) {
	l.once.Do(func() { l.provider, l.err = start() })
	return l.provider, l.err
}

// Get returns the plugin under a key, which starts as declaration says.
func (s *Set) Get(key string, declaration *program.ProviderConfig) *Plugin {
	s.mu.Lock()
	defer s.mu.Unlock()
	if p := s.byKey[key]; p != nil {
		return p
	}
	p := &Plugin{Key: key, Declaration: declaration, tunnels: s.Tunnels, bound: map[value.Digest]*Bound{}}
	factory := s.Own[declaration.Source]
	if factory == nil {
		factory = s.Others
		p.calls = make(chan struct{}, maxPluginCalls)
		for range maxPluginCalls {
			p.calls <- struct{}{}
		}
	}
	p.start = func(ctx context.Context) (provider.Provider, error) { return s.startProvider(ctx, factory, p) }
	if s.byKey == nil {
		s.byKey = map[string]*Plugin{}
	}
	s.byKey[key] = p
	return p
}

// Declared is Get for a provider that the script declares.
func (s *Set) Declared(config *program.ProviderConfig) *Plugin {
	return s.Get(Key(config.Source, config.Alias), config)
}

func (s *Set) startProvider(ctx context.Context, factory provider.ProviderFactory, p *Plugin) (provider.Provider, error) {
	if factory == nil {
		return nil, problem.New(p.Declaration.Pos, "there is no provider %q", p.Declaration.Source).
			WithHint("set Providers or Plugins in the runtime's Options")
	}
	warn := func(d *diag.Diagnostic) { s.Warn(p.Locate(d)) }
	impl, err := factory(ctx, provider.ProviderRequest{Source: p.Declaration.Source, Version: p.Declaration.Version, Dir: s.Dir, Warn: warn})
	if err != nil {
		return nil, p.Locate(err)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.started = append(s.started, impl)
	return impl, nil
}

// Checksums returns, by key, the checksum of each started provider that is a program of its own.
func (s *Set) Checksums() map[string]string {
	sums := map[string]string{}
	for key, p := range s.byKey {
		if binary, ok := p.first.provider.(provider.Checksummer); ok {
			sums[key] = binary.Checksum()
		}
	}
	return sums
}

// Close ends every provider that was started.
func (s *Set) Close() {
	var closing sync.WaitGroup
	for _, p := range s.started {
		closing.Go(func() { _ = p.Close() }) // all results are in; nothing hangs on how it ends
	}
	closing.Wait()
}

// Locate places the errors of the provider itself at its declaration.
func (p *Plugin) Locate(err error) error {
	return problem.Locate(err, "", p.Declaration.Pos, p.Declaration.ArgumentPos)
}

// Unconfigured returns the provider for calls that need no configuration.
func (p *Plugin) Unconfigured(ctx context.Context) (provider.Provider, error) {
	return p.first.get(func() (provider.Provider, error) { return p.start(ctx) })
}

// Schema describes a type, and asks the provider only once.
func (p *Plugin) Schema(ctx context.Context, of provider.ResourceType) (*provider.Schema, error) {
	if known, ok := p.schemas.Load(of); ok {
		return known.(*provider.Schema), nil
	}
	impl, err := p.Unconfigured(ctx)
	if err != nil {
		return nil, err
	}
	schema, err := impl.Schema(ctx, of)
	if err == nil {
		p.schemas.Store(of, schema)
	}
	return schema, err
}

// Limited runs call within the plugin's limit on concurrent calls.
func (p *Plugin) Limited(ctx context.Context, call func() error) error {
	if p.calls != nil {
		if err := dag.Receive(ctx, p.calls); err != nil {
			return err
		}
		defer func() { p.calls <- struct{}{} }()
	}
	return call()
}

// Bind returns the plugin with a configuration. A second configuration gets a provider of its own.
func (p *Plugin) Bind(config value.Value) *Bound {
	p.mu.Lock()
	defer p.mu.Unlock()
	key := value.DigestOf(config)
	if p.bound[key] == nil {
		p.bound[key] = &Bound{Plugin: p, Config: config, reuseFirst: len(p.bound) == 0}
	}
	return p.bound[key]
}

// Apart returns b's configuration with a provider of its own. A failure to configure that does not last for b.
func (b *Bound) Apart() *Bound { return &Bound{Plugin: b.Plugin, Config: b.Config} }

// Provider returns the configured provider, and starts it if need be.
func (b *Bound) Provider(ctx context.Context) (provider.Provider, error) {
	return b.configured.get(func() (provider.Provider, error) {
		start := b.start
		if b.reuseFirst {
			start = b.Unconfigured
		}
		p, err := start(ctx)
		if err != nil {
			return nil, err
		}
		config := values.OrEmptyMap(b.Config)
		if b.tunnels != nil {
			config, err = b.tunnels.Open(ctx, config)
		}
		if err == nil {
			err = b.explain(p.Configure(ctx, config))
		}
		return p, b.Locate(err)
	})
}

func (b *Bound) explain(err error) error {
	if b.tunnels == nil {
		return err
	}
	return b.tunnels.Explain(b.Config, err)
}

// Call makes one call on the configured provider.
func (b *Bound) Call(ctx context.Context, call func(provider.Provider) error) error {
	p, err := b.Provider(ctx)
	if err != nil {
		return err
	}
	return b.explain(b.Limited(ctx, func() error { return call(p) }))
}

// RecordOnce returns the key of the configuration's record in state. Only the first call runs write.
func (b *Bound) RecordOnce(write func() (key string)) string {
	b.recorded.Do(func() { b.recordKey = write() })
	return b.recordKey
}

// IsOwn reports whether a provider's key names one of Options.Providers.
func (s *Set) IsOwn(key string) bool {
	name, _, _ := strings.Cut(key, "#")
	for source := range s.Own {
		if Key(source, "") == name {
			return true
		}
	}
	return false
}
