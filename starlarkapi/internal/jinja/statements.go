package jinja

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

func (r *run) execute(s *scope, statements []syntax.Statement, out *output) {
	for _, statement := range statements {
		outerLine := r.enter(statement.At())
		r.statement(s, statement, out)
		r.leave(outerLine)
	}
}

func (r *run) statement(s *scope, statement syntax.Statement, out *output) {
	switch n := statement.(type) {
	case *syntax.Text:
		if !s.muted() {
			out.print(starlark.String(n.Text))
		}
	case *syntax.Print:
		if !s.muted() {
			out.print(r.adopt(r.eval(s, n.Value)))
		}
	case *syntax.If:
		for _, branch := range n.Branches {
			if branch.Condition == nil || r.holds(s, branch.Condition) {
				r.execute(s, branch.Statements, out)
				return
			}
		}
	case *syntax.For:
		r.forStatement(s, n, out)
	case *syntax.Set:
		r.assign(s, n.Target, r.eval(s, n.Value))
	case *syntax.Capture:
		r.capture(s, n, out)
	case *syntax.With:
		inner := s.inner(n.Body)
		for i, target := range n.Targets {
			r.assign(inner, target, r.eval(s, n.Values[i]))
		}
		r.execute(inner, n.Body.Statements, out)
	case *syntax.Macro:
		s.set(n.Name, &macro{definition: n, scope: s, file: r.place.File})
	case *syntax.CallBlock:
		callee, given := r.eval(s, n.Call.Function), r.arguments(s, n.Call.Arguments)
		given.add("caller", &macro{definition: n.Caller, scope: s, file: r.place.File})
		out.print(r.call(callee, given))
	case *syntax.Block:
		r.placeBlock(s, n, out)
	case *syntax.Extends:
		if s.page.parent != nil {
			fail("a template can extend only one other")
		}
		s.page.extend(r.template(r.eval(s, n.Name), false))
	case *syntax.Include:
		r.include(s, n, out)
	case *syntax.Import:
		r.importModule(s, n)
	}
}

// collect runs a body and returns what it prints.
func (r *run) collect(s *scope, body *syntax.Body) value {
	out := r.newOutput()
	r.execute(s, body.Statements, out)
	return out.result()
}

func (r *run) capture(s *scope, n *syntax.Capture, out *output) {
	inner := s.inner(n.Body)
	if n.Target != nil {
		inner = s.captured(n.Body)
	}
	result := r.collect(inner, n.Body)
	for _, filter := range n.Filters {
		result = r.filter(filter.Name, result, r.arguments(inner, filter.Arguments))
	}
	if n.Target == nil {
		out.print(result)
	} else {
		r.assign(s, n.Target, result)
	}
}
