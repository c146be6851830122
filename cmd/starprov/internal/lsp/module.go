package lsp

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	protocol "github.com/tliron/glsp/protocol_3_16"

	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi"
	"github.com/starprov/starprov/starlarkapi/std"
)

// maxModuleSize bounds a loaded file that is read for its names.
const maxModuleSize = 64 << 20

const stdPrefix = "@std//"

// module returns the script that a load in from names, or nil.
func (l *lookup) module(from *document, name string) *document {
	file, library := l.locate(from, name)
	if doc, found := l.modules[file]; found {
		return doc
	}
	if l.modules == nil {
		l.modules = map[string]*document{}
	}
	l.modules[file] = l.read(file, library)
	return l.modules[file]
}

func (l *lookup) read(file, library string) *document {
	for _, doc := range l.server.open {
		if doc.path == file {
			return doc
		}
	}
	if info, err := os.Stat(file); err != nil || !info.Mode().IsRegular() || info.Size() > maxModuleSize {
		return nil
	}
	data, _ := os.ReadFile(file)
	text, err := starlarkapi.DecodeText(data)
	if err != nil {
		return nil
	}
	doc := newDocument(uriOf(file), text, 0)
	doc.library = library
	return doc
}

// locate returns the path that a load names, and the folder of the library that it is in.
func (l *lookup) locate(from *document, name string) (file, library string) {
	switch {
	case strings.HasPrefix(name, stdPrefix):
		library, file = l.server.copyOfStd(), strings.TrimPrefix(name, stdPrefix)
	case strings.HasPrefix(name, "git::"):
		found, inside, err := starlarkapi.CachedLibraries(lockfile.Open(l.root, lockfile.Record)).OpenLibrary(l.ctx, name)
		if err != nil {
			return "", ""
		}
		library = found.Dir
		file = inside
	case strings.HasPrefix(name, "//"):
		return filepath.Join(from.root(), name), from.library
	default:
		return filepath.Join(filepath.Dir(from.path), name), from.library
	}
	if library == "" {
		return "", ""
	}
	l.server.libraries[library] = l.root
	return filepath.Join(library, file), library
}

// copyOfStd puts the embedded library where an editor can open it.
func (s *server) copyOfStd() string {
	if s.stdCopy == "" {
		if dir, err := os.MkdirTemp("", "starprov-std-"); err == nil {
			s.stdCopy = dir
			_ = os.CopyFS(dir, std.Files) // what is missing then has no definition to go to
		}
	}
	return s.stdCopy
}

// loadable lists the scripts and folders that could follow what has been typed of a load's path.
func (l *lookup) loadable(from *document, typed string) (found []symbol) {
	folder := typed[:strings.LastIndex(typed, "/")+1]
	if folder == "" {
		found = append(found, symbol{name: stdPrefix, kind: protocol.CompletionItemKindModule})
	}
	dir, _ := l.locate(from, folder)
	entries, _ := fs.ReadDir(os.DirFS(dir), ".")
	for _, entry := range entries {
		switch name := entry.Name(); {
		case entry.IsDir() && !strings.HasPrefix(name, ".") && folder != stdPrefix:
			found = append(found, symbol{name: name + "/", kind: protocol.CompletionItemKindModule})
		case path.Ext(name) == ".star" && !strings.HasSuffix(name, "_test.star") && filepath.Join(dir, name) != from.path:
			found = append(found, symbol{name: name, kind: protocol.CompletionItemKindFile})
		}
	}
	return found
}

// exported lists what can be loaded from a module.
func (l *lookup) exported(from *document, name string) (found []symbol) {
	if module := l.module(from, name); module != nil {
		for _, b := range l.visible(module, -1) {
			if b.module == "" && !strings.HasPrefix(b.name.Name, "_") {
				found = append(found, l.bound(module, b))
			}
		}
	}
	return found
}
