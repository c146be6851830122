// Package rewrite turns the operations of a Starlark syntax tree into calls of hidden functions.
//
// The interpreter lets no value take part in ==, `if` or "%s" % x, and cannot bound what an operator
// allocates. After the rewrite each such operation calls a predeclared function whose name starts
// with "$", which no script can spell or shadow. Each call is placed where its operator was.
package rewrite

import (
	"fmt"

	"go.starlark.net/syntax"
)

// The hidden functions, beside those that [Binary] and [Unary] name.
const (
	Condition = "$condition" // (x, keyword): x, if its truth is known
	Iterate   = "$iterate"   // (x, n): x, if it can be looped over with n variables; 0 means no unpacking
	Spread    = "$spread"    // (x): x, if it can follow * or ** in a call
	SpreadFor = "$spreadfor" // (x, function): the same, after ** in a call of jinja
	Unpack    = "$unpack"    // (x, n): a sequence of x's n items
	Key       = "$key"       // (x): x as a dict key
	Target    = "$target"    // (x): what to assign an item of x through
	Attribute = "$attribute" // (x, name): x.name
	Index     = "$index"     // (x, i): x[i]
	Slice     = "$slice"     // (x, low, high, step): x[low:high:step]
	Drop      = "$drop"      // (x): None, unless x is of no use when nothing keeps it
	None      = "$None"      // not a function: None, whatever the script has done with that name
)

// Binary names the hidden function (x, y) for a binary or an augmented operator.
func Binary(op syntax.Token) string { return "$x" + op.String() + "y" }

// Unary names the hidden function (x) for a unary operator.
func Unary(op syntax.Token) string { return "$" + op.String() + "x" }

// MaxDepth bounds the depth of a syntax tree, which later passes walk by recursion.
const MaxDepth = 5000

// CallSite says where a call's arguments were written.
type CallSite struct {
	Positional []syntax.Position
	Keywords   []*syntax.Ident
}

// Place is a line and a column of the file.
type Place struct{ Line, Column int32 }

// PlaceOf returns the line and column of pos.
func PlaceOf(pos syntax.Position) Place { return Place{pos.Line, pos.Col} }

// File rewrites file in place. It returns the script's own calls, by the place that a stack frame
// gives for them, which is the start of the function's name.
func File(file *syntax.File) (map[Place]CallSite, error) {
	r := rewriter{calls: map[Place]CallSite{}, statement: syntax.MakePosition(&file.Path, 1, 1)}
	file.Stmts = r.statements(file.Stmts)
	return r.calls, r.err
}

type rewriter struct {
	calls     map[Place]CallSite
	depth     int
	statement syntax.Position // of the last operator or keyword passed
	err       error
}

// enter reports whether there is room for another level, which the caller must then leave.
func (r *rewriter) enter() bool {
	if r.depth >= MaxDepth && r.err == nil {
		r.err = syntax.Error{Pos: r.statement, Msg: fmt.Sprintf("more than %d operators or branches are chained or nested here", MaxDepth)}
	}
	if r.err != nil {
		return false
	}
	r.depth++
	return true
}

func (r *rewriter) leave() { r.depth-- }

func (r *rewriter) statements(list []syntax.Stmt) []syntax.Stmt {
	if !r.enter() {
		return nil
	}
	defer r.leave()
	var out []syntax.Stmt
	for _, statement := range list {
		switch s := statement.(type) {
		case *syntax.AssignStmt:
			out = append(out, r.assignment(s)...)
		case *syntax.DefStmt:
			r.parameters(s.Params)
			s.Body = r.statements(s.Body)
		case *syntax.ExprStmt:
			s.X = r.dropped(s.X)
		case *syntax.IfStmt:
			r.statement = s.If
			s.Cond = r.condition(s.Cond, "if")
			s.True = r.statements(s.True)
			s.False = r.statements(s.False)
		case *syntax.ForStmt:
			s.X = r.iterated(s.X, s.Vars)
			s.Vars = r.target(s.Vars)
			s.Body = r.statements(s.Body)
		case *syntax.WhileStmt:
			s.Cond, s.Body = r.condition(s.Cond, "while"), r.statements(s.Body)
		case *syntax.ReturnStmt:
			s.Result = r.expression(s.Result)
		}
		out = append(out, statement)
	}
	return out
}

// dropped rewrites an expression whose value is not used. A method's is left alone: it may be pop's.
func (r *rewriter) dropped(x syntax.Expr) syntax.Expr {
	if made, ok := x.(*syntax.CallExpr); ok {
		if function, ok := made.Fn.(*syntax.Ident); ok {
			return call(Drop, function.NamePos, r.expression(x))
		}
	}
	return r.expression(x)
}

// assignment makes s a plain assignment, and returns the statements that must come before it.
func (r *rewriter) assignment(s *syntax.AssignStmt) (before []syntax.Stmt) {
	s.RHS = r.expression(s.RHS)
	if s.Op == syntax.EQ {
		if n := len(items(s.LHS)); n > 0 && items(s.RHS) == nil {
			s.RHS = call(Unpack, s.OpPos, s.RHS, number(s.OpPos, n))
		}
		s.LHS = r.target(s.LHS)
		return nil
	}
	var old syntax.Expr
	switch left := unparen(s.LHS).(type) {
	case *syntax.Ident:
		old = name(left.Name, left.NamePos)
	case *syntax.IndexExpr: // x and i are evaluated once
		at := left.Lbrack
		before = []syntax.Stmt{
			&syntax.AssignStmt{OpPos: at, Op: syntax.EQ, LHS: name("$container", at), RHS: r.expression(left.X)},
			&syntax.AssignStmt{OpPos: at, Op: syntax.EQ, LHS: name("$item", at), RHS: r.expression(left.Y)},
		}
		old = call(Index, at, name("$container", at), name("$item", at))
		left.X, left.Y = call(Target, at, name("$container", at)), name("$item", at)
	default: // no value has a field that can be set, so this fails anyway
		s.LHS = r.target(s.LHS)
		return nil
	}
	s.Op, s.RHS = syntax.EQ, call(Binary(s.Op), s.OpPos, old, s.RHS)
	return before
}

func (r *rewriter) target(target syntax.Expr) syntax.Expr {
	switch t := unparen(target).(type) {
	case *syntax.Ident:
	case *syntax.IndexExpr:
		t.X, t.Y = call(Target, t.Lbrack, r.expression(t.X)), r.expression(t.Y)
	case *syntax.DotExpr:
		t.X = r.expression(t.X)
	case *syntax.ListExpr, *syntax.TupleExpr:
		for _, item := range items(t) {
			r.target(item)
		}
	default:
		r.expression(t)
		if r.err == nil {
			r.err = syntax.Error{Pos: syntax.Start(t), Msg: "cannot assign to this expression"}
		}
	}
	return target
}

func (r *rewriter) parameters(parameters []syntax.Expr) {
	for _, parameter := range parameters {
		if withDefault, ok := parameter.(*syntax.BinaryExpr); ok {
			withDefault.Y = r.expression(withDefault.Y)
		}
	}
}

func items(e syntax.Expr) []syntax.Expr {
	switch e := unparen(e).(type) {
	case *syntax.ListExpr:
		return e.List
	case *syntax.TupleExpr:
		return e.List
	}
	return nil
}

func unparen(e syntax.Expr) syntax.Expr {
	if paren, ok := e.(*syntax.ParenExpr); ok {
		return unparen(paren.X)
	}
	return e
}
