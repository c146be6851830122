// Package eval runs a script and the files that it loads. It matches each call of a builtin with the
// builtin's parameters, and collects what is declared and what is wrong.
//
// It has no builtins of its own. They come in families: see [Family].
package eval

import (
	"context"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/internal/quiet"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// Options adjusts an evaluation. Package starlarkapi describes the fields.
type Options struct {
	Inputs        []Input
	UnknownInputs bool
	Overlay       map[string][]byte
	Print         func(pos runtime.Pos, text string)
	// Builtins is the whole language: this package has none of its own.
	Builtins  []Builtin
	Libraries source.LibraryLoader
	Check     func(*runtime.Program) error

	Communicators map[string]runtime.Communicator
	Steps         map[runtime.StepKind]runtime.StepRunner

	// keepsLoads makes what the main script loads a part of its globals.
	keepsLoads bool
}

// Evaluate runs the script at the given path and returns what it declares. Its error joins a
// *[runtime.Diagnostic] for each fault that it could find, or is ctx's.
func Evaluate(ctx context.Context, script string, options Options) (*runtime.Program, error) {
	e, err := newEvaluation(ctx, script, options)
	if err != nil {
		return nil, err
	}
	stopped := e.runMain(nil)
	err = e.Finish(stopped)
	switch {
	case err == nil && options.Check != nil:
		program := e.Program()
		if err := options.Check(program); err != nil {
			return nil, err
		}
		return program, nil
	case err == nil:
		return e.Program(), nil
	case options.Check != nil && ctx.Err() == nil && len(e.causes(stopped)) == 0:
		return nil, e.checkFaulty(err)
	}
	return nil, err
}

// Run evaluates a script, and returns the evaluation if it found no error.
func Run(ctx context.Context, script string, options Options) (*Evaluation, error) {
	e, err := newEvaluation(ctx, script, options)
	if err != nil {
		return nil, err
	}
	if err := e.Finish(e.runMain(nil)); err != nil {
		return nil, err
	}
	return e, nil
}

// RunFrozen is like [Run], and also returns the script's globals, which can no longer change.
func RunFrozen(ctx context.Context, script string, options Options) (*Evaluation, starlark.StringDict, error) {
	e, err := newEvaluation(ctx, script, options)
	if err != nil {
		return nil, nil, err
	}
	main, err := e.open(source.Location{Path: e.Project.script})
	if err == nil {
		err = e.runMain(main)
	}
	if err == nil {
		err = e.Engine.Run(func() error { return e.freeze(main) })
	}
	if err := e.Finish(err); err != nil {
		return nil, nil, err
	}
	return e, main.globals, nil
}

// RunLate calls run, which stands for the function of a late module, in a child of e. It leaves e as it
// is, since a Program may be run many times.
func (e *Evaluation) RunLate(ctx context.Context, module *runtime.Module, run func(late *Evaluation) error) (*Evaluation, error) {
	e.Project.expanding.Lock()
	defer e.Project.expanding.Unlock()
	late := e.Child(ctx)
	late.Late = true
	if quiet.Is(ctx) {
		late.Engine.Print = func(runtime.Pos, string) {}
	}
	late.Engine.Scope = module.Address()
	late.countDeclarations(module.Address())
	if err := late.Finish(late.Engine.Run(func() error { return run(late) })); err != nil {
		return nil, err
	}
	late.countDeclarations(module.Address())
	return late, nil
}
