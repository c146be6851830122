package fsutil

import (
	"cmp"
	"crypto/rand"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// ReplaceOptions adjusts [Replace]. With the zero value the file has mode 0600 and survives a crash.
type ReplaceOptions struct {
	// Public keeps the mode of the old file. A new file gets what the umask allows.
	Public bool
	// Locked says that no other process replaces the file now. The draft then has a fixed name, path
	// and ".new", so that each write clears away what a killed one left.
	Locked bool
	// NoSync does not wait for the disk, which suits a cache that checks what it reads.
	NoSync bool
}

// Replace gives path the content data, wholly or not at all: it writes a draft beside it, and renames that.
func Replace(path string, data []byte, options ReplaceOptions) error {
	draft, err := createDraft(path, options)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if !options.Public {
		err = Restrict(draft.Name())
	}
	if err == nil {
		_, err = draft.Write(data)
	}
	if err == nil && !options.NoSync {
		err = draft.Sync()
	}
	if err := cmp.Or(err, draft.Close()); err != nil {
		return err
	}
	if options.NoSync {
		return os.Rename(draft.Name(), path)
	}
	return Rename(draft.Name(), path)
}

func createDraft(path string, options ReplaceOptions) (*os.File, error) {
	const flags = os.O_WRONLY | os.O_CREATE | os.O_EXCL
	name := filepath.Join(filepath.Dir(path), ".starprov-draft-"+rand.Text())
	if options.Locked {
		name = path + ".new"
		if err := os.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return nil, err
		}
	}
	if !options.Public {
		return os.OpenFile(name, flags, 0o600)
	}
	draft, err := os.OpenFile(name, flags, 0o666)
	if err != nil {
		return nil, err
	}
	if old, err := os.Stat(path); err == nil {
		_ = draft.Chmod(old.Mode().Perm()) // some file systems have no modes
	}
	return draft, nil
}

// Rename is os.Rename within one folder, made to survive a crash.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil || runtime.GOOS == "windows" {
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if errors.Is(err, fs.ErrPermission) { // a folder that may be written and not listed
		return nil
	}
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network file systems cannot sync a folder, and make a rename durable by themselves.
	_ = dir.Sync()
	return nil
}
