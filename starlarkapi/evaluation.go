package starlarkapi

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
	"github.com/starprov/starprov/starlarkapi/internal/redact"
)

// The limits that package deferred does not keep.
const (
	maxScriptSize  = 2 << 20
	maxLoadDepth   = 100
	maxModuleDepth = 50
	maxDeclared    = 200_000 // of resources, and of modules
	maxErrors      = 100
	maxJumps       = 20
)

const evaluationKey = "evaluation"

// project is what a script's evaluation shares with those of its late modules.
type project struct {
	options  Options
	script   string // absolute
	dir      string
	root     string // where "//" starts
	language *language
	// files holds the scripts by their names in positions, and libraries by their folders.
	files     map[string]*scriptFile
	libraries map[string]*Library
	// These add up the script and its late modules.
	results, resourceCounts, moduleCounts deferred.Tally

	expanding sync.Mutex // held while a late module runs
	printing  sync.Mutex
}

// evaluation collects what one run of Starlark declares: a script, a late module or a test's plan.
type evaluation struct {
	*project
	parent *evaluation
	engine *deferred.Engine

	declared  runtime.Declarations
	addresses map[string]runtime.Pos // of all that has a name, outputs included
	providers map[string]*providerHandle
	// lastWaits is the latest depends_on, which the next one often equals.
	lastWaits []runtime.Declaration
	// otherResources and otherModules count what the rest of the program declares.
	otherResources, otherModules int
	module                       *runtime.Module
	late                         bool

	inputs    *inputs
	variables []runtime.Variable
	state     *runtime.StateSettings
	// stopAtState ends the evaluation at state(...). stateCalled is set even if that call fails.
	stopAtState, stateCalled bool

	loading []*scriptFile
	sources map[string]runtime.Source
	texts   map[string]*textFile
	nearby  map[string]bool // the declared NearbyPaths

	problems []*runtime.Diagnostic
	reports  map[string]int
	// lacksInput says that a variable without a value gave a failed value, and lacksWait that one
	// was left out of a depends_on.
	lacksInput, lacksWait bool
	secrets               secretTexts
}

func newEvaluation(ctx context.Context, script string, options Options) (*evaluation, error) {
	script, err := filepath.Abs(script)
	if err != nil {
		return nil, err
	}
	language, err := newLanguage(options.Builtins)
	if err != nil {
		return nil, err
	}
	p := &project{
		options: options, script: script, dir: filepath.Dir(script), root: filepath.Dir(script), language: language,
		files: map[string]*scriptFile{}, libraries: map[string]*Library{},
	}
	if isTestFile(script) {
		p.root = ProjectRoot(script)
	}
	e := p.start(ctx, nil)
	e.inputs = newInputs(options.Inputs)
	return e, nil
}

func (p *project) start(ctx context.Context, parent *evaluation) *evaluation {
	e := &evaluation{
		project: p, parent: parent, addresses: map[string]runtime.Pos{}, providers: map[string]*providerHandle{},
		sources: map[string]runtime.Source{}, texts: map[string]*textFile{}, nearby: map[string]bool{}, reports: map[string]int{},
	}
	if parent == nil {
		e.engine = deferred.NewEngine(ctx, nil)
	} else {
		e.engine, e.secrets.texts = deferred.NewEngine(ctx, parent.engine), slices.Clip(parent.secrets.texts)
	}
	e.engine.Report, e.engine.Print, e.engine.Thread.Load, e.engine.Results = e.report, e.print, e.load, &p.results
	e.engine.Thread.SetLocal(evaluationKey, e)
	return e
}

// runMain runs the main script, which is read unless it is given.
func (e *evaluation) runMain(main *scriptFile) (err error) {
	if main == nil {
		if main, err = e.open(location{path: e.script}); err != nil {
			return err
		}
	}
	if err := e.engine.Run(func() error { return e.execute(main) }); err != nil {
		return err
	}
	return e.inputs.checkAllUsed()
}

// report keeps an error, unless the same line gave it before, and says whether to go on.
func (e *evaluation) report(problem *runtime.Diagnostic) bool {
	place := problem.Pos.String() + " " + problem.Argument
	if len(problem.Notes) > 0 {
		place += " " + problem.Notes[len(problem.Notes)-1].Pos.String()
	}
	if e.reports[place]++; e.reports[place] == 1 {
		e.problems = append(e.problems, problem)
	}
	return len(e.problems) < maxErrors && e.reports[place] < 100*maxErrors
}

// finish ends an evaluation that stopped with err, and returns all its errors as the user sees them.
func (e *evaluation) finish(err error) error {
	if cancelled := e.engine.Context().Err(); cancelled != nil {
		return cancelled
	}
	problems := slices.Concat(e.problems, runtime.Diagnostics(e.engine.CheckCaptures()), e.causes(err))
	e.engine.Release()
	return e.present(problems)
}

// causes returns err's diagnostics, less those that only follow from an earlier failure.
func (e *evaluation) causes(err error) []*runtime.Diagnostic {
	problems := runtime.Diagnostics(err)
	for scope := e; scope != nil; scope = scope.parent {
		if len(scope.problems) > 0 || scope.lacksInput {
			return slices.DeleteFunc(problems, deferred.MayFollowFailure)
		}
	}
	return problems
}

// present sorts diagnostics by line within each file, masks them and quotes their lines.
func (e *evaluation) present(problems []*runtime.Diagnostic) error {
	rank, lines := map[string]int{}, map[string][]string{}
	for _, problem := range problems {
		if _, seen := rank[problem.Pos.File]; !seen {
			rank[problem.Pos.File] = len(rank)
			if file := e.files[problem.Pos.File]; file != nil {
				lines[file.name] = strings.Split(e.secrets.mask(redact.Source(file.text)), "\n")
			}
		}
	}
	slices.SortStableFunc(problems, func(a, b *runtime.Diagnostic) int {
		return cmp.Or(rank[a.Pos.File]-rank[b.Pos.File], a.Pos.Line-b.Pos.Line, a.Pos.Column-b.Pos.Column)
	})
	var all []error
	for _, problem := range problems {
		problem.Summary, problem.Detail, problem.Hint = shorten(e.secrets.mask(problem.Summary)), e.secrets.mask(problem.Detail), e.secrets.mask(problem.Hint)
		if line := problem.Pos.Line; problem.Source == "" && line > 0 && line <= len(lines[problem.Pos.File]) {
			problem.Source = quotable(lines[problem.Pos.File][line-1])
		}
		all = append(all, problem)
	}
	return errors.Join(all...)
}

// shorten cuts a message that quotes a huge value.
func shorten(message string) string {
	const longest = 2000
	if len(message) <= longest {
		return message
	}
	return strings.ToValidUTF8(message[:longest], "") + "..."
}

// quotable returns a source line, or nothing if it is too long to help.
func quotable(line string) string {
	if len(line) > 500 {
		return ""
	}
	return line
}

func (e *evaluation) print(pos runtime.Pos, text string) {
	if e.options.Print != nil {
		e.printing.Lock()
		defer e.printing.Unlock()
		e.options.Print(pos, e.secrets.mask(text))
	}
}

func (e *evaluation) program() *runtime.Program {
	e.countDeclarations("")
	program := &runtime.Program{
		Declarations: e.declared, Dir: e.dir, Libraries: map[string]string{},
		Variables: e.variables, Sources: maps.Clone(e.sources), State: e.state,
	}
	for dir, library := range e.libraries {
		program.Libraries[dir] = library.Name
	}
	for name, file := range e.files {
		program.Sources[name] = runtime.Source{SHA256: hashText(file.text), Text: e.secrets.mask(redact.Source(file.text))}
	}
	return program
}

// countDeclarations records what e has declared so far as the share of scope, and learns the rest.
func (e *evaluation) countDeclarations(scope string) {
	resources, modules := len(e.declared.Resources), len(e.declared.Modules)
	e.otherResources, e.otherModules = e.resourceCounts.Set(scope, 0, resources)-resources, e.moduleCounts.Set(scope, 0, modules)-modules
}

func tooMany(what string) error {
	return deferred.Errorf("the script declares more than %d %s, which is the limit", maxDeclared, what).Hint("split it into several scripts").Fatal()
}

// claim takes a name, and refuses one that is taken.
func (e *evaluation) claim(name string, pos runtime.Pos) error {
	for scope := e; scope != nil; scope = scope.parent {
		if first, taken := scope.addresses[name]; taken {
			hint := "give one of them another name, or declare each in a module(...) of its own"
			if first == pos {
				hint = `this line ran twice; make the name differ each time, as in "web%d" % i`
			}
			return deferred.Errorf("%s is declared twice", name).Note(first, "first declared here").Hint(hint)
		}
	}
	e.addresses[name] = pos
	return nil
}

func evaluationOf(thread *starlark.Thread) *evaluation {
	e, _ := thread.Local(evaluationKey).(*evaluation)
	return e
}
