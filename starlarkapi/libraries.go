package starlarkapi

import (
	"context"
	"io/fs"

	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi/internal/source"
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
	return publicLoader{source.Libraries(lock)}
}

// CachedLibraries is like [Libraries], but it never runs git or writes: a git library that is not
// pinned and in the cache is an error.
func CachedLibraries(lock *lockfile.Lock) LibraryLoader {
	return publicLoader{source.CachedLibraries(lock)}
}

// publicLoader and innerLoader convert between Library and the same struct in package source.
type (
	publicLoader struct{ inner source.LibraryLoader }
	innerLoader  struct{ public LibraryLoader }
)

func (l publicLoader) OpenLibrary(ctx context.Context, module string) (*Library, string, error) {
	library, file, err := l.inner.OpenLibrary(ctx, module)
	return (*Library)(library), file, err
}

func (l innerLoader) OpenLibrary(ctx context.Context, module string) (*source.Library, string, error) {
	library, file, err := l.public.OpenLibrary(ctx, module)
	return (*source.Library)(library), file, err
}
