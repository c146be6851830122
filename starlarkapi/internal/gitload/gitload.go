// Package gitload turns git::URL//path.star?ref=REF into a folder in the cache whose content is what
// the lock file pins.
package gitload

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/gofrs/flock"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime/lockfile"
)

// Loader opens libraries for one run. It is safe for concurrent use.
type Loader struct {
	Lock *lockfile.Lock
	// CacheOnly keeps the loader from running git and from writing anything.
	CacheOnly bool

	mu     sync.Mutex
	opened map[string]opened // by name; a failure too, so that a dead server is waited for once
}

type opened struct {
	dir string
	err error
}

// Open returns the folder that holds the files of source's repository.
func (l *Loader) Open(ctx context.Context, source Source) (string, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	result, found := l.opened[source.Name()]
	if !found {
		result.dir, result.err = l.open(ctx, source)
		if ctx.Err() != nil {
			return "", context.Cause(ctx)
		}
		if l.opened == nil {
			l.opened = map[string]opened{}
		}
		l.opened[source.Name()] = result
	}
	return result.dir, result.err
}

func (l *Loader) open(ctx context.Context, source Source) (string, error) {
	pin, found, err := l.Lock.Git(source.URL, source.Ref)
	if err != nil {
		return "", err
	}
	cache, err := cacheFor(source)
	if err != nil {
		return "", err
	}
	if !found {
		fetched, err := l.fetch(ctx, source, cache, lockfile.Git{})
		if err != nil {
			return "", err
		}
		pin, err = l.Lock.PinGit(ctx, fetched)
		if err != nil {
			return "", err
		}
	}
	copied := snapshot(filepath.Join(cache, pin.Commit))
	damage := copied.verify(pin.Hash)
	if damage == nil {
		return copied.files(), nil
	}
	if _, err := l.fetch(ctx, source, cache, pin); err != nil {
		if !errors.Is(damage, errNotCached) {
			err = fmt.Errorf("the copy in %s cannot be used, since %w; %w", copied, damage, err)
		}
		return "", err
	}
	return copied.files(), nil
}

// fetch puts the pinned commit in the cache, or with an empty pin, the one that the ref names now.
func (l *Loader) fetch(ctx context.Context, source Source, cache string, pin lockfile.Git) (lockfile.Git, error) {
	if l.CacheOnly {
		return pin, comm.WithHint(fmt.Errorf("%s has not been fetched yet", source.Name()), "run `starprov lock`")
	}
	work, err := workFolder(cache)
	if err != nil {
		return pin, comm.WithHint(fmt.Errorf("cannot write to the cache: %w", err), "set STARPROV_CACHE_DIR to a writable folder")
	}
	defer os.RemoveAll(work)
	repo := repository{dir: filepath.Join(work, "git"), source: source}
	fetched := lockfile.Git{URL: source.URL, Ref: source.Ref}
	fetched.Commit, err = repo.fetch(ctx, pin.Commit)
	if err != nil {
		return pin, err
	}
	fresh := snapshot(filepath.Join(work, "snapshot"))
	fetched.Hash, err = fresh.extract(ctx, repo, fetched.Commit)
	if err != nil {
		return pin, fmt.Errorf("cannot unpack %s: %w", source.Name(), err)
	}
	if pin.Hash != "" && pin.Hash != fetched.Hash {
		return pin, comm.WithHint(
			fmt.Errorf("commit %.12s of %s has the hash %s, but %s expects %s", pin.Commit, source.URL, fetched.Hash, lockfile.Name, pin.Hash),
			"find out who changed the lock file or the repository; `starprov lock --upgrade` accepts what is there now")
	}
	return fetched, install(ctx, fresh, snapshot(filepath.Join(cache, fetched.Commit)), fetched.Hash)
}

// install moves fresh into place, unless a concurrent run has put a good copy there.
func install(ctx context.Context, fresh, target snapshot, hash string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	lock := flock.New(string(target) + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	if target.verify(hash) == nil {
		return nil
	}
	if err := os.Rename(string(target), string(fresh)+".damaged"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(string(fresh), string(target))
}

// cacheFor returns the folder for one library's commits. Two refs of one commit get two copies,
// because a folder is what identifies a library.
func cacheFor(source Source) (string, error) {
	root, err := fsutil.CacheFolder()
	if err != nil {
		return "", comm.WithHint(fmt.Errorf("there is no cache folder: %w", err), "set STARPROV_CACHE_DIR")
	}
	sum := sha256.Sum256([]byte(source.Name()))
	return filepath.Abs(filepath.Join(root, "git", fmt.Sprintf("%x", sum[:8])))
}

// workFolder makes a temporary folder in cache, and removes those that killed runs left.
func workFolder(cache string) (string, error) {
	if err := os.MkdirAll(cache, 0o777); err != nil {
		return "", err
	}
	entries, _ := fs.Glob(os.DirFS(cache), "tmp-*")
	for _, name := range entries {
		if info, err := os.Stat(filepath.Join(cache, name)); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(filepath.Join(cache, name))
		}
	}
	return os.MkdirTemp(cache, "tmp-")
}
