package starlarkapi

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// LibraryLoader finds the libraries that scripts load.
type LibraryLoader interface {
	// OpenLibrary takes the whole of a load's first argument, which starts with "git::" or "@". It
	// returns the library, and the slash-separated path of the file in it.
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

// scriptFile is a script that has been read.
type scriptFile struct {
	location
	name, text string
	unit       *deferred.Unit      // nil if it does not compile
	globals    starlark.StringDict // nil until it has run
}

// open reads and compiles a script. If only compiling fails, the file is returned too.
func (e *evaluation) open(at location) (*scriptFile, error) {
	name := e.nameOf(at)
	if file := e.files[name]; file != nil && file.unit != nil {
		return file, nil
	}
	source, err := e.read(at, maxScriptSize)
	if errors.Is(err, errFileTooLarge) {
		return nil, scriptTooLarge(name)
	} else if err != nil {
		return nil, e.cannotRead(at, err)
	}
	file := &scriptFile{location: at, name: name}
	if file.text, err = decodeScript(name, source); err != nil {
		return nil, err
	}
	e.files[name] = file
	return file, e.compile(file)
}

func (e *evaluation) compile(file *scriptFile) error {
	tree, err := FileOptions().Parse(file.name, file.text, 0)
	if err == nil {
		file.unit, err = deferred.Compile(tree, e.language.predeclared(isTestFile(file.name)))
	}
	if err == nil {
		return nil
	}
	var all []error
	for _, problem := range explainSyntax(err, file.text) {
		problem.Source = "" // it is quoted again at the end, when more secrets are known
		all = append(all, problem)
	}
	return errors.Join(all...)
}

func isTestFile(name string) bool { return strings.HasSuffix(name, "_test.star") }

func (e *evaluation) execute(file *scriptFile) (err error) {
	for _, problem := range file.unit.Undefined {
		e.report(problem)
	}
	e.loading = append(e.loading, file)
	defer func() { e.loading = e.loading[:len(e.loading)-1] }()
	file.globals, err = file.unit.Execute(e.engine)
	return err
}

// load is the thread's Load. It reports its own errors, since the interpreter would quote the module,
// which may hold credentials.
func (e *evaluation) load(_ *starlark.Thread, module string) (starlark.StringDict, error) {
	from := e.loading[len(e.loading)-1]
	file, err := e.openModule(from, module)
	if err == nil {
		err = e.runLoaded(file)
	}
	if err == nil {
		return e.exports(from, module, file), nil
	}
	e.problems = append(e.problems, e.causes(e.engine.Run(func() error { return err }))...)
	return nil, deferred.ErrReported
}

func (e *evaluation) runLoaded(file *scriptFile) error {
	if i := slices.Index(e.loading, file); i >= 0 {
		var names []string
		for _, link := range e.loading[i:] {
			names = append(names, link.name)
		}
		return deferred.Errorf("these files load each other: %s -> %s", strings.Join(names, " -> "), file.name).
			Hint("move what both need into a file of its own")
	}
	if file.globals != nil {
		return nil
	}
	if len(e.loading) > maxLoadDepth {
		return deferred.Errorf("loads are nested more than %d deep, which is the limit", maxLoadDepth).Hint("load the files from one place")
	}
	if err := e.execute(file); err != nil {
		return err
	}
	return e.freeze(file)
}

func (e *evaluation) freeze(file *scriptFile) error {
	for _, name := range file.globals.Keys() {
		if err := e.engine.Freeze(file.globals[name]); err != nil {
			return deferred.Errorf("%s, in %s: %v", name, file.name, err).Hint(runtime.Diagnostics(err)[0].Hint).Fatal()
		}
	}
	return nil
}

// exports returns a loaded file's globals. It reports each name that is asked for and is not among them.
func (e *evaluation) exports(from *scriptFile, module string, file *scriptFile) starlark.StringDict {
	exports := starlark.StringDict{}
	for _, name := range from.unit.Imports[module] {
		if exports[name.Name] = file.globals[name.Name]; exports[name.Name] != nil {
			continue
		}
		public := slices.DeleteFunc(file.globals.Keys(), func(name string) bool { return strings.HasPrefix(name, "_") })
		problem := deferred.Errorf("%s does not define %s", file.name, name.Name).At(deferred.PosOf(name.NamePos))
		if len(public) > 0 && len(public) <= 20 {
			problem = problem.Hint("it defines " + strings.Join(public, ", "))
		}
		e.report(&problem.Hint(runtime.DidYouMean(name.Name, public)).Diagnostic)
		exports[name.Name] = deferred.Failed
	}
	return exports
}

func (e *evaluation) openModule(from *scriptFile, module string) (*scriptFile, error) {
	at := location{library: from.library}
	switch root, rooted := strings.CutPrefix(module, "//"); {
	case strings.HasPrefix(module, "git::") || strings.HasPrefix(module, "@"):
		library, file, err := e.openLibrary(module)
		if err != nil {
			return nil, err
		}
		at = location{filepath.Join(library.Dir, filepath.FromSlash(file)), library}
	case strings.Contains(module, "://") || strings.HasPrefix(module, "git@"):
		return nil, deferred.Errorf("cannot load from a URL").Hint(`for a git repository, write "git::URL//path.star?ref=REF"`)
	case rooted && from.library != nil:
		at.path = filepath.Join(from.library.Dir, filepath.FromSlash(root))
	case rooted:
		at.path = filepath.Join(e.root, filepath.FromSlash(root))
	case filepath.IsAbs(module):
		at.path = filepath.Clean(module)
	default:
		at.path = filepath.Join(filepath.Dir(from.path), filepath.FromSlash(module))
	}
	if err := at.checkInside(); err != nil {
		return nil, err
	}
	file, err := e.open(at)
	if problem, ok := errors.AsType[*deferred.Problem](err); ok && problem.Diagnostic.Hint == "" {
		problem.Diagnostic.Hint = `a load's path starts at the loading file's folder, or with "//" at the main script's`
	}
	return file, err
}

func (e *evaluation) openLibrary(module string) (*Library, string, error) {
	if e.options.Libraries == nil {
		e.options.Libraries = defaultLibraries(e.root)
	}
	library, file, err := e.options.Libraries.OpenLibrary(e.engine.Context(), module)
	if err != nil {
		return nil, "", err
	}
	if e.libraries[library.Dir] == nil {
		e.libraries[library.Dir] = library
	}
	return e.libraries[library.Dir], file, nil
}
