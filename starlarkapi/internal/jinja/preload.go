package jinja

import (
	"maps"
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

// Preload checks a template that is to be rendered later, and loads every file that it may need then,
// in any branch. Those that are not there are an error only when they are reached.
//
// Lookup must give an error for a variable that is not known yet. For a file whose name does not follow
// from the others, it returns the place that names it; otherwise nil. Its error is an *Error.
func Preload(file *File, environment Environment) (unknown *Place, err error) {
	p := &preloader{run: newRun(file, environment), seen: map[*syntax.Template]bool{}, assigned: map[string]bool{}}
	defer p.run.finish(&err)
	p.rehearse(p.first(file))
	return p.unknown, nil
}

type preloader struct {
	run      *run
	seen     map[*syntax.Template]bool
	assigned map[string]bool // by any template that was seen
	unknown  *Place
}

func (p *preloader) first(file *File) *template {
	t := p.run.parseFirst(file, syntax.Defaults())
	p.visit(t)
	return t
}

func (p *preloader) visit(t *template) {
	if p.seen[t.Template] {
		return
	}
	p.seen[t.Template] = true
	maps.Copy(p.assigned, t.Assigned)
	r := p.run
	for _, expr := range t.Loads {
		r.place = Place{t.file.name, expr.At()}
		for _, name := range p.names(t, expr) {
			if other := r.template(name, true); other != nil {
				r.within(other.file.name, func() { p.visit(other) })
			}
		}
	}
	for _, call := range t.Calls {
		callee, _ := call.Function.(*syntax.Name)
		kind, isLiteral := literalArgument(call.Arguments, 0)
		if callee != nil && isLiteral && slices.Contains([]string{"lookup", "query", "q"}, callee.Name) {
			p.visitLookup(t, kind, call)
		}
	}
}

func (p *preloader) visitLookup(t *template, kind string, call *syntax.Call) {
	r := p.run
	r.place = Place{t.file.name, call.At()}
	if _, fault := find("lookup", builtins().lookups, kind); fault != nil {
		panic(fault)
	}
	if shortName(kind) == "env" {
		r.environmentVariables() // to refuse it now, if there are none
	}
	folder := map[string]Folder{"file": Files, "template": Templates}[shortName(kind)]
	if folder == "" {
		return
	}
	for _, name := range p.names(t, &syntax.List{Line: call.Line, Items: call.Positional[1:]}) {
		if file := r.load(folder, r.str(name)); file != nil && folder == Templates {
			options := r.options
			r.within(file.name, func() { p.first(file) })
			r.options = options
		}
	}
}

// names returns the names that an expression may give.
func (p *preloader) names(t *template, expr syntax.Expr) []value {
	r := p.run
	defer r.leave(r.enter(expr.At()))
	if choice, ok := expr.(*syntax.Choice); ok && choice.Else != nil {
		return append(p.names(t, choice.Then), p.names(t, choice.Else)...)
	}
	names, known := p.evaluate(expr)
	if !known && p.unknown == nil {
		p.unknown = &Place{t.file.name, expr.At()}
	}
	return names
}

func (p *preloader) evaluate(expr syntax.Expr) (names []value, known bool) {
	r := p.run
	fault := p.try(func(s *scope) {
		result := defined(r.eval(s, expr))
		if is[*list](result) {
			names = r.items(result)
		} else {
			names = []value{result}
		}
	})
	return names, fault == nil
}

// rehearse runs each outermost statement as far as the known variables allow, and fails if it
// needs a variable that is not given, or a file that is not there.
func (p *preloader) rehearse(t *template) {
	r := p.run
	if t.Extends || len(t.Blocks) > 0 {
		return
	}
	r.place.File = t.file.name
	for i := range t.Body.Statements {
		fault := p.try(func(s *scope) { r.execute(s, t.Body.Statements[i:i+1], r.newOutput()) })
		if fault != nil && (fault.Variable != "" || fault.missingFile) {
			panic(fault)
		}
	}
}

// try runs a part of a template on its own, without the names that the rest may assign.
func (p *preloader) try(part func(*scope)) *Error {
	r := p.run
	r.variables = &variables{known: map[string]value{}, lookup: func(name string) (starlark.Value, error) {
		if p.assigned[name] {
			fail("%s may be the template's own", name)
		}
		return r.environment.Lookup(name)
	}}
	fault := r.attempt(func() { part(&scope{page: newPage(nil, r.variables)}) })
	check(r.environment.Meter.Charge(1)) // a limit that stopped the part stops the rest too
	return fault
}
