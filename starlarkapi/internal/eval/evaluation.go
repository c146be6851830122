package eval

import (
	"context"
	"maps"
	"path/filepath"
	"reflect"
	"slices"
	"sync"

	"github.com/starprov/starprov/starlarkapi/internal/source"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/deferred"
)

// The limits that packages deferred and source do not keep.
const (
	maxLoadDepth = 100
	maxDeclared  = 200_000 // of resources, and of modules
	maxTasks     = 500_000
	maxSteps     = 1_000_000
)

const evaluationKey = "evaluation"

// Project is what a script's evaluation shares with those of its late modules and its tests.
type Project struct {
	Options Options
	Files   *source.Files

	script   string // absolute
	root     string // where "//" starts
	language *language
	scripts  map[string]*scriptFile // by their names in positions
	// These add up the script and its late modules.
	results, resourceCounts, moduleCounts deferred.Tally
	taskCounts, stepCounts                deferred.Tally

	expanding sync.Mutex // held while a late module runs
	printing  sync.Mutex
}

// LocationOf finds a script that has been loaded, by its name in positions.
func (p *Project) LocationOf(name string) (at source.Location, found bool) {
	if file := p.scripts[name]; file != nil {
		return file.at, true
	}
	return source.Location{}, false
}

// Evaluation collects what one run of Starlark declares: a script, a late module or a test's plan.
// Only one goroutine uses it at a time.
type Evaluation struct {
	Project *Project
	// Parent is the evaluation that a late module or a test belongs to.
	Parent *Evaluation
	Engine *deferred.Engine
	// Late says that a late module is running, and Module is the innermost module that is.
	Late   bool
	Module *runtime.Module
	// Inputs is nil in a late module.
	Inputs *Inputs

	// Builtins add to these.
	Declared  runtime.Declarations
	Variables []runtime.Variable
	Sources   map[string]runtime.Source
	// LacksInput says that a variable without a value gave a failed value.
	LacksInput bool

	locals    map[reflect.Type]any // see Local
	addresses claims               // of all that has a name, outputs included
	// lastWaits is the latest depends_on, which the next one often equals.
	lastWaits []runtime.Declaration
	// lastArguments holds those of the latest call at each place. A loop gives many machines the same step.
	lastArguments map[runtime.Pos]convertedArguments
	// otherResources and otherModules count what the rest of the program declares.
	otherResources, otherModules int
	// otherTasks and otherSteps do the same, and steps counts those of its own tasks.
	otherTasks, otherSteps, steps int

	// unopened is for Program.Unopened. It is complete once finished is set.
	unopened []*runtime.Diagnostic
	finished bool

	state *runtime.StateSettings
	// stopAtState ends the evaluation at state(...). stateCalled is set even if that call fails.
	stopAtState, stateCalled bool

	loading []*scriptFile
	// computations lists the deferred results of compute(...).
	computations []computation

	// inOperation is set for a run of an operation, which may read only what is readable.
	inOperation bool
	readable    []source.Location

	inConsole bool

	problems []*runtime.Diagnostic
	reports  map[string]int
	// lacksWait says that a failed value was left out of a depends_on.
	lacksWait bool
	secrets   secretTexts
}

// Local returns the evaluation's one T, which starts as the zero value. A family of builtins keeps what
// it must remember there, under a type of its own.
func Local[T any](e *Evaluation) *T {
	key := reflect.TypeFor[T]()
	local, found := e.locals[key].(*T)
	if !found {
		local = new(T)
		e.locals[key] = local
	}
	return local
}

func newEvaluation(ctx context.Context, script string, options Options) (*Evaluation, error) {
	script, err := filepath.Abs(script)
	if err != nil {
		return nil, err
	}
	language, err := newLanguage(options.Builtins)
	if err != nil {
		return nil, err
	}
	p := &Project{
		Options:  options,
		Files:    &source.Files{Dir: filepath.Dir(script), Overlay: options.Overlay},
		script:   script,
		root:     filepath.Dir(script),
		language: language,
		scripts:  map[string]*scriptFile{},
	}
	if source.IsTestFile(script) {
		p.root = source.ProjectRoot(script)
	}
	e := p.start(ctx, nil)
	e.Inputs = NewInputs(options.Inputs)
	return e, nil
}

// Child starts an evaluation that sees what e has declared, and adds nothing to e.
func (e *Evaluation) Child(ctx context.Context) *Evaluation { return e.Project.start(ctx, e) }

func (p *Project) start(ctx context.Context, parent *Evaluation) *Evaluation {
	e := &Evaluation{
		Project: p,
		Parent:  parent,
		Sources: map[string]runtime.Source{},
		locals:  map[reflect.Type]any{},
		reports: map[string]int{},
	}
	if parent == nil {
		e.Engine = deferred.NewEngine(ctx, nil)
	} else {
		e.Engine = deferred.NewEngine(ctx, parent.Engine)
		e.secrets.texts = slices.Clip(parent.secrets.texts)
	}
	e.Engine.Report = e.report
	e.Engine.Print = e.print
	e.Engine.Results = &p.results
	e.Engine.Thread.Load = e.load
	e.Engine.Thread.SetLocal(evaluationKey, e)
	return e
}

// runMain runs the main script, which is read unless it is given.
func (e *Evaluation) runMain(main *scriptFile) (err error) {
	if main == nil {
		main, err = e.open(source.Location{Path: e.Project.script})
		if err != nil {
			return err
		}
	}
	if err := e.Engine.Run(func() error { return e.execute(main) }); err != nil {
		return err
	}
	return e.Inputs.CheckAllUsed()
}

// Program returns what e has declared.
func (e *Evaluation) Program() *runtime.Program {
	e.countDeclarations("")
	program := &runtime.Program{
		Declarations: e.Declared, Dir: e.Project.Files.Dir, Libraries: map[string]string{},
		Variables: e.Variables, Sources: maps.Clone(e.Sources), State: e.state, Unopened: e.unopened,
	}
	for dir, library := range e.Project.Files.Libraries() {
		program.Libraries[dir] = library.Name
	}
	for name, file := range e.Project.scripts {
		program.Sources[name] = e.sourceOf(file)
	}
	return program
}

// countDeclarations keeps the limits on resources and modules across late modules. It records the counts
// of e under scope, and notes how many all the other scopes have.
func (e *Evaluation) countDeclarations(scope string) {
	resources := len(e.Declared.Resources)
	modules := len(e.Declared.Modules)
	e.otherResources = e.Project.resourceCounts.Set(scope, 0, resources) - resources
	e.otherModules = e.Project.moduleCounts.Set(scope, 0, modules) - modules
	tasks := len(e.Declared.Tasks)
	e.otherTasks = e.Project.taskCounts.Set(scope, 0, tasks) - tasks
	e.otherSteps = e.Project.stepCounts.Set(scope, 0, e.steps) - e.steps
}

// CheckRoomForResource refuses one more resource if the program has as many as it may.
func (e *Evaluation) CheckRoomForResource() error {
	return checkRoom("resources", e.otherResources+len(e.Declared.Resources), maxDeclared)
}

// CheckRoomForModule does the same for a module.
func (e *Evaluation) CheckRoomForModule() error {
	return checkRoom("modules", e.otherModules+len(e.Declared.Modules), maxDeclared)
}

// CountTask counts the steps of a task that has just been declared, and refuses it if the program has too many of either.
func (e *Evaluation) CountTask(task *runtime.Task) error {
	e.steps += len(task.AllSteps())
	if err := checkRoom("tasks", e.otherTasks+len(e.Declared.Tasks)-1, maxTasks); err != nil {
		return err
	}
	return checkRoom("steps", e.otherSteps+e.steps-1, maxSteps)
}

func checkRoom(what string, declared, limit int) error {
	if declared < limit {
		return nil
	}
	return deferred.Limitf("the script declares more than %d %s, which is the limit", limit, what).Hint("split it into several scripts")
}

// Of returns the evaluation that runs on thread, or nil in a deferred computation.
func Of(thread *starlark.Thread) *Evaluation {
	e, _ := thread.Local(evaluationKey).(*Evaluation)
	return e
}

// WholeProgram is like [Evaluation.Program], with what the evaluations around e have declared too.
func (e *Evaluation) WholeProgram() *runtime.Program {
	program := e.Program()
	for outer := e.Parent; outer != nil; outer = outer.Parent {
		first, then := outer.Declared, program.Declarations
		program.Declarations = runtime.Declarations{
			Providers: slices.Concat(first.Providers, then.Providers), Resources: slices.Concat(first.Resources, then.Resources),
			Tasks: slices.Concat(first.Tasks, then.Tasks), Modules: slices.Concat(first.Modules, then.Modules),
			Outputs: slices.Concat(first.Outputs, then.Outputs), Moves: slices.Concat(first.Moves, then.Moves),
			Secrets: slices.Concat(first.Secrets, then.Secrets), Groups: slices.Concat(first.Groups, then.Groups),
			Policies: slices.Concat(first.Policies, then.Policies), Warnings: then.Warnings,
			Requirements: slices.Concat(first.Requirements, then.Requirements), Forgotten: slices.Concat(first.Forgotten, then.Forgotten),
		}
		program.Variables = slices.Concat(outer.Variables, program.Variables)
		maps.Copy(program.Sources, outer.Sources)
	}
	return program
}
