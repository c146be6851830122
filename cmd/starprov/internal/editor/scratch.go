package editor

import (
	"cmp"
	"fmt"
	"os"
	"path/filepath"

	"github.com/gofrs/flock"

	"github.com/starprov/starprov/internal/fsutil"
)

const (
	scratchPattern = "starprov-edit-*"
	lockName       = ".starprov-in-use"
)

// scratch is a private folder, which also catches the editor's swap and backup files.
type scratch struct {
	path string
	lock *flock.Flock
}

// newScratch prefers the places that are kept in memory.
func newScratch() (folder *scratch, err error) {
	for _, parent := range []string{os.Getenv("XDG_RUNTIME_DIR"), "/dev/shm", os.TempDir()} {
		if !filepath.IsAbs(parent) && parent != os.TempDir() {
			continue
		}
		removeAbandoned(parent)
		folder, err = newScratchIn(parent)
		if err == nil {
			break
		}
	}
	return folder, err
}

func newScratchIn(parent string) (*scratch, error) {
	path, err := os.MkdirTemp(parent, scratchPattern)
	if err != nil {
		return nil, err
	}
	folder := &scratch{path: path, lock: flock.New(filepath.Join(path, lockName))}
	err = fsutil.Restrict(path)
	if err == nil {
		_, err = folder.lock.TryLock()
	}
	if err != nil {
		return nil, cmp.Or(folder.remove(), err)
	}
	return folder, nil
}

func (s *scratch) remove() error {
	_ = s.lock.Close() // Windows removes no open file
	if err := os.RemoveAll(s.path); err != nil {
		return fmt.Errorf("cannot remove %s, which holds the plain text: %w", s.path, err)
	}
	return nil
}

// removeAbandoned clears away what a process left when it was killed.
func removeAbandoned(parent string) {
	entries, _ := os.ReadDir(parent)
	for _, entry := range entries {
		path := filepath.Join(parent, entry.Name())
		if ours, _ := filepath.Match(scratchPattern, entry.Name()); !ours || !entry.IsDir() || !holdsText(path) {
			continue
		}
		folder := &scratch{path: path, lock: flock.New(filepath.Join(path, lockName), flock.SetFlag(os.O_RDONLY))}
		if free, _ := folder.lock.TryLock(); free {
			_ = folder.remove()
		}
	}
}

// holdsText is false for a new folder, whose maker may be about to lock it.
func holdsText(path string) bool {
	entries, _ := os.ReadDir(path)
	lock, err := os.Lstat(filepath.Join(path, lockName))
	return len(entries) > 1 && err == nil && lock.Mode().IsRegular()
}
