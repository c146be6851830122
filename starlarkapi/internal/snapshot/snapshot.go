// Package snapshot keeps fetched files in the cache, and holds them to a hash in the lock file.
package snapshot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Folder holds the files of one commit or archive, and their manifest.
//
// The manifest has a record "MODE SHA256 PATH\x00" for each file, with git's modes, and for a commit in
// git's order. Its SHA-256 is the hash in the lock file, so this form is fixed for good.
type Folder string

// git's modes.
const (
	ModeFile       = "100644"
	ModeExecutable = "100755"
	ModeLink       = "120000"
)

var errNotCached = errors.New("not in the cache")

// Files returns the folder that holds the files.
func (s Folder) Files() string { return filepath.Join(string(s), "files") }

func (s Folder) manifest() string { return filepath.Join(string(s), "manifest") }

func hashManifest(manifest []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(manifest)) }

// Verify reports the first way in which the files differ from what hash covers.
func (s Folder) Verify(hash string) error {
	manifest, err := os.ReadFile(s.manifest())
	if err != nil {
		return errNotCached
	}
	if hashManifest(manifest) != hash {
		return errors.New("it does not have the hash that the lock file expects")
	}
	expected := map[string]string{} // path to "MODE SHA256"
	for record := range strings.SplitSeq(string(manifest), "\x00") {
		if fields := strings.SplitN(record, " ", 3); len(fields) == 3 {
			expected[fields[2]] = comparableMode(fields[0]) + " " + fields[1]
		}
	}
	files := os.DirFS(s.Files())
	err = fs.WalkDir(files, ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		want, listed := expected[name]
		if !listed {
			return fmt.Errorf("%s was added", name)
		}
		delete(expected, name)
		if got, err := describe(files, name); err != nil || got != want {
			return fmt.Errorf("%s was changed", name)
		}
		return nil
	})
	if err != nil {
		return err
	}
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		if linksAreRequired || !strings.HasPrefix(expected[name], ModeLink) {
			return fmt.Errorf("%s was removed", name)
		}
	}
	return nil
}

// Windows lets few users make links, and has no run bit.
const linksAreRequired = runtime.GOOS != "windows"

func comparableMode(mode string) string {
	if runtime.GOOS == "windows" && mode == ModeExecutable {
		return ModeFile
	}
	return mode
}

func describe(files fs.FS, name string) (string, error) {
	info, err := fs.Lstat(files, name)
	if err != nil {
		return "", err
	}
	mode := ModeFile
	switch {
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := fs.ReadLink(files, name)
		return fmt.Sprintf("%s %x", ModeLink, sha256.Sum256([]byte(filepath.ToSlash(target)))), err
	case !info.Mode().IsRegular():
		return "", fs.ErrInvalid
	case info.Mode()&0o100 != 0:
		mode = ModeExecutable
	}
	file, err := files.Open(name)
	if err != nil {
		return "", err
	}
	defer file.Close()
	sum := sha256.New()
	_, err = io.Copy(sum, file)
	return fmt.Sprintf("%s %x", mode, sum.Sum(nil)), err
}
