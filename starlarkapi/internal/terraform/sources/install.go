package sources

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/registry"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi/internal/snapshot"
)

// installer holds one module of a registry to the lock file.
type installer struct {
	module    listed
	lock      *lockfile.Lock
	cacheOnly bool
}

// String returns the module as a source names it.
func (m listed) String() string { return strings.TrimPrefix(m.host+"/"+m.name, "/") }

func (m listed) full() string { return cmp.Or(m.host, registry.DefaultHost) + "/" + m.name }

func (in installer) open(ctx context.Context, constraint registry.Constraint) (Module, error) {
	pin, err := in.pin(ctx, constraint)
	if err != nil {
		return Module{}, err
	}
	copied, err := in.place(pin)
	if err != nil {
		return Module{}, err
	}
	return Module{Name: in.nameAt(pin.Version), Dir: copied.Files(), Folder: pin.Folder}, copied.Ensure(pin.Hash, func() error {
		from, err := in.connect(ctx)
		if err == nil {
			_, err = in.fetch(ctx, from, pin)
		}
		return err
	})
}

func (in installer) nameAt(version string) string { return in.module.String() + "@" + version }

func (in installer) cache(version string) (string, error) {
	return snapshot.CacheFor("modules", in.nameAt(version))
}

func (in installer) place(pin lockfile.Module) (snapshot.Folder, error) {
	cache, err := in.cache(pin.Version)
	sum := sha256.Sum256([]byte(pin.Hash))
	return snapshot.Folder(filepath.Join(cache, fmt.Sprintf("%x", sum[:8]))), err
}

// pin returns the entry for a constraint, and makes one if there is none.
func (in installer) pin(ctx context.Context, constraint registry.Constraint) (lockfile.Module, error) {
	pin, found, err := in.lock.Module(in.module.full(), constraint.String())
	if err != nil {
		return pin, err
	}
	if found && !constraint.Allows(pin.Version) {
		return pin, hint.With(fmt.Errorf("%s pins %s at %s, which %q does not allow", lockfile.Name, in.module, pin.Version, constraint), "run `starprov lock --upgrade`")
	}
	if found {
		return pin, nil
	}
	pin, found = in.otherPin(constraint)
	if !found {
		pin, err = in.newest(ctx, constraint)
	}
	pin.Constraints = constraint.String()
	if err != nil || in.cacheOnly {
		return pin, err
	}
	return in.lock.PinModule(ctx, pin)
}

// otherPin returns the newest pin of the module that constraint allows, so that editing a constraint alone upgrades nothing.
func (in installer) otherPin(constraint registry.Constraint) (lockfile.Module, bool) {
	contents, _ := in.lock.Contents() // it has been read
	pins := slices.DeleteFunc(contents.Modules, func(m lockfile.Module) bool { return m.Source != in.module.full() })
	var versions []string
	for _, pin := range pins {
		versions = append(versions, pin.Version)
	}
	i := slices.Index(versions, constraint.Newest(versions))
	if i < 0 || in.lock.Mode() == lockfile.Upgrade {
		return lockfile.Module{}, false
	}
	return pins[i], true
}

func (in installer) connect(ctx context.Context) (*listing, error) {
	setting := os.Getenv("STARPROV_REGISTRY")
	switch {
	case in.cacheOnly:
		return nil, hint.With(fmt.Errorf("%s has not been fetched yet", in.module), "run `starprov lock`")
	case setting == registry.Off:
		return nil, hint.With(fmt.Errorf("%s is not on this machine, and downloads are off", in.module), "run `starprov lock` once without STARPROV_REGISTRY=off")
	}
	return discover(ctx, in.module, setting)
}

func (in installer) newest(ctx context.Context, constraint registry.Constraint) (lockfile.Module, error) {
	from, err := in.connect(ctx)
	if err != nil {
		return lockfile.Module{}, err
	}
	version, err := from.newest(constraint)
	if err != nil {
		return lockfile.Module{}, err
	}
	return in.fetch(ctx, from, lockfile.Module{Source: in.module.full(), Version: version})
}

// fetch puts pin's version in the cache. If pin has a hash, the files must have that.
func (in installer) fetch(ctx context.Context, from *listing, pin lockfile.Module) (lockfile.Module, error) {
	cache, err := in.cache(pin.Version)
	if err != nil {
		return pin, err
	}
	work, err := snapshot.WorkFolder(cache)
	if err != nil {
		return pin, err
	}
	defer os.RemoveAll(work)
	got, err := from.download(ctx, pin.Version, work)
	if err != nil {
		return pin, from.failure(err)
	}
	if pin.Hash != "" && pin.Hash != got.hash {
		return pin, hint.With(fmt.Errorf("%s has the hash %s, but %s expects %s", in.nameAt(pin.Version), got.hash, lockfile.Name, pin.Hash),
			"find out who changed the lock file or the module; `starprov lock --upgrade` accepts what is there now")
	}
	pin.Hash = got.hash
	pin.Folder, err = findFolder(Module{Name: in.nameAt(pin.Version), Dir: got.files.Files(), Folder: got.folder})
	if err != nil {
		return pin, err
	}
	if pin.Folder == "." {
		pin.Folder = ""
	}
	target, err := in.place(pin)
	if err != nil {
		return pin, err
	}
	return pin, got.files.MoveTo(ctx, target, pin.Hash)
}
