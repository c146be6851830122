package tfplugin

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/registry"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/runtime/tfplugin/internal/install"
)

// Factory returns a factory of providers. Each call of it finds or downloads a provider and pins it
// in the lock file; the provider's process starts only when it is needed.
//
// The providers are also a ConfigValidator, a DataProvider, an Importer and a Checksummer.
// Cancelling one Apply asks its provider to stop all that it is doing.
func Factory(options Options) runtime.ProviderFactory {
	f := &factory{options: options, inUse: map[usageKey]*usage{}}
	return f.newProvider
}

type factory struct {
	options Options

	mu    sync.Mutex
	inUse map[usageKey]*usage
}

type usageKey struct{ dir, source string }

// usage lets the open configurations of one provider share one version and one catalog.
type usage struct {
	users   int // guarded by factory.mu
	mu      mutex
	catalog *Catalog
}

func (f *factory) newProvider(ctx context.Context, request runtime.ProviderRequest) (runtime.Provider, error) {
	source, err := install.ParseSource(request.Source)
	if err != nil {
		return nil, err
	}
	constraint, err := registry.ParseConstraint(request.Version)
	if err != nil {
		return nil, err
	}
	request.Dir, err = filepath.Abs(request.Dir)
	if err != nil {
		return nil, err
	}
	if request.Warn == nil {
		request.Warn = func(*runtime.Diagnostic) {}
	}
	shared, release := f.use(usageKey{request.Dir, source.Full()})
	catalog, err := shared.load(ctx, func() (*Catalog, error) { return f.options.load(ctx, request, source, constraint) })
	if err == nil && request.Version != "" && !constraint.Allows(catalog.Version) {
		err = hint.With(fmt.Errorf("%s is already used at version %s, which %q does not allow", source, catalog.Version, constraint),
			"a script uses one version of a provider: give each provider() of it the same `version`")
	}
	if err != nil {
		release()
		return nil, err
	}
	return &provider{catalog: catalog, dir: request.Dir, host: newHost(catalog, request.Dir), warn: request.Warn, release: release}, nil
}

func (f *factory) use(key usageKey) (shared *usage, release func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	shared = f.inUse[key]
	if shared == nil {
		shared = &usage{mu: newMutex()}
		f.inUse[key] = shared
	}
	shared.users++
	return shared, sync.OnceFunc(func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		shared.users--
		if shared.users == 0 {
			delete(f.inUse, key)
		}
	})
}

func (u *usage) load(ctx context.Context, load func() (*Catalog, error)) (catalog *Catalog, err error) {
	if err := u.mu.lock(ctx); err != nil {
		return nil, err
	}
	defer u.mu.unlock()
	if u.catalog == nil {
		u.catalog, err = load()
	}
	return u.catalog, err
}

func (o Options) load(ctx context.Context, request runtime.ProviderRequest, source install.Source, constraint registry.Constraint) (*Catalog, error) {
	cache, err := o.cache()
	if err != nil {
		return nil, err
	}
	mirrors, caches := install.TerraformFolders(request.Dir)
	installer := &install.Installer{
		Lock:        cmp.Or(o.Lock, lockfile.Open(request.Dir, lockfile.Record)),
		KeepLock:    o.Offline,
		Mirrors:     slices.Concat(o.pluginDirs(), mirrors),
		Cache:       cache,
		OtherCaches: caches,
		Registry:    cmp.Or(o.Registry, os.Getenv("STARPROV_REGISTRY")),
		Warn:        func(text string) { request.Warn(&runtime.Diagnostic{Summary: text}) },
		Progress: func(version string, received, total int64, done bool) {
			if o.Progress != nil {
				o.Progress(Progress{Source: source.String(), Version: version, Received: received, Total: total, Done: done})
			}
		},
	}
	if o.Offline {
		installer.Registry = install.RegistryOff
	}
	found, err := installer.Install(ctx, source, constraint)
	if err != nil {
		return nil, err
	}
	return loadCatalog(ctx, found, cache, request.Dir)
}

func (o Options) cache() (install.Cache, error) {
	dir := o.CacheDir
	if dir == "" {
		shared, err := fsutil.CacheFolder()
		if err != nil {
			return "", hint.With(fmt.Errorf("providers need a cache folder: %w", err), "set STARPROV_CACHE_DIR")
		}
		dir = shared
	}
	dir, err := filepath.Abs(dir)
	return install.Cache(dir), err
}

// pluginDirs are absolute, since a provider runs in another working folder.
func (o Options) pluginDirs() (dirs []string) {
	given := o.PluginDirs
	if given == nil {
		given = filepath.SplitList(os.Getenv("STARPROV_PLUGIN_DIR"))
	}
	for _, dir := range given {
		if absolute, err := filepath.Abs(dir); err == nil && dir != "" {
			dirs = append(dirs, absolute)
		}
	}
	return dirs
}

// mutex is a lock whose wait can be cancelled.
type mutex chan struct{}

func newMutex() mutex { return make(mutex, 1) }

func (m mutex) lock(ctx context.Context) error {
	select {
	case m <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (m mutex) unlock() { <-m }
