// Package disk writes private files so that they survive a crash.
package disk

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
)

// OwnFolder is the name of the folder that the command keeps beside a script.
const OwnFolder = ".starprov"

// MakeFolder makes dir and its parents. If one of them is an OwnFolder, git is told to ignore it.
func MakeFolder(dir string) error {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	for ; filepath.Base(dir) != OwnFolder; dir = filepath.Dir(dir) {
		if dir == filepath.Dir(dir) {
			return nil
		}
	}
	ignore := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(ignore); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(ignore, []byte("*\n"), 0o600)
}

// Replace gives path the content data and mode 0600, wholly or not at all. Only one process at a
// time may replace a path, so that the next one clears away what a killed one left.
func Replace(path string, data []byte) error {
	draft := path + ".new"
	if err := os.Remove(draft); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	file, err := os.OpenFile(draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	defer os.Remove(draft)
	if _, err = file.Write(data); err == nil {
		err = file.Sync()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	return Rename(draft, path)
}

// Rename is os.Rename within one folder, made durable.
func Rename(from, to string) error {
	if err := os.Rename(from, to); err != nil || runtime.GOOS == "windows" {
		return err
	}
	dir, err := os.Open(filepath.Dir(to))
	if err != nil {
		return err
	}
	defer dir.Close()
	// Some network file systems cannot sync a folder, and make a rename durable by themselves.
	_ = dir.Sync()
	return nil
}
