// Package jinja renders Jinja templates on Starlark's values, as ansible-core 2.20 does.
//
// It gives the same text as Ansible, or an error. Start at [Render] for a file, and at [Evaluate]
// for a variable's value. The values that a template is given are never changed.
package jinja

import (
	"strings"
	"sync"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

// Meter keeps a template within limits, and stops it when its context ends.
type Meter interface {
	// Charge counts steps of work.
	Charge(steps int) error
	// Reserve checks that a string of size bytes may be made.
	Reserve(size int) error
	// ReserveItems checks that a list of count items may be made.
	ReserveItems(count int) error
}

// Environment is what a template can reach.
type Environment struct {
	Meter Meter
	// Lookup gives a variable, or nil if there is none. It is called when the template first reads
	// that name. A starlark.IterableMapping in the result is also read a key at a time.
	// An *Error that is Undefined, from either, makes that value undefined, so that default() replaces it.
	Lookup func(name string) (starlark.Value, error)
	// Load gives the file that a template includes, imports, extends or looks up, or nil if there is none.
	// It may itself be nil.
	Load func(folder Folder, name string) (*File, error)
}

// EnvironmentVariables is the name under which [Environment.Lookup] may give the mapping that lookup("env") reads.
// Without one, that lookup is refused.
const EnvironmentVariables = "lookup:env"

// Folder is the folder of an Ansible role in which a file is looked for first.
type Folder string

// The folders.
const (
	Templates Folder = "templates"
	Files     Folder = "files"
)

// File is the text of a template. It is parsed once, and is safe for concurrent use.
type File struct {
	name, text string

	mutex  sync.Mutex
	parsed map[parseKey]*syntax.Template
}

// NewFile returns a template. Errors call it by name.
func NewFile(name, text string) *File { return &File{name: name, text: text} }

// Render renders a file as Ansible's template module does. Its error is an *Error.
func Render(file *File, environment Environment) (text string, err error) {
	r := newRun(file, environment)
	defer r.finish(&err)
	result := r.finalize(r.renderFile(file, syntax.Defaults()), true)
	if result == starlark.None {
		return "", nil
	}
	return r.str(result), nil
}

// Evaluate resolves a variable's value as Ansible does. If all that it prints is one {{ expression }},
// the result is that expression's value, and if it prints nothing, None. Otherwise it is a string.
// A backslash in a string inside {{ }} is a plain character. Its error is an *Error.
func Evaluate(file *File, environment Environment) (result starlark.Value, err error) {
	r := newRun(file, environment)
	defer r.finish(&err)
	options := syntax.Defaults()
	options.LiteralBackslashes = true
	return r.export(r.finalize(r.renderFile(file, options), true)), nil
}

// IsGlobal reports whether a name means something to a template that has no variable of that name.
func IsGlobal(name string) bool {
	_, isFunction := builtins().globals[name]
	return isFunction || name == "omit" || name == "ansible_managed"
}

// PlainScalar returns the value that YAML 1.1 gives a scalar without quotes. A date stays a string.
func PlainScalar(text string, meter Meter) (result starlark.Value) {
	result = starlark.String(text)
	if plainKind(text) != "str" {
		r := newRun(&File{}, Environment{Meter: meter})
		_ = r.attempt(func() { result = r.plainScalar(text) })
	}
	return result
}

// IsTemplate reports whether [Evaluate] could give anything but text itself.
func IsTemplate(text string) bool {
	options := syntax.Defaults()
	return options.HasTags(text) || strings.HasPrefix(text, syntax.HeaderPrefix)
}
