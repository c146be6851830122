package starlarkapi

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi/internal/gitload"
	"github.com/starprov/starprov/starlarkapi/std"
)

// Libraries serves "@std//name.star" and "git::URL//path.star?ref=REF" for one run. It pins git
// libraries in lock, and keeps them under STARPROV_CACHE_DIR, or else in the user's cache folder.
func Libraries(lock *lockfile.Lock) LibraryLoader {
	return libraries{&gitload.Loader{Lock: lock}}
}

// CachedLibraries is like [Libraries], but it never runs git or writes: a git library that is not
// pinned and in the cache is an error.
func CachedLibraries(lock *lockfile.Lock) LibraryLoader {
	return libraries{&gitload.Loader{Lock: lock, CacheOnly: true}}
}

// defaultLibraries serves the scripts in dir when Options.Libraries is nil.
func defaultLibraries(dir string) LibraryLoader {
	return Libraries(lockfile.Open(dir, lockfile.Record))
}

type libraries struct{ git *gitload.Loader }

func (l libraries) OpenLibrary(ctx context.Context, module string) (*Library, string, error) {
	if !strings.HasPrefix(module, gitload.Prefix) {
		return openStd(module)
	}
	source, err := gitload.Parse(module)
	if err != nil {
		return nil, "", err
	}
	dir, err := l.git.Open(ctx, source)
	if err != nil {
		return nil, "", err
	}
	return &Library{Name: source.Name(), Dir: dir}, source.File, nil
}

func openStd(module string) (*Library, string, error) {
	const name = "@std"
	files, err := fs.Glob(std.Files, "*.star")
	if err != nil {
		return nil, "", err
	}
	file, isStd := strings.CutPrefix(module, name+"//")
	if !isStd || !slices.Contains(files, file) {
		hint := strings.Replace(runtime.DidYouMean(file, files), "mean ", "mean "+name+"//", 1)
		if hint == "" {
			hint = name + "// has " + strings.Join(files, ", ")
		}
		return nil, "", &runtime.Diagnostic{Summary: "no library that is built in has this name", Hint: hint}
	}
	dir, err := filepath.Abs(string(filepath.Separator) + name) // only a name: nothing is read there
	return &Library{Name: name, Dir: dir, Files: std.Files}, file, err
}
