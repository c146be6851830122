package jinja

import (
	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

// page is what a template shares with those that it extends.
type page struct {
	// shared has what their outermost bodies assign, which is all that blocks see.
	shared    *scope
	exported  map[string]bool
	variables *variables // nil without context
	// blocks has the definitions of each block, the one that counts first.
	blocks map[string][]block
	// parent is the template to render next, once extends has run.
	parent *template
}

type block struct {
	file string
	*syntax.Block
}

func newPage(inherited *scope, variables *variables) *page {
	return &page{shared: inherited, exported: map[string]bool{}, variables: variables, blocks: map[string][]block{}}
}

func (p *page) extend(parent *template) {
	p.parent = parent
	for name, definition := range parent.Blocks {
		p.blocks[name] = append(p.blocks[name], block{parent.file.name, definition})
	}
}

// render runs a template, and then those that it extends.
func (r *run) render(p *page, t *template, out *output) {
	p.extend(t)
	r.renderParent(p, out)
}

func (r *run) renderParent(p *page, out *output) {
	t := p.parent
	p.parent = nil
	r.charge(len(t.Blocks))
	r.execute(&scope{hidden: t.Body.Hidden, outer: p.shared, page: p, top: true, direct: true}, t.Body.Statements, out)
	if p.parent != nil {
		r.within(p.parent.file.name, func() { r.renderParent(p, out) })
	}
}

// placeBlock prints the definition that counts of the block that stands here.
func (r *run) placeBlock(s *scope, n *syntax.Block, out *output) {
	if s.top && s.muted() {
		return
	}
	definitions := s.page.blocks[n.Name]
	if n.Required && len(definitions) == 1 {
		fail("the block %s is required, but no template defines it", n.Name)
	}
	outer := s.blockOuter()
	if n.Scoped {
		outer = r.visible(s)
	}
	r.runBlock(s.page, outer, definitions, out)
}

// blockOuter returns the names that a block inside s sees.
func (s *scope) blockOuter() *scope {
	for s.outer != nil {
		s = s.outer
	}
	return s
}

func (r *run) runBlock(p *page, outer *scope, definitions []block, out *output) {
	first := definitions[0]
	s := &scope{hidden: first.Body.Hidden, outer: outer, page: p}
	if len(definitions) > 1 {
		s.set("super", r.blockFunction(p, outer, definitions[1:]))
	} else {
		s.set("super", r.missing("no template that this one extends has the block %s", first.Name))
	}
	r.within(first.file, func() { r.execute(s, first.Body.Statements, out) })
}

// blockFunction is super, or an attribute of self.
func (r *run) blockFunction(p *page, outer *scope, definitions []block) value {
	result := method(definitions[0].Name, nil, function{"", func(r *run, _ *call) value {
		out := r.newOutput()
		r.runBlock(p, outer, definitions, out)
		return out.result()
	}})
	result.attribute = func(name string) value {
		if name != "super" || len(definitions) == 1 {
			return nil
		}
		return r.blockFunction(p, outer, definitions[1:])
	}
	return result
}

func (r *run) self(s *scope) value {
	return &object{kind: "TemplateReference", attribute: func(name string) value {
		if definitions := s.page.blocks[name]; definitions != nil {
			return r.blockFunction(s.page, s.blockOuter(), definitions)
		}
		return nil
	}}
}

func (r *run) include(s *scope, n *syntax.Include, out *output) {
	t := r.template(r.eval(s, n.Name), n.IgnoreMissing)
	if t == nil {
		return
	}
	p := newPage(&scope{}, nil)
	if n.WithContext {
		p = newPage(r.visible(s), s.page.variables)
	}
	r.within(t.file.name, func() { r.render(p, t, out) })
}

func (r *run) importModule(s *scope, n *syntax.Import) {
	name := r.eval(s, n.Name)
	if is[*list](name) {
		fail("import takes one name")
	}
	t := r.template(name, false)
	p := r.modules[t.file]
	if p == nil || n.WithContext {
		p = newPage(&scope{}, nil)
		if n.WithContext {
			p = newPage(r.visible(s), s.page.variables)
		}
		r.within(t.file.name, func() { r.render(p, t, r.newOutput()) })
	}
	if !n.WithContext {
		r.modules[t.file] = p
	}
	if n.As != "" {
		s.setImported(n.As, &object{kind: "TemplateModule", attribute: p.export})
	}
	for _, alias := range n.Names {
		v := p.export(alias.Name)
		if v == nil {
			v = r.missing("the imported template does not define %s", alias.Name)
		}
		s.setImported(alias.As, v)
	}
}

// setImported sets a name that whoever imports this template in turn does not see.
func (s *scope) setImported(name string, v value) {
	s.set(name, v)
	if s.top {
		delete(s.page.exported, name)
	}
}

// export returns a macro or variable of an imported template, or nil.
func (p *page) export(name string) starlark.Value {
	if !p.exported[name] {
		return nil
	}
	return p.shared.names[name]
}
