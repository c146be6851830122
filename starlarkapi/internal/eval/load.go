package eval

import (
	"errors"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/lockfile"
	"github.com/starprov/starprov/starlarkapi/internal/source"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// scriptFile is a script that has been read.
type scriptFile struct {
	at         source.Location
	name, text string
	unit       *deferred.Unit      // nil if it does not compile
	globals    starlark.StringDict // nil until it has run
}

// open reads and compiles a script. If only compiling fails, the file is returned too.
func (e *Evaluation) open(at source.Location) (*scriptFile, error) {
	name := e.Project.Files.NameOf(at)
	if file := e.Project.scripts[name]; file != nil && file.unit != nil {
		return file, nil
	}
	file, err := e.read(at)
	if err != nil {
		return nil, err
	}
	return file, e.compile(file)
}

func (e *Evaluation) read(at source.Location) (*scriptFile, error) {
	name := e.Project.Files.NameOf(at)
	content, err := e.Project.Files.Read(at, source.MaxScriptSize)
	if errors.Is(err, source.ErrTooLarge) {
		return nil, source.ScriptTooLarge(name)
	} else if err != nil {
		return nil, e.Project.Files.CannotRead(at, err)
	}
	file := &scriptFile{at: at, name: name}
	file.text, err = source.DecodeScript(name, content)
	if err != nil {
		return nil, err
	}
	e.Project.scripts[name] = file
	return file, nil
}

func (e *Evaluation) compile(file *scriptFile) error {
	options := source.FileOptions()
	options.LoadBindsGlobally = e.Project.Options.keepsLoads && file.at.Path == e.Project.script
	tree, err := options.Parse(file.name, file.text, 0)
	if err == nil {
		file.unit, err = deferred.Compile(tree, e.Project.language.predeclared(file.name))
	}
	return syntaxErrors(err, file.text)
}

// syntaxErrors explains an error of parsing or compiling, if there is one.
func syntaxErrors(err error, text string) error {
	if err == nil {
		return nil
	}
	var all []error
	for _, problem := range source.ExplainSyntax(err, text) {
		problem.Source = "" // it is quoted again at the end, when more secrets are known
		all = append(all, problem)
	}
	return errors.Join(all...)
}

func (e *Evaluation) execute(file *scriptFile) (err error) {
	for _, problem := range file.unit.Undefined {
		e.report(problem)
	}
	e.loading = append(e.loading, file)
	defer func() { e.loading = e.loading[:len(e.loading)-1] }()
	file.globals, err = file.unit.Execute(e.Engine)
	return err
}

// load is the thread's Load. It reports its own errors, since the interpreter would quote the module,
// which may hold credentials.
func (e *Evaluation) load(_ *starlark.Thread, module string) (starlark.StringDict, error) {
	from := e.loading[len(e.loading)-1]
	file, err := e.openModule(from, module)
	if err == nil {
		err = e.runLoaded(file)
	}
	if err == nil {
		return e.exports(from, module, file), nil
	}
	e.problems = append(e.problems, e.causes(e.Engine.Run(func() error { return err }))...)
	return nil, deferred.ErrReported
}

func (e *Evaluation) runLoaded(file *scriptFile) error {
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

func (e *Evaluation) freeze(file *scriptFile) error {
	for _, name := range file.globals.Keys() {
		if err := e.Engine.Freeze(file.globals[name]); err != nil {
			return deferred.Errorf("%s, in %s: %v", name, file.name, err).Hint(runtime.Diagnostics(err)[0].Hint).Fatal()
		}
	}
	return nil
}

// exports returns a loaded file's globals. It reports each name that is asked for and is not among them.
func (e *Evaluation) exports(from *scriptFile, module string, file *scriptFile) starlark.StringDict {
	exports := starlark.StringDict{}
	for _, name := range from.unit.Imports[module] {
		exports[name.Name] = file.globals[name.Name]
		if exports[name.Name] != nil {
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

func (e *Evaluation) openModule(from *scriptFile, module string) (*scriptFile, error) {
	at := source.Location{Library: from.at.Library}
	switch root, rooted := strings.CutPrefix(module, "//"); {
	case strings.HasPrefix(module, "git::") || strings.HasPrefix(module, "@"):
		library, file, err := e.openLibrary(module)
		if err != nil {
			return nil, err
		}
		at = source.Location{Path: filepath.Join(library.Dir, filepath.FromSlash(file)), Library: library}
	case strings.Contains(module, "://") || strings.HasPrefix(module, "git@"):
		return nil, deferred.Errorf("cannot load from a URL").Hint(`for a git repository, write "git::URL//path.star?ref=REF"`)
	case rooted && from.at.Library != nil:
		at.Path = filepath.Join(from.at.Library.Dir, filepath.FromSlash(root))
	case rooted:
		at.Path = filepath.Join(e.Project.root, filepath.FromSlash(root))
	case filepath.IsAbs(module):
		at.Path = filepath.Clean(module)
	default:
		at.Path = filepath.Join(filepath.Dir(from.at.Path), filepath.FromSlash(module))
	}
	if err := at.CheckInside(); err != nil {
		return nil, err
	}
	file, err := e.open(at)
	if problem, ok := errors.AsType[*deferred.Problem](err); ok && problem.Diagnostic.Hint == "" {
		problem.Diagnostic.Hint = `a load's path starts at the loading file's folder, or with "//" at the main script's`
	}
	return file, err
}

func (e *Evaluation) openLibrary(module string) (*source.Library, string, error) {
	if e.Project.Options.Libraries == nil {
		e.Project.Options.Libraries = source.Libraries(lockfile.Open(e.Project.root, lockfile.Record))
	}
	library, file, err := e.Project.Options.Libraries.OpenLibrary(e.Engine.Context(), module)
	if err != nil {
		return nil, "", err
	}
	return e.Project.Files.AddLibrary(library), file, nil
}
