// Package param describes the parameters of builtins, and says what is wrong with an argument.
package param

import (
	"go.starlark.net/starlark"
)

// Param describes a parameter or an attribute.
type Param struct {
	Name     string
	Type     Type
	Passing  Passing
	Required bool
	// Default is as a script would write it, and only for help.
	Default string
	Doc     string
	// Choices, if not empty, lists the strings that are allowed.
	Choices []string
	// Secret makes the argument a secret.
	Secret bool
	// Immediate refuses an argument that is deferred or secret.
	Immediate bool

	// NotPath, if not empty, refuses a path where a file's content is meant, and says what to write.
	NotPath string
}

// Passing says how an argument is given.
type Passing uint8

// The ways to give an argument.
const (
	Either       Passing = iota // by position or by name
	Positional                  // by position only
	Keyword                     // by name only
	Rest                        // takes the other positional arguments, as *args does
	RestKeywords                // takes the other named arguments, as **kwargs does
)

// Option is a parameter that is given by name, and may be left out.
func Option(name string, t Type, doc string) Param {
	return Param{Name: name, Type: t, Passing: Keyword, Doc: doc}
}

// WithDefault returns p with a Default.
func (p Param) WithDefault(value string) Param {
	p.Default = value
	return p
}

// WithoutPath returns p with a NotPath.
func (p Param) WithoutPath(hint string) Param {
	p.NotPath = hint
	return p
}

// WithChoices returns p with Choices, of which the first is the default.
func (p Param) WithChoices(choices ...string) Param {
	p.Choices, p.Default = choices, starlark.String(choices[0]).String()
	return p
}

// Required is a parameter that must be given.
func Required(name string, t Type, doc string) Param {
	return Param{Name: name, Type: t, Required: true, Doc: doc}
}

// ReadItHint is the usual NotPath.
const ReadItHint = "use read_file(path)"
