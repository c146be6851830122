// Package starlarkapi evaluates a script into a [runtime.Program].
//
// Start with [Evaluate], and give its result to package runtime. Evaluation reads files and nothing
// else. [Builtins] describes the language, and [Options.Builtins] adds to it.
package starlarkapi

import (
	"context"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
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
	// Communicators and Steps are those of [runtime.Options]. Only a test's plan(...) uses them, to
	// check the arguments of the kinds that Builtins add.
	Communicators map[string]runtime.Communicator
	Steps         map[runtime.StepKind]runtime.StepRunner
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
	// Encrypted says that the secret parts of Value come from an encrypted file. State keeps them by
	// name, as it does a secret variable.
	Encrypted bool
	// MissingKey says why parts of an Encrypted Value are unknown, and is the error of whatever needs
	// them. With no Name, the input stands for a whole file, which may set any variable.
	MissingKey *runtime.Diagnostic
}

// IsFor reports whether the input gives a value to the named variable.
func (input Input) IsFor(variable string) bool { return eval.Input(input).IsFor(variable) }

// Evaluate runs the script at the given path and returns what it declares. Its error joins a
// *[runtime.Diagnostic] for each fault that it could find, or is ctx's.
func Evaluate(ctx context.Context, script string, options Options) (*runtime.Program, error) {
	return eval.Evaluate(ctx, script, options.inner())
}

// ReadStateSettings returns what the script says of its state, or nil if it says nothing. It runs the
// script only as far as state(...), and not at all if there is no such call, so it needs only the
// variables that lead there, and what follows may be broken.
func ReadStateSettings(ctx context.Context, script string, options Options) (*runtime.StateSettings, error) {
	return eval.ReadStateSettings(ctx, script, options.inner())
}

// The types of this package repeat those of the inner ones. An alias would hide their fields from
// `go doc`, and publish the methods that only the language's own builtins may use.
func (o Options) inner() eval.Options {
	inner := eval.Options{
		Inputs:        convertAll(o.Inputs, func(input Input) eval.Input { return eval.Input(input) }),
		UnknownInputs: o.UnknownInputs,
		Overlay:       o.Overlay,
		Print:         o.Print,
		Builtins:      append(eval.Join(families()...), convertAll(o.Builtins, Builtin.inner)...),
		Check:         o.Check,
		Communicators: o.Communicators,
		Steps:         o.Steps,
	}
	if o.Libraries != nil {
		inner.Libraries = innerLoader{o.Libraries}
	}
	return inner
}
