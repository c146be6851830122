// Package gitload turns git::URL//path.star?ref=REF into a folder in the cache whose content is what
// the lock file pins.
package gitload

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"sync"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi/internal/snapshot"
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
	cache, err := snapshot.CacheFor("git", source.Name())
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
	copied := snapshot.Folder(filepath.Join(cache, pin.Commit))
	return copied.Files(), copied.Ensure(pin.Hash, func() error {
		_, err := l.fetch(ctx, source, cache, pin)
		return err
	})
}

// fetch puts the pinned commit in the cache, or with an empty pin, the one that the ref names now.
func (l *Loader) fetch(ctx context.Context, source Source, cache string, pin lockfile.Git) (lockfile.Git, error) {
	if l.CacheOnly {
		return pin, comm.WithHint(fmt.Errorf("%s has not been fetched yet", source.Name()), "run `starprov lock`")
	}
	work, err := snapshot.WorkFolder(cache)
	if err != nil {
		return pin, err
	}
	defer os.RemoveAll(work)
	fresh, fetched, err := Fetch(ctx, source, pin.Commit, work)
	if err != nil {
		return pin, err
	}
	if pin.Hash != "" && pin.Hash != fetched.Hash {
		return pin, comm.WithHint(
			fmt.Errorf("commit %.12s of %s has the hash %s, but %s expects %s", pin.Commit, source.URL, fetched.Hash, lockfile.Name, pin.Hash),
			"find out who changed the lock file or the repository; `starprov lock --upgrade` accepts what is there now")
	}
	return fetched, fresh.MoveTo(ctx, snapshot.Folder(filepath.Join(cache, fetched.Commit)), fetched.Hash)
}

// Fetch puts the files of a commit, or else of source's ref, under the empty folder work.
func Fetch(ctx context.Context, source Source, commit, work string) (snapshot.Folder, lockfile.Git, error) {
	repo := repository{dir: filepath.Join(work, "git"), source: source}
	commit, err := repo.fetch(ctx, commit)
	if err != nil {
		return "", lockfile.Git{}, err
	}
	fresh := snapshot.Folder(filepath.Join(work, "snapshot"))
	hash, err := repo.extract(ctx, commit, fresh)
	if err != nil {
		return "", lockfile.Git{}, fmt.Errorf("cannot unpack %s: %w", source.Name(), err)
	}
	return fresh, lockfile.Git{URL: source.URL, Ref: source.Ref, Commit: commit, Hash: hash}, nil
}
