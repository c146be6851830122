// Package lockfile reads and updates starprov.lock, which pins the git libraries, the providers and
// the Terraform modules that the scripts in one folder use.
//
// Start with [Open]. Whoever needs a library or a provider looks it up, resolves it if it has no
// entry, and pins what was found.
package lockfile

import (
	"context"
	"fmt"
	"path/filepath"
	"slices"
	"sync"

	"github.com/starprov/starprov/comm"
)

// Name is the lock file's name. It lies beside the main script.
const Name = "starprov.lock"

// Mode says how a [Lock] may change.
type Mode int

const (
	// Record keeps what is pinned and adds what is missing.
	Record Mode = iota
	// Frozen refuses every change.
	Frozen
	// Upgrade hides each entry until it has been pinned anew.
	Upgrade
)

// Git pins one ref of one repository.
type Git struct {
	// URL holds no credentials.
	URL string `toml:"url"`
	// Ref is as the script wrote it.
	Ref    string `toml:"ref"`
	Commit string `toml:"commit"`
	// Hash covers the commit's files.
	Hash string `toml:"hash"`
}

// Provider pins one provider.
type Provider struct {
	// Source is in full: "registry.terraform.io/hashicorp/aws".
	Source      string `toml:"source"`
	Version     string `toml:"version"`
	Constraints string `toml:"constraints,omitempty"`
	// Hashes holds the "zh:" and "h1:" hashes of the packages that are accepted.
	Hashes []string `toml:"hashes,multiline"`
}

func (g Git) name() string      { return g.URL + "?ref=" + g.Ref }
func (p Provider) name() string { return p.Source }

// Lock is one run's view of a lock file. It is safe for concurrent use, also beside other
// processes. It writes only when an entry changes.
type Lock struct {
	path string
	mode Mode

	mu       sync.Mutex
	contents *Contents       // nil until read
	used     map[string]bool // by entry name
	pinned   map[string]bool
}

// Open returns the lock of the scripts in dir. The file is read when it is first needed, and need
// not exist.
func Open(dir string, mode Mode) *Lock {
	return &Lock{path: filepath.Join(dir, Name), mode: mode, used: map[string]bool{}, pinned: map[string]bool{}}
}

// Mode returns the mode that l was opened in.
func (l *Lock) Mode() Mode { return l.mode }

// Contents returns every entry, whatever the mode.
func (l *Lock) Contents() (Contents, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.load(); err != nil {
		return Contents{}, err
	}
	return l.contents.clone(), nil
}

// Git returns the entry for a ref. In a Frozen lock, a missing one is an error.
func (l *Lock) Git(url, ref string) (entry Git, found bool, err error) {
	return lookUp(l, Git{URL: url, Ref: ref}.name(), func(c *Contents) []Git { return c.Git })
}

// Provider returns the entry for a source. In a Frozen lock, a missing one is an error.
func (l *Lock) Provider(source string) (entry Provider, found bool, err error) {
	entry, found, err = lookUp(l, source, func(c *Contents) []Provider { return c.Providers })
	entry.Hashes = slices.Clone(entry.Hashes)
	return entry, found, err
}

func lookUp[E entry](l *Lock, name string, list func(*Contents) []E) (none E, found bool, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.load(); err != nil {
		return none, false, err
	}
	l.used[name] = true
	entries := list(l.contents)
	switch i := index(entries, name); {
	case i < 0 && l.mode == Frozen:
		return none, false, errFrozen("has no entry for "+name, "starprov lock")
	case i < 0 || l.mode == Upgrade && !l.pinned[name]:
		return none, false, nil
	default:
		return entries[i], true, nil
	}
}

// PinGit records entry, and returns the entry that now holds. Unless l upgrades, that is another
// one when a concurrent run pinned the ref first.
func (l *Lock) PinGit(ctx context.Context, entry Git) (Git, error) {
	if err := entry.validate(); err != nil {
		return Git{}, err
	}
	holds := entry
	err := l.pin(ctx, entry.name(), func(c *Contents) {
		if i := index(c.Git, entry.name()); i >= 0 && l.mode == Record {
			holds = c.Git[i]
		}
		c.Git = put(c.Git, holds)
	})
	return holds, err
}

// PinProvider records entry. The hashes that are already there for the same version are kept, so
// that other platforms' are not lost.
func (l *Lock) PinProvider(ctx context.Context, entry Provider) error {
	if err := entry.validate(); err != nil {
		return err
	}
	return l.pin(ctx, entry.name(), func(c *Contents) {
		merged := entry
		merged.Hashes = slices.Clone(entry.Hashes)
		if i := index(c.Providers, entry.name()); i >= 0 && c.Providers[i].Version == entry.Version {
			merged.Hashes = append(merged.Hashes, c.Providers[i].Hashes...)
		}
		c.Providers = put(c.Providers, merged)
	})
}

// Prune removes the entries that were neither looked up nor pinned through l.
func (l *Lock) Prune(ctx context.Context) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.change(ctx, "has entries that are not used", "starprov lock --prune", func(c *Contents) {
		c.Git = slices.DeleteFunc(c.Git, func(e Git) bool { return !l.used[e.name()] })
		c.Providers = slices.DeleteFunc(c.Providers, func(e Provider) bool { return !l.used[e.name()] })
		c.Modules = slices.DeleteFunc(c.Modules, func(e Module) bool { return !l.used[e.name()] })
	})
}

func (l *Lock) pin(ctx context.Context, name string, edit func(*Contents)) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	if err := l.change(ctx, "is out of date for "+name, "starprov lock", edit); err != nil {
		return err
	}
	l.used[name] = true
	l.pinned[name] = true
	return nil
}

// change applies edit to the entries in memory. Only if that changes something does it apply edit to the
// file too, so a run that pins nothing new never writes.
func (l *Lock) change(ctx context.Context, drift, remedy string, edit func(*Contents)) error {
	if err := l.load(); err != nil {
		return err
	}
	if _, changed := l.contents.edited(edit); !changed {
		return nil
	}
	if l.mode == Frozen {
		return errFrozen(drift, remedy)
	}
	updated, err := update(ctx, l.path, edit)
	if err != nil {
		return fmt.Errorf("%s %s, and cannot be updated: %w", Name, drift, err)
	}
	l.contents = &updated
	return nil
}

func (l *Lock) load() error {
	if l.contents != nil {
		return nil
	}
	contents, err := read(l.path)
	if err == nil {
		l.contents = &contents
	}
	return err
}

func errFrozen(drift, remedy string) error {
	return comm.WithHint(fmt.Errorf("%s %s, and --frozen forbids changing it", Name, drift),
		"run `"+remedy+"` and commit "+Name)
}
