// Package fsutil finds starprov's folders on this machine, and replaces files atomically.
package fsutil

import (
	"os"
	"path/filepath"
)

// OwnFolder is the name of the folder beside a script that holds its state, keys and logs.
const OwnFolder = ".starprov"

// MakePrivateFolder makes dir and its parents. If one of them is an OwnFolder, git is told to ignore it.
func MakePrivateFolder(dir string) error {
	if err := makeRestricted(dir); err != nil {
		return err
	}
	for filepath.Base(dir) != OwnFolder {
		parent := filepath.Dir(dir)
		if parent == dir {
			return nil
		}
		dir = parent
	}
	ignore := filepath.Join(dir, ".gitignore")
	if info, err := os.Stat(ignore); err == nil && info.Size() > 0 {
		return nil
	}
	return os.WriteFile(ignore, []byte("*\n"), 0o600)
}

// makeRestricted leaves a folder that exists as it is.
func makeRestricted(dir string) error {
	outermost := ""
	for missing := dir; missing != outermost; missing = filepath.Dir(missing) {
		if _, err := os.Stat(missing); err == nil {
			break
		}
		outermost = missing
	}
	if err := os.MkdirAll(dir, 0o700); err != nil || outermost == "" {
		return err
	}
	return Restrict(outermost)
}

// CacheFolder returns the folder for downloaded providers and libraries. It need not exist.
func CacheFolder() (string, error) {
	if dir := os.Getenv("STARPROV_CACHE_DIR"); dir != "" {
		return dir, nil
	}
	caches, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(caches, "starprov"), nil
}

// Within returns path as a slash-separated path from dir, and whether it is dir or inside it.
func Within(dir, path string) (relative string, inside bool) {
	relative, err := filepath.Rel(dir, path)
	if err != nil {
		return filepath.ToSlash(path), false
	}
	return filepath.ToSlash(relative), filepath.IsLocal(relative)
}

// StartsAtHome reports whether the first element of a local path is ~. That of ~user is not.
func StartsAtHome(path string) bool {
	return path == "~" || len(path) > 1 && path[0] == '~' && os.IsPathSeparator(path[1])
}

// ExpandHome puts the user's home folder in place of a leading ~. With an error, it returns path as it is.
func ExpandHome(path string) (string, error) {
	if !StartsAtHome(path) {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return path, err
	}
	return home + path[1:], nil
}

// Resolve returns the clean form of a path that is absolute, starts with ~, or else starts at dir.
// Where there is no home folder, ~ is a name like any other.
func Resolve(dir, path string) string {
	if expanded, err := ExpandHome(path); err == nil && expanded != path {
		return filepath.Clean(expanded)
	}
	if filepath.IsAbs(path) {
		return filepath.Clean(path)
	}
	return filepath.Join(dir, path)
}
