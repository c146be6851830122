package source

import (
	"context"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi/internal/gitload"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/sources"
	"github.com/starprov/starprov/starlarkapi/std"
)

// LibraryLoader finds the libraries that scripts load.
type LibraryLoader interface {
	// OpenLibrary takes the whole of a load's first argument, which starts with "git::" or "@". It
	// returns the library, and the slash-separated path of the file in it.
	//
	// For a Terraform module that is not local it takes "terraform:VERSION:SOURCE", and the path is a folder's.
	OpenLibrary(ctx context.Context, module string) (library *Library, file string, err error)
}

// Library is a folder of scripts. Their loads and paths stay inside it.
type Library struct {
	// Name is the same in every checkout. A position in the library is Name, "//" and the file's path.
	Name string
	// Dir is the absolute path of the folder, and tells the library from others.
	Dir string
	// Files, if not nil, is read instead of Dir, which then need not exist. Steps cannot take paths into it.
	Files fs.FS
}

// Libraries serves "@std//name.star" and "git::URL//path.star?ref=REF" for one run. It pins git
// libraries in lock, and keeps them under STARPROV_CACHE_DIR, or else in the user's cache folder.
func Libraries(lock *lockfile.Lock) LibraryLoader {
	return newLibraries(&gitload.Loader{Lock: lock})
}

// CachedLibraries is like [Libraries], but it never runs git or writes: a git library that is not
// pinned and in the cache is an error.
func CachedLibraries(lock *lockfile.Lock) LibraryLoader {
	return newLibraries(&gitload.Loader{Lock: lock, CacheOnly: true})
}

type libraries struct {
	git     *gitload.Loader
	modules *sources.Loader
}

func newLibraries(git *gitload.Loader) libraries { return libraries{git, &sources.Loader{Git: git}} }

func (l libraries) OpenLibrary(ctx context.Context, module string) (*Library, string, error) {
	if request, isModule := sources.ParseRequest(module); isModule {
		found, err := l.modules.Open(ctx, request)
		if err != nil {
			return nil, "", err
		}
		return &Library{Name: found.Name, Dir: found.Dir}, found.Folder, nil
	}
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
