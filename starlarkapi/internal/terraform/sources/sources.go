// Package sources turns the source of a Terraform module, in git or in a registry, into a folder in the
// cache whose content is what the lock file pins.
package sources

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/registry"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/starlarkapi/internal/gitload"
)

const requestPrefix = "terraform:"

// Request is a module's source and its version constraint, as they were written.
type Request struct{ Source, Version string }

// String returns the form in which a loader of libraries is asked for a module. No constraint holds a colon.
func (r Request) String() string { return requestPrefix + r.Version + ":" + r.Source }

// ParseRequest reads what [Request.String] returns.
func ParseRequest(text string) (request Request, ok bool) {
	text, ok = strings.CutPrefix(text, requestPrefix)
	request.Version, request.Source, _ = strings.Cut(text, ":")
	return request, ok
}

// Module is a module on this machine.
type Module struct {
	// Name names all that was fetched, the same on every machine.
	Name string
	// Dir holds all that was fetched, and Folder is the slash-separated path of the module in it.
	Dir, Folder string
}

// Loader opens modules for one run. It is safe for concurrent use.
type Loader struct {
	// Git has the lock file, and says whether anything may be fetched.
	Git *gitload.Loader

	mu     sync.Mutex
	opened map[wanted]opened // a failure too, so that a dead server is waited for once
}

type wanted struct {
	module     listed
	constraint string
}

type opened struct {
	module Module
	err    error
}

// Open returns a module that is not local.
func (l *Loader) Open(ctx context.Context, request Request) (Module, error) {
	a, err := split(request.Source)
	if err != nil {
		return Module{}, err
	}
	var module Module
	switch name, isListed := a.listed(); {
	case a.isGit() && request.Version != "":
		err = hint.With(errors.New("only a module from a registry has a version"), "name a tag in the source: ?ref=v1.0.0")
	case a.isGit():
		module, err = l.fromGit(ctx, a)
	case isListed:
		module, err = l.fromRegistry(ctx, name, request.Version)
		module.Folder = path.Join(module.Folder, a.folder)
	default:
		err = a.unsupported()
	}
	if err != nil {
		return Module{}, err
	}
	module.Folder, err = findFolder(module)
	return module, err
}

func (l *Loader) fromGit(ctx context.Context, a address) (Module, error) {
	source, folder, err := a.repository()
	if err != nil {
		return Module{}, err
	}
	dir, err := l.Git.Open(ctx, source)
	return Module{Name: source.Name(), Dir: dir, Folder: folder}, err
}

func (l *Loader) fromRegistry(ctx context.Context, name listed, version string) (Module, error) {
	constraint, err := registry.ParseConstraint(version)
	if err != nil {
		return Module{}, err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	key := wanted{name, constraint.String()}
	result, found := l.opened[key]
	if !found {
		result.module, result.err = installer{name, l.Git.Lock, l.Git.CacheOnly}.open(ctx, constraint)
		if ctx.Err() != nil {
			return Module{}, context.Cause(ctx)
		}
		if l.opened == nil {
			l.opened = map[wanted]opened{}
		}
		l.opened[key] = result
	}
	return result.module, result.err
}

// findFolder checks that m.Folder is there. A * in it stands for a name that only an archive's maker knows.
func findFolder(m Module) (string, error) {
	files := os.DirFS(m.Dir)
	folders := func(pattern string) []string {
		matches, _ := fs.Glob(files, pattern) // a bad pattern matches nothing
		return slices.DeleteFunc(matches, func(name string) bool {
			info, err := fs.Stat(files, name)
			return err != nil || !info.IsDir()
		})
	}
	switch matches := folders(m.Folder); len(matches) {
	case 1:
		return matches[0], nil
	case 0:
		return "", hint.With(fmt.Errorf("%s has no folder %s", m.Name, m.Folder), diag.DidYouMean(m.Folder, folders(path.Join(path.Dir(m.Folder), "*"))))
	default:
		return "", fmt.Errorf("%s has %d folders that match %s", m.Name, len(matches), m.Folder)
	}
}
