package eval

import (
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/internal/registry"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/redact"
	"github.com/starprov/starprov/starlarkapi/internal/source"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/sources"
)

// OpenTerraformModule returns the folder of a module that is called from the folder from. It fetches
// and pins a module that is not local.
func (e *Evaluation) OpenTerraformModule(from source.Location, address, version string) (source.Location, error) {
	if _, err := registry.ParseConstraint(version); err != nil {
		return source.Location{}, err
	}
	if sources.IsLocal(address) {
		if version != "" {
			return source.Location{}, deferred.Errorf("a module in a local folder has no version").Hint("remove version")
		}
		at := source.Location{Path: fsutil.Resolve(from.Path, sources.LocalPath(address)), Library: from.Library}
		return at, at.CheckInside()
	}
	library, folder, err := e.openLibrary(sources.Request{Source: address, Version: version}.String())
	if err != nil {
		_, missing := fs.Stat(from.Folder(), address)
		if missing == nil {
			err = deferred.Errorf("%v", err).Hint(`for the local folder, write "./` + address + `"`)
		}
		return source.Location{}, err
	}
	return source.Location{Path: filepath.Join(library.Dir, filepath.FromSlash(folder)), Library: library}, nil
}

// ReadScript reads a file of another language as a script: errors quote it, and a saved plan is bound to it.
// It returns the file's name in positions, and its text.
func (e *Evaluation) ReadScript(at source.Location) (name, text string, err error) {
	file, err := e.read(at)
	if err != nil {
		return "", "", err
	}
	if e.Late {
		e.Sources[file.name] = e.sourceOf(file)
	}
	return file.name, file.text, nil
}

func (e *Evaluation) sourceOf(file *scriptFile) runtime.Source {
	return runtime.Source{SHA256: source.HashText(file.text), Text: e.quotable(file)}
}

// quotable returns what errors and saved plans may show of a file. That is nothing of a file of variables,
// where a line that is wrong may hold a secret that is not yet known as one.
func (e *Evaluation) quotable(file *scriptFile) string {
	if source.IsTerraformVariables(file.name) {
		return ""
	}
	return e.secrets.mask(redact.Source(file.text))
}

// FilesIn returns the names of the files in a folder, in order. One that cannot be listed has none.
func (e *Evaluation) FilesIn(dir source.Location) (names []string) {
	entries, _ := fs.ReadDir(dir.Folder(), ".")
	for _, entry := range entries {
		if !entry.IsDir() {
			names = append(names, entry.Name())
		}
	}
	for path := range e.Project.Files.Overlay {
		if filepath.Dir(path) == dir.Path {
			names = append(names, filepath.Base(path))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
