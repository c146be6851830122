package starlarkapi

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// location is a local file or folder.
type location struct {
	path    string   // absolute
	library *Library // that holds it, if any
}

var (
	errFileTooLarge = errors.New("it is too large")
	errNotAFile     = errors.New("it is not a regular file")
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

// within returns path as a slash-separated path from dir, and whether it is inside dir.
func within(dir, path string) (string, bool) {
	relative, err := filepath.Rel(dir, path)
	if err != nil {
		return filepath.ToSlash(path), false
	}
	return filepath.ToSlash(relative), filepath.IsLocal(relative)
}

// locate finds a path as a script gives it.
func (p *project) locate(path string) location {
	at := location{path: fsutil.Resolve(p.dir, path)}
	for dir, library := range p.libraries {
		if _, inside := within(dir, at.path); inside && (at.library == nil || len(dir) > len(at.library.Dir)) {
			at.library = library
		}
	}
	return at
}

func (l location) checkInside() error {
	if l.library == nil {
		return nil
	}
	if _, inside := within(l.library.Dir, l.path); !inside {
		return deferred.Errorf("this path leads out of the library %s", l.library.Name).Hint("let the script that loads the library pass it in")
	}
	return nil
}

// nameOf returns the name of a file in positions, which is the same in every checkout.
func (p *project) nameOf(at location) string {
	if at.library != nil {
		name, _ := within(at.library.Dir, at.path)
		return at.library.Name + "//" + name
	}
	name, inside := within(p.dir, at.path)
	if root := filepath.VolumeName(p.dir) + string(filepath.Separator); !inside && strings.Count(name, "../") == strings.Count(strings.TrimPrefix(p.dir, root), string(filepath.Separator))+1 {
		return filepath.ToSlash(at.path) // they share nothing but the root
	}
	return name
}

// folder returns the files under l.
func (l location) folder() fs.FS {
	if l.library != nil && l.library.Files != nil {
		name, _ := within(l.library.Dir, l.path)
		if files, err := fs.Sub(l.library.Files, name); err == nil {
			return files
		}
	}
	return os.DirFS(l.path)
}

func (l location) parent() location { return location{filepath.Dir(l.path), l.library} }

// read returns the content of a regular file. Anything else, such as a pipe, might never end.
func (p *project) read(at location, limit int64) ([]byte, error) {
	if content, ok := p.options.Overlay[at.path]; ok {
		return content, nil
	}
	folder, name := at.parent().folder(), filepath.Base(at.path)
	if info, err := fs.Stat(folder, name); err != nil {
		return nil, err
	} else if !info.Mode().IsRegular() {
		return nil, errNotAFile
	}
	file, err := folder.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, limit+1))
	if int64(len(content)) > limit {
		return nil, errFileTooLarge
	}
	return content, err
}

func (p *project) cannotRead(at location, err error) *deferred.Problem {
	reason := err
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		reason = failure.Err
	}
	problem := deferred.Errorf("cannot read %s: %v", p.nameOf(at), reason)
	if errors.Is(err, errNotAFile) {
		problem = problem.Hint("name a file; glob(...) lists what is in a folder")
	}
	if problem.Cause = err; !errors.Is(err, fs.ErrNotExist) {
		return problem
	}
	siblings, _ := fs.ReadDir(at.parent().folder(), ".") // only for the hint
	names := make([]string, len(siblings))
	for i, sibling := range siblings {
		names[i] = sibling.Name()
	}
	name := filepath.Base(at.path)
	return problem.Hint(runtime.DidYouMean(name+".star", names)).Hint(runtime.DidYouMean(name, names))
}
