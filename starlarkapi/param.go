package starlarkapi

import (
	"github.com/starprov/starprov/starlarkapi/internal/param"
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

	// notPath, if not empty, refuses a path where a file's content is meant, and says what to write.
	notPath string
}

// Passing says how an argument is given.
type Passing uint8

// The ways to give an argument.
const (
	Either       = Passing(param.Either)       // by position or by name
	Positional   = Passing(param.Positional)   // by position only
	Keyword      = Passing(param.Keyword)      // by name only
	Rest         = Passing(param.Rest)         // takes the other positional arguments, as *args does
	RestKeywords = Passing(param.RestKeywords) // takes the other named arguments, as **kwargs does
)

// Type is a set of the kinds of value that a parameter takes. Combine them with |. None always
// stands for an argument that is left out, except under TypeAny.
type Type uint32

// TypeAny takes every value.
const TypeAny = Type(param.Any)

// The kinds of value.
const (
	TypeString     = Type(param.String) // a path too
	TypeInt        = Type(param.Int)
	TypeFloat      = Type(param.Float)
	TypeBool       = Type(param.Bool)
	TypeList       = Type(param.List) // a tuple too
	TypeDict       = Type(param.Dict)
	TypeDuration   = Type(param.Duration)
	TypeConnection = Type(param.Connection)
	TypeFunction   = Type(param.Function)
)

// String returns the type as help shows it: "string or list of strings".
func (t Type) String() string {
	return param.Type(t).String()
}

func publicParam(p param.Param) Param {
	return Param{
		Name: p.Name, Type: Type(p.Type), Passing: Passing(p.Passing), Required: p.Required, Default: p.Default,
		Doc: p.Doc, Choices: p.Choices, Secret: p.Secret, Immediate: p.Immediate, notPath: p.NotPath,
	}
}

func (p Param) inner() param.Param {
	return param.Param{
		Name: p.Name, Type: param.Type(p.Type), Passing: param.Passing(p.Passing), Required: p.Required, Default: p.Default,
		Doc: p.Doc, Choices: p.Choices, Secret: p.Secret, Immediate: p.Immediate, NotPath: p.notPath,
	}
}
