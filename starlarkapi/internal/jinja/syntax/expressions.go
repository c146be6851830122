package syntax

import (
	"strings"

	"go.starlark.net/starlark"
)

// tuple parses one item, or several with commas.
func (p *parser) tuple(item func() Expr) Expr {
	line, first := p.line(), item()
	if !p.sees(",") {
		return first
	}
	items := []Expr{first}
	for p.accept(",") && p.peek().kind != tagEnd && !p.sees(")") {
		items = append(items, item())
	}
	return &List{line, items, true}
}

func (p *parser) expression() Expr {
	p.descend()
	defer p.ascend()
	result := p.or()
	for p.sees("if") {
		choice := &Choice{Line: Line(p.next().line), Then: result, Condition: p.or()}
		if p.accept("else") {
			choice.Else = p.expression()
		}
		result = choice
	}
	return result
}

// binary parses operands with these operators between them. All group to the left, ** too.
func (p *parser) binary(operand func() Expr, operators ...string) Expr {
	left := operand()
	for p.peek().is(operators...) {
		sign := p.next()
		left = &Binary{Line(sign.line), sign.text, left, operand()}
	}
	return left
}

func (p *parser) or() Expr      { return p.binary(p.and, "or") }
func (p *parser) and() Expr     { return p.binary(p.not, "and") }
func (p *parser) sum() Expr     { return p.binary(p.concat, "+", "-") }
func (p *parser) concat() Expr  { return p.binary(p.product, "~") }
func (p *parser) product() Expr { return p.binary(p.power, "*", "/", "//", "%") }
func (p *parser) power() Expr   { return p.binary(p.filtered, "**") }

func (p *parser) not() Expr {
	line := p.line()
	if !p.accept("not") {
		return p.comparison()
	}
	p.descend()
	defer p.ascend()
	return &Unary{line, "not", p.not()}
}

func (p *parser) comparison() Expr {
	line, first := p.line(), p.sum()
	var operators []string
	var others []Expr
	for {
		switch {
		case p.peek().is("==", "!=", "<", "<=", ">", ">=", "in"):
			operators = append(operators, p.next().text)
		case p.accept("not", "in"):
			operators = append(operators, "not in")
		case len(operators) == 0:
			return first
		default:
			return &Comparison{line, operators, append([]Expr{first}, others...)}
		}
		others = append(others, p.sum())
	}
}

func (p *parser) filtered() Expr {
	result := p.unary()
	for {
		switch {
		case p.accept("|"):
			result = p.filter(result)
		case p.accept("is"):
			result = p.test(result)
		case p.sees("("):
			result = p.call(result)
		default:
			return result
		}
	}
}

func (p *parser) unary() Expr {
	if !p.peek().is("-", "+") {
		return p.postfix(p.primary())
	}
	p.descend()
	defer p.ascend()
	sign := p.next()
	return &Unary{Line(sign.line), sign.text, p.unary()}
}

// constant returns the value that a name always has, or nil.
func constant(name string) starlark.Value {
	switch name {
	case "true", "True":
		return starlark.True
	case "false", "False":
		return starlark.False
	case "none", "None":
		return starlark.None
	}
	return nil
}

func (p *parser) primary() Expr {
	line := p.line()
	switch {
	case p.peek().kind == word:
		name := p.name()
		if value := constant(name); value != nil {
			return &Literal{line, value}
		}
		p.noteRead(name)
		return &Name{line, name}
	case p.peek().isString():
		var text strings.Builder
		for p.peek().isString() {
			text.WriteString(string(p.next().value.(starlark.String)))
		}
		return &Literal{line, starlark.String(text.String())}
	case p.peek().kind == literal:
		return &Literal{line, p.next().value}
	case p.accept("(", ")"):
		return &List{line, nil, true}
	case p.accept("("):
		inner := p.tuple(p.expression)
		p.expect(")")
		return inner
	case p.accept("["):
		list := &List{Line: line}
		p.separated("]", func() { list.Items = append(list.Items, p.expression()) })
		return list
	case p.accept("{"):
		dict := &Dict{Line: line}
		p.separated("}", func() {
			dict.Keys = append(dict.Keys, p.expression())
			p.expect(":")
			dict.Values = append(dict.Values, p.expression())
		})
		return dict
	case p.sees("."):
		failWithHint(line.At(), "a Go template's {{.name}} is {{ name }} in Jinja; to keep it as text, put it between {% raw %} and {% endraw %}",
			"expected a value, but found a dot")
	}
	p.unexpected("a value")
	return nil
}

func (t token) isString() bool {
	_, ok := t.value.(starlark.String)
	return ok
}

func (p *parser) postfix(result Expr) Expr {
	for {
		line := p.line()
		switch {
		case p.accept("."):
			if _, isIndex := p.peek().value.(starlark.Int); isIndex {
				result = &Index{line, result, &Literal{line, p.next().value}}
			} else {
				result = &Attribute{line, result, p.name()}
			}
		case p.accept("["):
			result = p.subscript(line, result)
			p.expect("]")
		case p.sees("("):
			result = p.call(result)
		default:
			return result
		}
	}
}

func (p *parser) subscript(line Line, of Expr) Expr {
	bound := func() Expr {
		if p.peek().is(":", "]") {
			return nil
		}
		return p.expression()
	}
	slice := &Slice{Line: line, Of: of}
	if !p.sees(":") {
		slice.Start = p.tuple(p.expression)
	}
	if !p.accept(":") {
		return &Index{line, of, slice.Start}
	}
	slice.Stop = bound()
	if p.accept(":") {
		slice.Step = bound()
	}
	return slice
}

func (p *parser) call(function Expr) Expr {
	call := &Call{p.line(), function, p.arguments()}
	p.template.Calls = append(p.template.Calls, call)
	return call
}

// arguments parses those in brackets, if any come next.
func (p *parser) arguments() (all Arguments) {
	if !p.accept("(") {
		return all
	}
	p.separated(")", func() {
		switch {
		case all.StarStar != nil:
			p.unexpected(`")"`)
		case p.accept("**"):
			all.StarStar = p.expression()
		case all.Star == nil && p.accept("*"):
			all.Star = p.expression()
		case p.peek().kind == word && p.tokens[1].is("="):
			name := p.name()
			p.next()
			all.Keywords = append(all.Keywords, Keyword{name, p.expression()})
		case all.Star != nil || len(all.Keywords) > 0:
			p.unexpected("an argument with a name")
		default:
			all.Positional = append(all.Positional, p.expression())
		}
	})
	return all
}

func (p *parser) dottedName() string {
	parts := []string{p.name()}
	for p.accept(".") {
		parts = append(parts, p.name())
	}
	return strings.Join(parts, ".")
}

func (p *parser) filter(subject Expr) *Filter {
	filter := &Filter{p.line(), subject, p.dottedName(), p.arguments()}
	p.template.Filters = append(p.template.Filters, filter)
	return filter
}

func (p *parser) test(subject Expr) Expr {
	negated := p.accept("not")
	test := &Test{Line: p.line(), Subject: subject, Name: p.dottedName()}
	p.template.Tests = append(p.template.Tests, test)
	switch next := p.peek(); {
	case next.is("("):
		test.Arguments = p.arguments()
	case next.is("is"):
		fail(next.line, "one test cannot follow another")
	case next.kind == literal, next.is("[", "{"), next.kind == word && !next.is("else", "or", "and"):
		test.Positional = []Expr{p.postfix(p.primary())}
	}
	if negated {
		return &Unary{test.Line, "not", test}
	}
	return test
}
