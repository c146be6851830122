package jinja

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi/internal/jinja/syntax"
)

// macro is a macro with the scope that it was defined in.
type macro struct {
	internal
	definition *syntax.Macro
	scope      *scope
	file       string
}

func (*macro) Type() string { return "Macro" }

func (m *macro) attribute(name string) value {
	switch name {
	case "name":
		return starlark.String(m.definition.Name)
	case "arguments", "catch_kwargs", "catch_varargs", "caller", "explicit_caller":
		fail("a macro's %s is not supported", name)
	}
	return nil
}

func (r *run) callMacro(m *macro, given arguments) (result value) {
	n := m.definition
	s := m.scope.captured(n.Body)
	absent := r.bindMacro(s, n, given)
	r.within(m.file, func() {
		for _, i := range absent {
			if at := i - len(n.Params) + len(n.Defaults); at >= 0 {
				s.set(n.Params[i], r.eval(s, n.Defaults[at]))
			}
		}
		result = r.collect(s, n.Body)
	})
	return result
}

// bindMacro puts the arguments in s, and returns the indexes of the parameters that got none.
func (r *run) bindMacro(s *scope, n *syntax.Macro, given arguments) (absent []int) {
	keywords := slices.Clone(given.keywords)
	take := func(name string) value {
		i := slices.IndexFunc(keywords, func(k keyword) bool { return k.name == name })
		if i < 0 {
			return nil
		}
		v := keywords[i].value
		keywords = slices.Delete(keywords, i, i+1)
		return v
	}
	r.charge(len(n.Params) * (1 + len(keywords)))
	for i, name := range n.Params {
		if i < len(given.positional) {
			s.set(name, given.positional[i])
		} else if v := take(name); v != nil {
			s.set(name, v)
		} else {
			s.set(name, r.missing("the macro %s is not given its parameter %s", n.Name, name))
			absent = append(absent, i)
		}
	}
	if n.UsesCaller {
		caller := take("caller")
		if caller == nil || caller == starlark.None {
			caller = r.missing("the macro %s has no caller, since no {%% call %%} calls it", n.Name)
		}
		s.set("caller", caller)
	}
	if n.UsesKwargs {
		s.set("kwargs", keywordDict(keywords))
	} else if len(keywords) > 0 {
		fail("the macro %s does not take %q, or is given it twice", n.Name, keywords[0].name)
	}
	extra := given.positional[min(len(n.Params), len(given.positional)):]
	if n.UsesVarargs {
		s.set("varargs", newTuple(extra...))
	} else if len(extra) > 0 {
		fail("the macro %s takes at most %d arguments", n.Name, len(n.Params))
	}
	return absent
}
