package snapshot

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/internal/hint"
)

// CacheFor returns the folder for the snapshots that go by one name. Two names for the same files get
// two copies, because a folder is what identifies a library.
func CacheFor(kind, name string) (string, error) {
	root, err := fsutil.CacheFolder()
	if err != nil {
		return "", hint.With(fmt.Errorf("there is no cache folder: %w", err), "set STARPROV_CACHE_DIR")
	}
	sum := sha256.Sum256([]byte(name))
	return filepath.Abs(filepath.Join(root, kind, fmt.Sprintf("%x", sum[:8])))
}

// WorkFolder makes a temporary folder in cache, and removes those that killed runs left.
func WorkFolder(cache string) (string, error) {
	entries, _ := fs.Glob(os.DirFS(cache), "tmp-*")
	for _, name := range entries {
		if info, err := os.Stat(filepath.Join(cache, name)); err == nil && time.Since(info.ModTime()) > 24*time.Hour {
			_ = os.RemoveAll(filepath.Join(cache, name))
		}
	}
	var work string
	err := os.MkdirAll(cache, 0o777)
	if err == nil {
		work, err = os.MkdirTemp(cache, "tmp-")
	}
	if err != nil {
		return "", hint.With(fmt.Errorf("cannot write to the cache: %w", err), "set STARPROV_CACHE_DIR to a writable folder")
	}
	return work, nil
}

// MoveTo moves s into place, unless a concurrent run has put a good copy there.
func (s Folder) MoveTo(ctx context.Context, target Folder, hash string) error {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Minute)
	defer cancel()
	lock := flock.New(string(target) + ".lock")
	if _, err := lock.TryLockContext(ctx, 10*time.Millisecond); err != nil {
		return fmt.Errorf("cannot lock %s: %w", lock.Path(), err)
	}
	defer lock.Close()
	if target.Verify(hash) == nil {
		return nil
	}
	if err := os.Rename(string(target), string(s)+".damaged"); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return os.Rename(string(s), string(target))
}

// Ensure calls fetch, which must put s in place, unless s is there and has the hash.
func (s Folder) Ensure(hash string, fetch func() error) error {
	damage := s.Verify(hash)
	if damage == nil {
		return nil
	}
	err := fetch()
	if err != nil && !errors.Is(damage, errNotCached) {
		return fmt.Errorf("the copy in %s cannot be used, since %w; %w", s, damage, err)
	}
	return err
}
