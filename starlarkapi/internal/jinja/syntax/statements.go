package syntax

import (
	"slices"
	"strings"
)

// statements parses up to a tag that starts with one of the ends, and leaves that word to be read.
// Without ends it parses the rest of the file.
func (p *parser) statements(opening token, ends ...string) []Statement {
	p.descend()
	defer p.ascend()
	var all []Statement
	for {
		switch next := p.next(); next.kind {
		case plainText:
			all = append(all, &Text{Line(next.line), next.text})
		case variableStart:
			all = append(all, &Print{p.line(), p.tuple(p.expression)})
			p.endTag()
		case blockStart:
			if p.peek().is(ends...) {
				return all
			}
			all = append(all, p.statement(opening, ends))
			p.endTag()
		default:
			if len(ends) > 0 {
				fail(opening.line, "this %s has no %s", opening.text, ends[0])
			}
			return all
		}
	}
}

// inside parses from the end of a block's opening tag, as statements does.
func (p *parser) inside(opening token, ends ...string) []Statement {
	p.accept(":")
	p.endTag()
	return p.statements(opening, ends...)
}

// closedBody parses the rest of a block whose frame has been entered, with the word that ends it.
func (p *parser) closedBody(opening token) *Body {
	body := p.leave(p.inside(opening, "end"+opening.text))
	p.next()
	return body
}

func (p *parser) statement(enclosing token, ends []string) Statement {
	tag, line := p.peek(), p.line()
	switch p.name() {
	case "if":
		return p.ifStatement(tag)
	case "for":
		return p.forStatement(tag)
	case "set":
		return p.setStatement(tag)
	case "filter":
		filters := p.filters(p.filter(nil))
		p.enter(p.frame)
		return &Capture{line, nil, filters, p.closedBody(tag)}
	case "with":
		return p.withStatement(tag)
	case "macro":
		macro := &Macro{Line: line, Name: p.assignedName()}
		p.enter(p.frame)
		p.signature(macro)
		return p.macroBody(tag, macro)
	case "call":
		return p.callStatement(tag)
	case "block":
		return p.blockStatement(tag)
	case "print":
		return &Print{line, p.expression()}
	case "extends":
		if p.frame.previous != nil {
			fail(tag.line, "extends cannot be inside a loop, a macro or a block")
		}
		p.template.Extends = true
		return &Extends{line, p.templateName()}
	case "include":
		return &Include{line, p.templateName(), p.accept("ignore", "missing"), p.context(true)}
	case "import":
		name := p.templateName()
		p.expect("as")
		return &Import{Line: line, Name: name, As: p.assignedName(), WithContext: p.context(false)}
	case "from":
		return p.fromStatement(line)
	}
	refuseTag(tag, enclosing, ends)
	return nil
}

func refuseTag(tag, enclosing token, ends []string) {
	closes := strings.HasPrefix(tag.text, "end") || tag.is("else", "elif")
	switch {
	case tag.is("do"):
		failWithHint(tag.line, "write {% set _ = ... %}", "the tag do is an extension of Jinja, which is not supported")
	case tag.is("break", "continue"):
		failWithHint(tag.line, "choose the items with {% for item in items if ... %}", "the tag %s is an extension of Jinja, which is not supported", tag.text)
	case tag.is("autoescape", "trans", "debug"):
		fail(tag.line, "the tag %s is not supported", tag.text)
	case closes && len(ends) > 0:
		fail(tag.line, "unexpected %s: the %s on line %d needs its %s first", tag.text, enclosing.text, enclosing.line, ends[0])
	case closes:
		fail(tag.line, "unexpected %s: no block is open", tag.text)
	}
	fail(tag.line, "there is no tag named %s", tag.text)
}

func (p *parser) ifStatement(tag token) Statement {
	statement := &If{Line: Line(tag.line)}
	p.frame.conditions++
	for more := true; more; more = p.accept("elif") {
		statement.Branches = append(statement.Branches, Branch{p.tuple(p.or), p.inside(tag, "endif", "elif", "else")})
	}
	if p.accept("else") {
		statement.Branches = append(statement.Branches, Branch{nil, p.inside(tag, "endif")})
	}
	p.frame.conditions--
	p.next()
	return statement
}

func (p *parser) forStatement(tag token) Statement {
	loop := &For{Line: Line(tag.line), Target: p.tuple(p.target)}
	p.expect("in")
	loop.Items = p.tuple(p.or)
	if p.accept("if") {
		p.enter(p.frame)
		loop.Condition = p.expression()
		p.leave(nil)
	}
	loop.Recursive = p.accept("recursive")
	p.enter(p.frame)
	p.noteTarget(loop.Target)
	reads := p.reads["loop"]
	statements := p.inside(tag, "endfor", "else")
	if p.frame.body.Hidden["loop"] {
		fail(tag.line, "a loop cannot assign to the name loop")
	}
	loop.Body, loop.UsesLoop = p.leave(statements), loop.Recursive || p.reads["loop"] > reads
	if p.next().is("else") {
		p.enter(p.frame)
		loop.Else = p.closedBody(tag)
	}
	return loop
}

func (p *parser) setStatement(tag token) Statement {
	line := Line(tag.line)
	target := p.tuple(p.targetOrAttribute)
	defer p.noteTarget(target)
	if p.accept("=") {
		return &Set{line, target, p.tuple(p.expression)}
	}
	filters := p.filters()
	p.enter(p.frame)
	return &Capture{line, target, filters, p.closedBody(tag)}
}

// filters adds those that follow, each after a bar.
func (p *parser) filters(filters ...*Filter) []*Filter {
	for p.accept("|") {
		filters = append(filters, p.filter(nil))
	}
	return filters
}

func (p *parser) withStatement(tag token) Statement {
	statement := &With{Line: Line(tag.line)}
	for p.peek().kind != tagEnd {
		if len(statement.Targets) > 0 {
			p.expect(",")
		}
		statement.Targets = append(statement.Targets, p.tuple(p.target))
		p.expect("=")
		statement.Values = append(statement.Values, p.expression())
	}
	p.enter(p.frame)
	p.noteTarget(&List{Items: statement.Targets})
	statement.Body = p.closedBody(tag)
	return statement
}

// target parses a name to assign to, or several in brackets.
func (p *parser) target() Expr {
	line := p.line()
	if p.accept("(") {
		p.descend()
		defer p.ascend()
		inner := p.tuple(p.target)
		p.expect(")")
		return inner
	}
	name := p.name()
	if constant(name) != nil {
		fail(line.At(), "cannot assign to %s", name)
	}
	return &Name{line, name}
}

func (p *parser) targetOrAttribute() Expr {
	target := p.target()
	if name, ok := target.(*Name); ok && p.accept(".") {
		p.noteRead(name.Name)
		return &Attribute{name.Line, name, p.name()}
	}
	return target
}

func (p *parser) assignedName() string {
	if p.peek().kind != word {
		p.unexpected("a name")
	}
	target := p.target()
	p.noteTarget(target)
	return target.(*Name).Name
}

func (p *parser) signature(macro *Macro) {
	p.expect("(")
	for !p.accept(")") {
		if len(macro.Params) > 0 {
			p.expect(",")
		}
		if p.frame.body.Hidden[p.peek().text] {
			fail(p.peek().line, "the parameter %s is named twice", p.peek().text)
		}
		macro.Params = append(macro.Params, p.assignedName())
		if p.accept("=") {
			macro.Defaults = append(macro.Defaults, p.expression())
		} else if len(macro.Defaults) > 0 {
			fail(p.peek().line, "a parameter without a default cannot follow one that has a default")
		}
	}
}

func (p *parser) macroBody(tag token, macro *Macro) *Macro {
	caller, varargs, kwargs := p.reads["caller"], p.reads["varargs"], p.reads["kwargs"]
	macro.Body = p.closedBody(tag)
	uses := func(name string, before int) bool {
		return p.reads[name] > before && !slices.Contains(macro.Params, name) && !macro.Body.Hidden[name]
	}
	macro.UsesCaller = uses("caller", caller)
	macro.UsesVarargs = uses("varargs", varargs)
	macro.UsesKwargs = uses("kwargs", kwargs)
	return macro
}

func (p *parser) callStatement(tag token) Statement {
	caller := &Macro{Line: Line(tag.line), Name: "caller"}
	p.enter(p.frame)
	inner := p.frame
	if p.sees("(") {
		p.signature(caller)
	}
	p.frame = inner.outer
	call, ok := p.expression().(*Call)
	if !ok {
		fail(tag.line, "expected a call of a macro")
	}
	p.frame = inner
	return &CallBlock{caller.Line, call, p.macroBody(tag, caller)}
}

func (p *parser) blockStatement(tag token) Statement {
	block := &Block{Line: Line(tag.line), Name: p.name(), Scoped: p.accept("scoped"), Required: p.accept("required")}
	if p.template.Blocks[block.Name] != nil {
		fail(tag.line, "the block %s is defined twice", block.Name)
	}
	p.template.Blocks[block.Name] = block
	if block.Scoped {
		p.reads["loop"]++ // whatever replaces the block may read it
	}
	p.enter(nil)
	block.Body = p.closedBody(tag)
	p.accept(block.Name)
	for _, statement := range block.Body.Statements {
		if text, ok := statement.(*Text); block.Required && (!ok || trimLeft(text.Text) != "") {
			fail(tag.line, "a required block must be empty")
		}
	}
	return block
}

func (p *parser) templateName() Expr {
	name := p.expression()
	p.template.Loads = append(p.template.Loads, name)
	return name
}

// context parses "with context" or "without context".
func (p *parser) context(fallback bool) bool {
	return p.accept("with", "context") || !p.accept("without", "context") && fallback
}

func (p *parser) fromStatement(line Line) Statement {
	statement := &Import{Line: line, Name: p.templateName()}
	p.expect("import")
	for more := true; more && !p.sees("with", "context") && !p.sees("without", "context"); more = p.accept(",") {
		name := p.name()
		if strings.HasPrefix(name, "_") {
			fail(line.At(), "a name that starts with _ cannot be imported")
		}
		alias := Alias{name, name}
		if p.accept("as") {
			alias.As = p.assignedName()
		}
		p.noteAssigned(alias.As)
		statement.Names = append(statement.Names, alias)
	}
	statement.WithContext = p.context(false)
	return statement
}
