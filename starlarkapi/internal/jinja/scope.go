package jinja

import (
	"maps"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

// variables are those that a template is given.
type variables struct {
	lookup func(name string) (starlark.Value, error)
	known  map[string]value
}

func (v *variables) get(r *run, name string) value {
	result, known := v.known[name]
	if known {
		return result
	}
	result = provided(v.lookup(name))
	if result != nil {
		result = r.ofVariables.adopt(result)
	} else if name == "ansible_managed" {
		result = starlark.String("Ansible managed")
	}
	v.known[name] = result
	return result
}

// scope holds the names that one body has assigned.
type scope struct {
	names  map[string]value
	hidden map[string]bool
	outer  *scope
	page   *page
	// top says that it is a template's outermost body, and direct that what it prints goes straight to the template's output.
	top, direct bool
}

// inner returns the scope of a body inside s.
func (s *scope) inner(body *syntax.Body) *scope {
	return &scope{hidden: body.Hidden, outer: s, page: s.page, direct: s.direct}
}

// captured is like inner, for a body whose output becomes a value.
func (s *scope) captured(body *syntax.Body) *scope {
	return &scope{hidden: body.Hidden, outer: s, page: s.page}
}

// muted reports whether s belongs to a template that extends another, and so prints nothing itself.
func (s *scope) muted() bool { return s.direct && s.page.parent != nil }

func (s *scope) set(name string, v value) {
	if s.names == nil {
		s.names = map[string]value{}
	}
	s.names[name] = v
	if s.top {
		s.page.shared.set(name, v)
		s.page.exported[name] = name[0] != '_'
	}
}

// visible copies the names that s sees, for another template.
func (r *run) visible(s *scope) *scope {
	if s == nil {
		return &scope{names: map[string]value{}}
	}
	copied := r.visible(s.outer)
	r.charge(len(s.names))
	maps.Copy(copied.names, s.names)
	delete(copied.names, "super")
	return copied
}

func (r *run) variable(s *scope, name string) value {
	for level := s; level != nil; level = level.outer {
		if v, ok := level.names[name]; ok {
			return v
		}
		if level.hidden[name] {
			missing := r.missing("%s is undefined", name)
			missing.reason.Hint = "the template assigns " + name + " further down, which hides any other value of that name"
			return missing
		}
	}
	if name == "self" {
		return r.self(s)
	}
	if s.page.variables != nil {
		if v := s.page.variables.get(r, name); v != nil {
			return v
		}
	}
	if v := global(name); v != nil {
		return v
	}
	missing := r.missing("%s is undefined", name)
	if s.page.variables == nil {
		missing.reason.Hint = `an imported template sees no variables, unless its import ends in "with context"`
	} else {
		missing.reason.Variable = name
	}
	return missing
}

func (r *run) assign(s *scope, target syntax.Expr, v value) {
	switch target := target.(type) {
	case *syntax.Name:
		s.set(target.Name, v)
	case *syntax.Attribute:
		holder, ok := defined(r.eval(s, target.Of)).(*namespace)
		if !ok {
			panic(errorf("only the attributes of a namespace can be set").withHint("to change a dict, write {% set _ = d.update({...}) %}"))
		}
		holder.fields.set(starlark.String(target.Name), v)
	case *syntax.List:
		items := r.elements(v)
		if len(items) != len(target.Items) {
			fail("cannot unpack %s of length %v into %d names", aType(v), len(items), len(target.Items))
		}
		for i, item := range items {
			r.assign(s, target.Items[i], item)
		}
	}
}
