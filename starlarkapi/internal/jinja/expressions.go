package jinja

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

func (r *run) eval(s *scope, expr syntax.Expr) value {
	outerLine := r.enter(expr.At())
	result := r.evalHere(s, expr)
	r.leave(outerLine)
	return result
}

func (r *run) holds(s *scope, condition syntax.Expr) bool { return truth(r.eval(s, condition)) }

func (r *run) evalHere(s *scope, expr syntax.Expr) value {
	switch n := expr.(type) {
	case *syntax.Literal:
		return n.Value
	case *syntax.Name:
		return r.variable(s, n.Name)
	case *syntax.List:
		if n.Tuple {
			return newTuple(r.evalAll(s, n.Items)...)
		}
		return newList(r.evalAll(s, n.Items))
	case *syntax.Dict:
		result := &dict{}
		for i, key := range n.Keys {
			result.set(r.eval(s, key), r.eval(s, n.Values[i]))
		}
		return result
	case *syntax.Attribute:
		of := r.eval(s, n.Of)
		if result := r.attributeOrItem(of, n.Name); result != nil {
			return result
		}
		return r.missing("%s is undefined: %s has no %s", describe(n), aType(of), n.Name)
	case *syntax.Index:
		of, key := r.eval(s, n.Of), r.eval(s, n.Key)
		return r.index(of, key)
	case *syntax.Slice:
		return r.slice(r.eval(s, n.Of), r.evalBound(s, n.Start), r.evalBound(s, n.Stop), r.evalBound(s, n.Step))
	case *syntax.Unary:
		return unary(n.Operator, r.eval(s, n.Operand))
	case *syntax.Binary:
		return r.evalBinary(s, n)
	case *syntax.Comparison:
		return starlark.Bool(r.evalComparison(s, n))
	case *syntax.Choice:
		if r.holds(s, n.Condition) {
			return r.eval(s, n.Then)
		}
		if n.Else == nil {
			return blank{}
		}
		return r.eval(s, n.Else)
	case *syntax.Call:
		return r.call(r.eval(s, n.Function), r.arguments(s, n.Arguments))
	case *syntax.Filter:
		return r.filter(n.Name, r.eval(s, n.Subject), r.arguments(s, n.Arguments))
	case *syntax.Test:
		return r.test(n.Name, r.eval(s, n.Subject), r.arguments(s, n.Arguments))
	}
	panic("jinja: an expression of an unknown kind")
}

func (r *run) evalAll(s *scope, exprs []syntax.Expr) []value {
	values := make([]value, len(exprs))
	for i, expr := range exprs {
		values[i] = r.eval(s, expr)
	}
	return values
}

func (r *run) evalBound(s *scope, bound syntax.Expr) value {
	if bound == nil {
		return starlark.None
	}
	return r.eval(s, bound)
}

func (r *run) evalBinary(s *scope, n *syntax.Binary) value {
	left := r.eval(s, n.Left)
	if n.Operator == "and" || n.Operator == "or" {
		if truth(left) == (n.Operator == "or") {
			return left
		}
		return r.eval(s, n.Right)
	}
	if n.Operator == "**" && isNumber(left) && r.compare(left, starlark.MakeInt(0)) < 0 && !is[*syntax.Literal](n.Right) && !isVariable(n.Left) {
		// Jinja gives Python "-2 ** n" without brackets, but works out "-2 ** 2" itself.
		panic(errorf("a negative number's power is not supported here").withHint("assign the number to a variable first"))
	}
	return r.binary(n.Operator, left, r.eval(s, n.Right))
}

func isVariable(expr syntax.Expr) bool {
	if attribute, ok := expr.(*syntax.Attribute); ok {
		return isVariable(attribute.Of)
	}
	return is[*syntax.Name](expr)
}

func (r *run) evalComparison(s *scope, n *syntax.Comparison) bool {
	left := r.eval(s, n.Operands[0])
	for i, operator := range n.Operators {
		right := r.eval(s, n.Operands[i+1])
		if !r.relation(operator, left, right) {
			return false
		}
		left = right
	}
	return true
}

// describe writes the end of a chain of attributes as the template has it.
func describe(n *syntax.Attribute) string {
	text := "." + n.Name
	for range 4 {
		switch of := n.Of.(type) {
		case *syntax.Name:
			return of.Name + text
		case *syntax.Attribute:
			n, text = of, "."+of.Name+text
		}
	}
	return "(...)" + text
}

func (r *run) arguments(s *scope, n syntax.Arguments) arguments {
	given := arguments{positional: r.evalAll(s, n.Positional)}
	if n.Star != nil {
		given.positional = r.grown(given.positional, r.elements(r.eval(s, n.Star))...)
	}
	r.charge(len(n.Keywords) * len(n.Keywords))
	for _, keyword := range n.Keywords {
		given.add(keyword.Name, r.eval(s, keyword.Value))
	}
	if n.StarStar == nil {
		return given
	}
	more, ok := defined(r.eval(s, n.StarStar)).(*dict)
	if !ok {
		fail("** takes a dict")
	}
	for key, item := range more.entries() {
		name, ok := asText(key)
		if !ok {
			fail("** takes a dict whose keys are strings")
		}
		r.charge(len(given.keywords))
		given.add(name, item)
	}
	return given
}
