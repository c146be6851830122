// Package syntax parses Jinja templates.
package syntax

import "go.starlark.net/starlark"

// Template is a parsed template. Nothing changes it afterwards.
type Template struct {
	Body   *Body
	Blocks map[string]*Block
	// Filters and Tests list every use of one, and Calls every call.
	Filters []*Filter
	Tests   []*Test
	Calls   []*Call
	// Loads has the names that include, import and extends are given.
	Loads []Expr
	// Assigned has every name that is assigned anywhere.
	Assigned map[string]bool
	Extends  bool
}

// Body is a list of statements that has its own variables.
type Body struct {
	Statements []Statement
	// Hidden has the names that the body assigns before it reads them, and that nothing around it
	// mentions. Until then they are undefined, even if the template was given such a variable.
	Hidden map[string]bool
}

// Line is where a node is.
type Line int

// At returns the line.
func (l Line) At() int { return int(l) }

// Statement is text, a {{ }} or a {% %}.
type Statement interface{ At() int }

// Expr is an expression.
type Expr interface{ At() int }

// The statements.
type (
	// Text is what stands between tags.
	Text struct {
		Line
		Text string
	}
	// Print is {{ Value }}.
	Print struct {
		Line
		Value Expr
	}
	// If runs the first of its branches whose condition holds.
	If struct {
		Line
		Branches []Branch
	}
	// For is a loop. Condition and Else may be nil.
	For struct {
		Line
		Target, Items, Condition Expr
		Body, Else               *Body
		Recursive, UsesLoop      bool
	}
	// Set is an assignment.
	Set struct {
		Line
		Target, Value Expr
	}
	// Capture passes a body's output through filters. It assigns the result, or without a Target prints it.
	Capture struct {
		Line
		Target  Expr
		Filters []*Filter
		Body    *Body
	}
	// With runs a body with more variables.
	With struct {
		Line
		Targets, Values []Expr
		Body            *Body
	}
	// Macro defines a macro. Defaults belong to the last of Params.
	Macro struct {
		Line
		Name                                string
		Params                              []string
		Defaults                            []Expr
		Body                                *Body
		UsesCaller, UsesVarargs, UsesKwargs bool
	}
	// CallBlock calls a macro, and gives it another as its caller.
	CallBlock struct {
		Line
		Call   *Call
		Caller *Macro
	}
	// Block is a part that a template which extends this one may replace.
	Block struct {
		Line
		Name             string
		Body             *Body
		Scoped, Required bool
	}
	// Extends names the parent template.
	Extends struct {
		Line
		Name Expr
	}
	// Include prints another template.
	Include struct {
		Line
		Name                       Expr
		IgnoreMissing, WithContext bool
	}
	// Import binds another template to the name As, or else some of its Names.
	Import struct {
		Line
		Name        Expr
		As          string
		Names       []Alias
		WithContext bool
	}
)

// Branch is one part of an If. That of else has no condition.
type Branch struct {
	Condition  Expr
	Statements []Statement
}

// Alias is "Name as As".
type Alias struct{ Name, As string }

// The expressions.
type (
	// Literal is a string, a number, a bool or none.
	Literal struct {
		Line
		Value starlark.Value
	}
	// Name is a variable.
	Name struct {
		Line
		Name string
	}
	// List is a list or a tuple.
	List struct {
		Line
		Items []Expr
		Tuple bool
	}
	// Dict is {key: value}.
	Dict struct {
		Line
		Keys, Values []Expr
	}
	// Attribute is Of.Name.
	Attribute struct {
		Line
		Of   Expr
		Name string
	}
	// Index is Of[Key].
	Index struct {
		Line
		Of, Key Expr
	}
	// Slice is Of[Start:Stop:Step], each of which may be nil.
	Slice struct {
		Line
		Of, Start, Stop, Step Expr
	}
	// Unary is not, - or +.
	Unary struct {
		Line
		Operator string
		Operand  Expr
	}
	// Binary is arithmetic, ~, and or or.
	Binary struct {
		Line
		Operator    string
		Left, Right Expr
	}
	// Comparison is a chain such as a < b <= c, with one more operand than operators.
	Comparison struct {
		Line
		Operators []string
		Operands  []Expr
	}
	// Choice is "Then if Condition else Else". Else may be nil.
	Choice struct {
		Line
		Then, Condition, Else Expr
	}
	// Call is Function(...).
	Call struct {
		Line
		Function Expr
		Arguments
	}
	// Filter is Subject | Name(...). In a Capture it has no subject.
	Filter struct {
		Line
		Subject Expr
		Name    string
		Arguments
	}
	// Test is "Subject is Name(...)".
	Test struct {
		Line
		Subject Expr
		Name    string
		Arguments
	}
)

// Arguments are those of a call. Star and StarStar may be nil.
type Arguments struct {
	Positional     []Expr
	Keywords       []Keyword
	Star, StarStar Expr
}

// Keyword is Name=Value.
type Keyword struct {
	Name  string
	Value Expr
}
