// Package starlarkapi evaluates a script into a [runtime.Program].
//
// Start with [Evaluate], and give its result to package runtime. Evaluation reads files and nothing
// else. [Builtins] describes the language, and [Options.Builtins] adds to it.
package starlarkapi

import (
	"context"

	"github.com/starprov/starprov/runtime"
)

// Options adjusts an evaluation. The zero value is ready to use.
type Options struct {
	// Inputs gives variables their values. Of two for one variable, the later counts.
	Inputs []Input
	// UnknownInputs, for editors, makes a variable without a value no error. The Program then lacks
	// whatever depends on that variable, so it must not be applied.
	UnknownInputs bool
	// Overlay maps absolute paths to content that is read instead of the file.
	Overlay map[string][]byte
	// Print, if not nil, takes what the script prints, with secrets masked, one call at a time. It
	// is also called later, from the functions that the Program defers.
	Print func(pos runtime.Pos, text string)
	// Builtins adds functions. A name with a dot, such as "docker.exec", is a member of a module.
	Builtins []Builtin
	// Libraries serves the loads that start with "git::" or "@". If it is nil, [Libraries] does,
	// with the lock file beside the script.
	Libraries LibraryLoader
	// Check, if not nil, is called with what the script declares, usually to call [runtime.Check], and
	// its errors are returned with the script's own. If there are such, the Program that it gets has
	// stand-ins for what failed, so it must not be applied.
	Check func(*runtime.Program) error
}

// Input is a value given for a variable.
type Input struct {
	Name  string
	Value runtime.Value
	// Text says that Value is a string, to be read as the variable's type.
	Text bool
	// Origin says where the value was given, for errors: a place in a file, or a flag's name as File.
	Origin runtime.Pos
	// Optional makes it no error if the script has no such variable. The Name of an input that is
	// Optional or Text may also be the variable's name in upper case.
	Optional bool
}

// Evaluate runs the script at the given path and returns what it declares. Its error joins a
// *[runtime.Diagnostic] for each fault that it could find, or is ctx's.
func Evaluate(ctx context.Context, script string, options Options) (*runtime.Program, error) {
	e, err := newEvaluation(ctx, script, options)
	if err != nil {
		return nil, err
	}
	stopped := e.runMain(nil)
	err = e.finish(stopped)
	switch {
	case err == nil && options.Check != nil:
		program := e.program()
		if err := options.Check(program); err != nil {
			return nil, err
		}
		return program, nil
	case err == nil:
		return e.program(), nil
	case options.Check != nil && ctx.Err() == nil && len(e.causes(stopped)) == 0:
		return nil, e.checkFaulty(err)
	}
	return nil, err
}
