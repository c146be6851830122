package terraform

import (
	"slices"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// maxDirectWaits is the length of a depends_on from which a block's instances share one wait for it.
const maxDirectWaits = 8

// resource returns the instances of a resource block or a data block.
func (s *scope) resource(address string) *group {
	block := s.config.Resources.Get(address)
	if g := s.groups[&block.Repeated]; g != nil {
		return g
	}
	stem := stemOf(block)
	g := s.group("", address, &block.Repeated, stem, func(g *group, at *site) (term.Node, runtime.Declaration) {
		if block.IsRemoteState() {
			return at.remoteState(g, block), nil
		}
		resource := &runtime.Resource{
			Pos: config.Pos(block.At), Module: g.module, Keyed: s.keyed + config.Keyed(stem, at.key),
			Type: config.BuiltInAs(block.Type), Name: config.WithKey(block.Name, at.key), Data: block.IsData, OnlyWarns: block.IsInCheck,
		}
		at.address = resource.Address()
		if !at.hasRoom(block.At, at.into.CheckRoomForResource()) {
			return term.Failed(), resource
		}
		at.claim(block.At, at.address)
		if block.Provider.Source != "" {
			resource.Provider = at.provider(block.Provider, block.At)
		}
		at.into.Declared.Resources = append(at.into.Declared.Resources, resource)
		own := &instance{site: at, block: block, resource: resource}
		at.self = own
		at.later(func() { own.fill(g) })
		if len(block.Postconditions) == 0 {
			return own, resource
		}
		return own.checked(), resource
	})
	if g.late != nil && g.late.Samples == nil {
		g.late.Samples = func() []*runtime.Resource { return s.appendSample(nil, block) }
	}
	return g
}

// stemOf returns the address of a block's instances within their module, less their keys.
func stemOf(block *config.Resource) string {
	return (&runtime.Resource{Type: config.BuiltInAs(block.Type), Name: block.Name, Data: block.IsData}).Address()
}

// checked declares the instance's postconditions, and returns it as those see it who wait for them.
func (n *instance) checked() *instance {
	outside := &instance{site: n.site, block: n.block, resource: n.resource, unchecked: n}
	for _, condition := range n.block.Postconditions {
		requirement := &runtime.Requirement{Condition: runtime.Const(runtime.Bool(true))}
		n.site.into.Declared.Requirements = append(n.site.into.Declared.Requirements, requirement)
		outside.postconditions = append(outside.postconditions, requirement)
		n.site.later(func() { n.site.fillRequirement(requirement, condition, "a postcondition of "+n.site.address+" fails") })
	}
	return outside
}

// fill gives the resource all that may refer to others.
func (n *instance) fill(g *group) {
	at, block, resource := n.site, n.block, n.resource
	resource.Lifecycle = runtime.Lifecycle{
		PreventDestroy: block.PreventDestroy, CreateBeforeDestroy: block.CreateBeforeDestroy, IgnoreChanges: block.IgnoreChanges,
	}
	if resource.Provider == nil {
		n.fillBuiltIn()
	} else {
		resource.Arguments, resource.ArgumentPos = at.arguments(block.Arguments)
	}
	waits := g.waits(at.scope, &block.Repeated)
	// A data source is read later for what it names in depends_on, which a shared wait would hide.
	if len(waits.declarations) <= maxDirectWaits || block.IsData {
		resource.DependsOn, resource.After = waits.declarations, both(g.after, waits.reads)
	} else {
		resource.After = both(g.after, waits.all)
	}
	if block.IsData {
		// As in Terraform, a change puts the reading off only if the block names what changes.
		reads := []*runtime.Expr{waits.reads}
		for _, name := range block.Names {
			reads = append(reads, at.scope.resource(name).objectReads(resource.Pos))
		}
		resource.ReadAfter = runtime.ListOf(reads...)
		resource.After = both(resource.After, resource.ReadAfter)
	}
	resource.DependsOn = append(resource.DependsOn, at.require(block.Preconditions, "a precondition of "+at.address+" fails")...)
	for _, e := range block.ReplaceWith {
		cause, attribute := at.replaceCause(e)
		resource.Lifecycle.ReplaceWith = append(resource.Lifecycle.ReplaceWith, cause)
		resource.After = both(resource.After, both(cause.Reads, attribute))
	}
	if i := at.imports[resource.Keyed]; i != nil {
		resource.Lifecycle.ImportID = i.id
		i.isUsed = true
		if i.provider != nil && i.provider != resource.Provider {
			at.report(config.Problem(i.at, "remove provider from the import block", "%s has another provider than this import names", at.address))
		}
	}
	n.provision()
}

// replaceCause reads an item of replace_triggered_by. attribute, if not nil, reads the one that it names, so that a misspelt one is an error.
func (s *site) replaceCause(e *config.Expr) (cause program.ReplaceCause, attribute *runtime.Expr) {
	ref, pos := e.AsRef(), config.Pos(e.At)
	g := s.scope.resource(ref.Name)
	if len(ref.Steps) == 0 {
		return program.ReplaceCause{Reads: g.objectReads(pos)}, nil
	}
	bindings := make([]config.Binding, len(e.Refs))
	for i, inKey := range e.Refs[:len(e.Refs)-1] {
		bindings[i].Value = s.root(inKey).Whole(pos).Static
	}
	isInstance := func(node term.Node) bool {
		_, ok := node.(*instance)
		return ok
	}
	node, taken := s.follow(ref, bindings, isInstance)
	target, found := node.(*instance)
	if !found {
		hint := "name one that exists, or the whole block"
		if g.late != nil {
			hint = "which instances it has is not known before the plan; name the whole block"
		}
		s.report(config.Problem(e.At, hint, "this names no instance of %s", ref.Name))
		return program.ReplaceCause{}, nil
	}
	var path []string
	for _, step := range ref.Steps[taken:] {
		key, isKnown := step.Key(s.functions, bindings)
		if !isKnown || key.Type() != cty.String && key.Type() != cty.Number {
			break
		}
		if plain := term.Plain(key); key.Type() == cty.String {
			path = append(path, plain.AsString())
		} else {
			path = append(path, plain.String())
		}
	}
	switch {
	case len(path) == 0:
	case !target.hasAttribute(path[0]):
		s.report(config.Problem(e.At, runtime.DidYouMean(path[0], builtInAttributes(target.block.Type)), "%s has no attribute %s", ref.Name, path[0]))
	case target.resource.Provider != nil:
		attribute = runtime.Attribute(pos, target.resource, path[0])
	}
	return program.ReplaceCause{Reads: program.Attributes(pos, target.resource), Path: target.ownPath(strings.Join(path, "."))}, attribute
}

// ownPath returns a dotted path into a resource as the runtime has it.
func (n *instance) ownPath(path string) string {
	name, rest, _ := strings.Cut(path, ".")
	switch {
	case n.block.Type != config.TypeData:
		return path
	case name == "triggers_replace" && startsWithIndex(rest):
		return "triggers." + otherTrigger + "." + rest
	case name == "triggers_replace":
		return "triggers" + path[len(name):]
	case name == "output":
		return program.InputArgument + path[len(name):]
	}
	return path
}

func startsWithIndex(path string) bool {
	first, _, _ := strings.Cut(path, ".")
	return first != "" && strings.Trim(first, "0123456789") == ""
}

// fillBuiltIn makes a null_resource of ours out of a null_resource or a terraform_data.
func (n *instance) fillBuiltIn() {
	resource, arguments := n.resource, n.block.Arguments
	if e := arguments.Get("triggers"); e != nil {
		resource.Triggers = n.site.stringMap(e).Expr()
	}
	if n.block.Type != config.TypeData {
		return
	}
	triggers := n.triggersReplace()
	if e := arguments.Get("triggers_replace"); e != nil {
		resource.Triggers = asTriggers(config.Pos(e.At), triggers)
	}
	resource.Arguments = runtime.MapOf([]string{program.InputArgument}, []*runtime.Expr{n.input().Expr()})
	resource.Lifecycle.IgnoreChanges = nil
	for _, path := range n.block.IgnoreChanges {
		switch name, rest, _ := strings.Cut(path, "."); {
		case name == "output": // it is no argument
		case name == "input" && rest != "":
			n.site.report(config.Problem(n.block.At, "ignore the whole input", "ignoring a part of the input of a terraform_data is not supported"))
		case name == "triggers_replace" && rest != "" && !isOneTrigger(triggers.Static.Type(), rest):
			n.site.report(config.Problem(n.block.At, "ignore all of triggers_replace, or make it a map and ignore a key", "ignoring %s is not supported", path))
		default:
			resource.Lifecycle.IgnoreChanges = append(resource.Lifecycle.IgnoreChanges, n.ownPath(path))
		}
	}
}

// isOneTrigger reports whether a path into a triggers_replace of type t names a key of a map, and no part of a value.
func isOneTrigger(t cty.Type, path string) bool {
	first, _, hasDot := strings.Cut(path, ".")
	switch {
	case startsWithIndex(path):
		return false
	case t.IsObjectType():
		return !hasDot || !t.HasAttribute(first)
	}
	return !hasDot || t.IsMapType() && t.ElementType().IsPrimitiveType()
}

// stringMap converts a null_resource's triggers, one by one where it can, so that a plan sees which of them changes.
func (s *site) stringMap(e *config.Expr) *term.Term {
	if !e.IsObject {
		return s.as(e, cty.Map(cty.String), "triggers")
	}
	items := make([]term.Node, len(e.Items))
	for i, item := range e.Items {
		items[i] = s.as(item, cty.String, "triggers."+e.Keys[i])
	}
	return term.Object(e.Keys, items).Whole(config.Pos(e.At))
}

// otherTrigger is the key of a triggers_replace that is no map, as `state import` has it.
const otherTrigger = "replace"

func isMap(t cty.Type) bool { return t.IsMapType() || t.IsObjectType() }

func asTriggers(pos runtime.Pos, given *term.Term) *runtime.Expr {
	switch {
	case given.IsNull() || isMap(given.Static.Type()):
		return given.Expr()
	case given.Static.Type() != cty.DynamicPseudoType && (given.Static.IsKnown() || !given.Static.IsMarked() && given.Static.Range().DefinitelyNotNull()):
		return runtime.MapOf([]string{otherTrigger}, []*runtime.Expr{given.Expr()})
	}
	return given.Apply(pos, func(v cty.Value) cty.Value {
		if v.IsNull() || isMap(v.Type()) || v.Type() == cty.DynamicPseudoType {
			return v
		}
		return cty.ObjectVal(map[string]cty.Value{otherTrigger: v})
	}).Expr()
}

// builtInAttributes lists those of a resource that has no provider.
func builtInAttributes(resourceType string) []string {
	if resourceType == config.TypeData {
		return []string{"id", "input", "output", "triggers_replace"}
	}
	return []string{"id", "triggers"}
}

func (n *instance) hasAttribute(name string) bool {
	return name != program.AllAttributes && (n.resource.Provider != nil || slices.Contains(builtInAttributes(n.block.Type), name))
}
