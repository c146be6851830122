// Package source finds, reads, decodes and parses the files of a script and of its libraries.
package source

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"io/fs"
	"iter"
	"maps"
	"os"
	"path/filepath"
	"strings"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// Location is a local file or folder.
type Location struct {
	Path    string   // absolute
	Library *Library // that holds it, if any
}

var (
	// ErrTooLarge is for a file beyond the limit that [Files.Read] was given.
	ErrTooLarge = errors.New("it is too large")
	errNotAFile = errors.New("it is not a regular file")
)

// ProjectRoot returns the nearest folder around a file that has a main.star, a lock file or a .git, or
// else the file's own. For a test, that is where "//" starts and where its libraries are pinned.
func ProjectRoot(file string) string {
	if whole, err := filepath.Abs(file); err == nil {
		file = whole
	}
	for dir := filepath.Dir(file); dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		for _, marker := range []string{"main.star", lockfile.Name, ".git"} {
			if _, err := os.Stat(filepath.Join(dir, marker)); err == nil {
				return dir
			}
		}
	}
	return filepath.Dir(file)
}

// Files reads the files of one script, and of the libraries that it has loaded so far.
type Files struct {
	// Dir is the main script's folder, where a relative path starts.
	Dir string
	// Overlay maps absolute paths to content that is read instead of the file.
	Overlay map[string][]byte

	libraries map[string]*Library // by their folders
}

// AddLibrary makes a library known. If one with its folder is known already, that one is returned.
func (f *Files) AddLibrary(library *Library) *Library {
	if f.libraries == nil {
		f.libraries = map[string]*Library{}
	}
	if f.libraries[library.Dir] == nil {
		f.libraries[library.Dir] = library
	}
	return f.libraries[library.Dir]
}

// Libraries yields each known library after its folder.
func (f *Files) Libraries() iter.Seq2[string, *Library] { return maps.All(f.libraries) }

// Locate finds a path as a script gives it.
func (f *Files) Locate(path string) Location {
	at := Location{Path: fsutil.Resolve(f.Dir, path)}
	for dir, library := range f.libraries {
		if _, inside := fsutil.Within(dir, at.Path); inside && (at.Library == nil || len(dir) > len(at.Library.Dir)) {
			at.Library = library
		}
	}
	return at
}

// CheckInside refuses a path that leads out of its library.
func (l Location) CheckInside() error {
	if l.Library == nil {
		return nil
	}
	if _, inside := fsutil.Within(l.Library.Dir, l.Path); !inside {
		return deferred.Errorf("this path leads out of the library %s", l.Library.Name).Hint("let the script that loads the library pass it in")
	}
	return nil
}

// NameOf returns the name of a file in positions, which is the same in every checkout.
func (f *Files) NameOf(at Location) string {
	if at.Library != nil {
		name, _ := fsutil.Within(at.Library.Dir, at.Path)
		return at.Library.Name + "//" + name
	}
	name, inside := fsutil.Within(f.Dir, at.Path)
	if root := filepath.VolumeName(f.Dir) + string(filepath.Separator); !inside && strings.Count(name, "../") == strings.Count(strings.TrimPrefix(f.Dir, root), string(filepath.Separator))+1 {
		return filepath.ToSlash(at.Path) // they share nothing but the root
	}
	return name
}

// IsEmbedded reports whether l is in a library whose files are not on disk.
func (l Location) IsEmbedded() bool { return l.Library != nil && l.Library.Files != nil }

// Folder returns the files under l.
func (l Location) Folder() fs.FS {
	if l.Library != nil && l.Library.Files != nil {
		name, _ := fsutil.Within(l.Library.Dir, l.Path)
		if files, err := fs.Sub(l.Library.Files, name); err == nil {
			return files
		}
	}
	return os.DirFS(l.Path)
}

func (l Location) parent() Location { return Location{filepath.Dir(l.Path), l.Library} }

// open opens a regular file. Anything else, such as a pipe, might never end.
func (l Location) open() (fs.File, error) {
	folder := l.parent().Folder()
	name := filepath.Base(l.Path)
	if info, err := fs.Stat(folder, name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errNotAFile
	}
	return folder.Open(name)
}

// Hash returns the SHA-256 of a file's bytes, in hex.
func (f *Files) Hash(ctx context.Context, at Location) (string, *deferred.Problem) {
	file, err := at.open()
	if err != nil {
		return "", f.CannotRead(at, err)
	}
	defer file.Close()
	defer context.AfterFunc(ctx, func() { _ = file.Close() })() // which ends the copy
	sum := sha256.New()
	if _, err := io.Copy(sum, file); err != nil {
		return "", f.CannotRead(at, err)
	}
	return hex.EncodeToString(sum.Sum(nil)), nil
}

// Read returns the content of a regular file.
func (f *Files) Read(at Location, limit int64) ([]byte, error) {
	if content, ok := f.Overlay[at.Path]; ok {
		return content, nil
	}
	file, err := at.open()
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(content)) > limit {
		return nil, ErrTooLarge
	}
	return content, err
}

// CannotRead puts an error of [Files.Read] in a script author's words.
func (f *Files) CannotRead(at Location, err error) *deferred.Problem {
	reason := err
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		reason = failure.Err
	}
	problem := deferred.Errorf("cannot read %s: %v", f.NameOf(at), reason)
	if errors.Is(err, errNotAFile) {
		problem = problem.Hint("name a file; glob(...) lists what is in a folder")
	}
	problem.Cause = err
	if !errors.Is(err, fs.ErrNotExist) {
		return problem
	}
	siblings, _ := fs.ReadDir(at.parent().Folder(), ".") // only for the hint
	names := make([]string, len(siblings))
	for i, sibling := range siblings {
		names[i] = sibling.Name()
	}
	name := filepath.Base(at.Path)
	return problem.Hint(runtime.DidYouMean(name+".star", names)).Hint(runtime.DidYouMean(name, names))
}

// ReadText reads a file as [DecodeText] does, up to the size that a value may have.
func (f *Files) ReadText(at Location) (string, *deferred.Problem) {
	content, err := f.Read(at, deferred.MaxSize)
	if errors.Is(err, ErrTooLarge) {
		return "", deferred.Errorf("%s is larger than the limit of %d MiB", f.NameOf(at), deferred.MaxSize>>20).Hint("send it with file(..., source = ...)")
	} else if err != nil {
		return "", f.CannotRead(at, err)
	}
	text, err := DecodeText(content)
	if fault, ok := errors.AsType[*runtime.Diagnostic](err); ok {
		fault.Pos.File = f.NameOf(at)
		return "", deferred.Errorf("cannot read %s as text", fault.Pos.File).Note(fault.Pos, fault.Summary).
			Hint("save it as UTF-8; to copy a file that is not text, use file(..., source = ...)")
	}
	return text, nil
}
