package terraform

import (
	"context"
	"fmt"

	"github.com/hashicorp/hcl/v2"
	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// scope is one instance of a module. As a node, it is the object of its outputs.
type scope struct {
	site
	config *config.Module
	// module is nil if its addresses have no prefix.
	module *runtime.Module
	// keyed is what the keyed addresses in it start with.
	keyed string
	// caller and block are nil for the module that the script calls, which has given instead.
	caller *site
	block  *config.Call
	given  map[string]given
	// siblings is the instances of block.
	siblings *group
	// after is read by the count or for_each of a call around it, or is nil.
	after *runtime.Expr

	cells     map[cellKey]*cell
	groups    map[*config.Repeated]*group
	providers map[config.ProviderKey]*runtime.ProviderConfig
	outputs   *term.Collection
}

type cellKey struct{ kind, name string }

// given is a value for a variable, and where it was written.
type given struct {
	node term.Node
	pos  runtime.Pos
}

// open completes a scope, and queues all that it declares.
func (u *unit) open(s *scope) *scope {
	s.site = site{unit: u, scope: s, address: s.prefix()}
	s.cells = map[cellKey]*cell{}
	s.groups = map[*config.Repeated]*group{}
	s.declareProviders()
	u.later(s.declareAll)
	return s
}

func (s *scope) prefix() string {
	if s.module == nil {
		return ""
	}
	return s.module.Address() + "/"
}

// declareAll also computes what nothing reads, so that its errors show, and so that late blocks find all done.
func (s *scope) declareAll() {
	for _, name := range s.config.Variables.Names {
		s.variable(name)
	}
	for _, name := range s.config.Locals.Names {
		s.local(name)
	}
	for _, name := range s.config.Resources.Names {
		if block := s.config.Resources.Get(name); s.resource(name).late != nil && block.Provider.Source != "" {
			s.provider(block.Provider, block.At) // so that a check finds an alias that is missing
		}
	}
	for _, name := range s.config.Calls.Names {
		s.call(name)
	}
	for _, name := range s.config.Outputs.Names {
		s.output(name)
	}
	for _, name := range s.config.Checks.Names {
		s.declareCheck(name)
	}
	s.declareMoves()
}

// named computes a value of the module once.
func (s *scope) named(kind, name string, at hcl.Range, compute func() term.Node) term.Node {
	key := cellKey{kind, name}
	c := s.cells[key]
	if c == nil {
		c = &cell{}
		s.cells[key] = c
	}
	if c.node != nil {
		return c.node
	}
	return s.force(c, s.address+kind+name, at, compute)
}

func (s *scope) local(name string) term.Node {
	local := s.config.Locals.Get(name)
	return s.named("local.", name, local.At, func() term.Node { return s.bounded(s.node(local.Value), local.At) })
}

func (s *scope) bounded(node term.Node, at hcl.Range) term.Node {
	if term.IsTooLarge(node.Whole(config.Pos(at)).Static) {
		s.hasRoom(at, config.Problem(at, "", "this value has more than a million items or 32 MiB of text, which is the limit"))
		return term.Failed()
	}
	return node
}

func (s *scope) variable(name string) term.Node {
	variable := s.config.Variables.Get(name)
	return s.named("var.", name, variable.At, func() term.Node {
		node := s.bounded(s.converted(name, variable), variable.At)
		if len(variable.Validations) == 0 {
			return node
		}
		s.cells[cellKey{"var.", name}].node = node // for its own validations
		waits := s.require(variable.Validations, s.address+"var."+name+" is not valid")
		if len(waits) == 0 {
			return node
		}
		return node.Whole(config.Pos(variable.At)).After(config.Pos(variable.At), waits)
	})
}

func (s *scope) givenFor(name string) (value given, found bool) {
	if s.caller == nil {
		value, found = s.given[name]
		return value, found
	}
	e := s.block.Arguments.Get(name)
	if e == nil {
		return given{}, false
	}
	return given{s.caller.node(e), config.Pos(e.At)}, true
}

// converted returns a variable's value with its type, its defaults and its secrecy.
func (s *scope) converted(name string, variable *config.Variable) term.Node {
	value, isGiven := s.givenFor(name)
	if isGiven && variable.Deprecation != "" && !value.node.Whole(value.pos).IsNull() {
		s.into.Warn(&runtime.Diagnostic{Pos: value.pos, Summary: "var." + name + " is deprecated: " + variable.Deprecation})
	}
	switch {
	case !isGiven && !variable.IsSensitive:
		return term.Constant(variable.Default)
	case !isGiven:
		value = given{term.Constant(variable.Default), config.Pos(variable.At)}
	case variable.Type == cty.DynamicPseudoType && variable.Nullable && !variable.IsSensitive:
		return value.node
	}
	refuse := func(format string, args ...any) error {
		notes := []runtime.Note{{Pos: config.Pos(variable.At), Text: "it is declared here"}}
		return &runtime.Diagnostic{Pos: value.pos, Summary: fmt.Sprintf(format, args...), Notes: notes}
	}
	whole := value.node.Whole(value.pos)
	result, err := term.Derive(value.pos, func(_ context.Context, inputs []cty.Value) (cty.Value, error) {
		v := inputs[0]
		if !variable.Nullable && v.IsNull() {
			v = variable.Default
		}
		if v == cty.NilVal {
			return v, refuse("var.%s cannot be null", name)
		}
		converted, err := variable.Convert(v)
		switch {
		case err != nil && (variable.IsSensitive || v.ContainsMarked()):
			return v, refuse("this value does not fit the type of var.%s", name)
		case err != nil:
			return v, refuse("this value does not fit the type of var.%s: %v", name, err)
		case variable.IsSensitive:
			return sensitive(converted), nil
		}
		return converted, nil
	}, whole)
	// Items may turn out to have one type only once those of resources' attributes are known.
	if err != nil && (whole.IsConstant() || !variable.Type.HasDynamicTypes()) {
		s.fail(variable.At, err)
		return term.Failed()
	}
	if variable.IsSensitive && result.IsConstant() && !result.IsNull() {
		s.into.AddSecret(term.Plain(result.Static))
	}
	return result
}

func (s *scope) output(name string) term.Node {
	output := s.config.Outputs.Get(name)
	return s.named("output.", name, output.At, func() term.Node {
		pos := config.Pos(output.At)
		node := s.bounded(s.node(output.Value), output.At)
		if output.IsSensitive {
			node = node.Whole(pos).Apply(pos, sensitive)
		}
		declarations, reads := s.dependencies(output.DependsOn)
		declarations = append(declarations, s.require(output.Preconditions, "a precondition of "+s.address+"output."+name+" fails")...)
		if s.block != nil && len(s.block.DependsOn) > 0 { // even an output that reads no resource waits for that
			reads = append(reads, s.siblings.waits(s.caller.scope, &s.block.Repeated).all)
		}
		if len(declarations)+len(reads) == 0 {
			return node
		}
		return node.Whole(pos).After(pos, declarations, reads...)
	})
}

// Part implements [term.Node].
func (s *scope) Part(pos runtime.Pos, key cty.Value) term.Node {
	if key.Type() != cty.String || s.config.Outputs.Get(key.AsString()) == nil {
		return nil
	}
	return s.readOutput(pos, key.AsString())
}

// readOutput returns an output to a caller that names it.
func (s *scope) readOutput(pos runtime.Pos, name string) term.Node {
	if advice := s.config.Outputs.Get(name).Deprecation; advice != "" {
		s.into.Warn(&runtime.Diagnostic{Pos: pos, Summary: "output." + name + " is deprecated: " + advice})
	}
	return s.output(name)
}

// Whole implements [term.Node].
func (s *scope) Whole(pos runtime.Pos) *term.Term {
	if s.outputs == nil {
		names := s.config.Outputs.Names
		items := make([]term.Node, len(names))
		for i, name := range names {
			items[i] = s.output(name)
		}
		s.outputs = term.Object(names, items)
	}
	return s.outputs.Whole(pos)
}

// dependencies returns what a depends_on names: whole blocks, and the values of variables and locals.
func (s *scope) dependencies(list []*config.Expr) (declarations []runtime.Declaration, reads []*runtime.Expr) {
	for _, e := range list {
		switch ref := e.AsRef(); ref.Kind {
		case "resource":
			declarations = append(declarations, s.resource(ref.Name).declarations...)
		case "module":
			declarations = append(declarations, s.call(ref.Name).declarations...)
		case "var", "local":
			reads = append(reads, s.root(ref).Whole(config.Pos(e.At)).Expr())
		}
	}
	return declarations, reads
}

// groupOf returns the instances of the block that a part of an address names, or nil.
func (s *scope) groupOf(part config.TargetPart) *group {
	switch address := part.Type + "." + part.Name; {
	case part.Type == "" && s.config.Calls.Get(part.Name) != nil:
		return s.call(part.Name)
	case s.config.Resources.Get(address) != nil:
		return s.resource(address)
	}
	return nil
}

// call returns the instances of a module block.
func (s *scope) call(name string) *group {
	block := s.config.Calls.Get(name)
	g := s.group("module.", name, &block.Repeated, name, func(g *group, at *site) (term.Node, runtime.Declaration) {
		module := &runtime.Module{Pos: config.Pos(block.At), Parent: g.module, Name: config.WithKey(name, at.key)}
		at.address = module.Address()
		if !at.hasRoom(block.At, at.into.CheckRoomForModule()) {
			return term.Failed(), module
		}
		at.claim(block.At, at.address)
		at.into.Declared.Modules = append(at.into.Declared.Modules, module)
		at.later(func() {
			waits := g.waits(s, &block.Repeated)
			module.DependsOn, module.Inputs = waits.declarations, waits.reads
		})
		keyed := s.keyed + config.Keyed(name, at.key) + "/"
		return at.open(&scope{config: block.Module, module: module, keyed: keyed, caller: at, block: block, siblings: g, after: g.after}), module
	})
	if g.late != nil && g.late.Samples == nil {
		g.late.Samples = func() []*runtime.Resource { return s.samplesOf(block.Module) }
	}
	return g
}
