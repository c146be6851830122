package folders

import (
	"cmp"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime/diag"
)

// Absolute returns a local path that the script in dir wrote as an absolute one. An empty one stays so.
func Absolute(dir, path string) string {
	if path == "" {
		return ""
	}
	return fsutil.Resolve(dir, path)
}

// Absolute is [Absolute] for the set's script.
func (s Set) Absolute(path string) string { return Absolute(s.dir, path) }

// RelativeInside returns path from dir if it is inside dir, and else as it is.
func RelativeInside(dir, path string) string {
	if relative, inside := fsutil.Within(dir, path); inside {
		return relative
	}
	return path
}

// IsMissing reports whether nothing is at path, not even a broken link.
func IsMissing(path string) bool {
	_, err := os.Lstat(path)
	return errors.Is(err, fs.ErrNotExist)
}

// ReadError explains to a script's author why path, or a file in it, could not be read.
func (s Set) ReadError(path string, err error) error {
	failed, ok := errors.AsType[*fs.PathError](err)
	if !ok {
		return err
	}
	if !errors.Is(err, fs.ErrNotExist) {
		return &diag.Diagnostic{Summary: "cannot read " + s.Portable(failed.Path) + ": " + failed.Err.Error(), Hint: comm.Hint(err), Cause: err}
	}
	var neighbours []string
	entries, _ := os.ReadDir(filepath.Dir(path)) // only for the hint
	for _, entry := range entries {
		neighbours = append(neighbours, entry.Name())
	}
	const wherePathsStart = "a relative path starts at the main script's folder, and path(...) beside the calling file;\n" +
		"if a task makes it, name that task in depends_on, or run that again with --replace"
	hint := cmp.Or(diag.DidYouMean(filepath.Base(path), neighbours), wherePathsStart)
	return &diag.Diagnostic{Summary: s.Portable(path) + " does not exist", Hint: hint, Cause: err}
}
