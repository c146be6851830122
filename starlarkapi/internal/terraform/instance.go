package terraform

import (
	"context"
	"sync"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/config"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/term"
)

// instance is one resource or data source, as a node.
type instance struct {
	site     *site
	block    *config.Resource
	resource *runtime.Resource
	// unchecked, if not nil, is the same without its postconditions, for which readers wait.
	unchecked      *instance
	postconditions []runtime.Declaration

	// attributes holds what has been read.
	attributes map[string]*term.Term
	// inputCell and triggersCell hold the arguments of a terraform_data.
	inputCell, triggersCell cell
}

// Part implements [term.Node].
func (n *instance) Part(pos runtime.Pos, key cty.Value) term.Node {
	if key.Type() != cty.String || !n.hasAttribute(key.AsString()) {
		return nil
	}
	return n.attribute(pos, key.AsString())
}

// Whole implements [term.Node].
func (n *instance) Whole(pos runtime.Pos) *term.Term { return n.attribute(pos, program.AllAttributes) }

func (n *instance) attribute(pos runtime.Pos, name string) *term.Term {
	if read := n.attributes[name]; read != nil {
		return read
	}
	var read *term.Term
	switch {
	case n.unchecked != nil:
		read = n.unchecked.attribute(pos, name).After(pos, n.postconditions)
	case n.resource.Provider == nil:
		read = n.builtIn(pos, name)
	default:
		read = n.provided(pos, name)
	}
	if n.attributes == nil {
		n.attributes = map[string]*term.Term{}
	}
	n.attributes[name] = read
	return read
}

// provided reads an attribute, or all, with the type that the provider's schema gives it.
func (n *instance) provided(pos runtime.Pos, name string) *term.Term {
	p := n.site.project
	return term.Read(pos, runtime.Attribute(pos, n.resource, name), cty.DynamicVal, program.TypeOf(n.resource), func(v, schema runtime.Value) cty.Value {
		t := p.types.parse(schema.AsString())
		switch {
		case !t.IsObjectType():
			return p.mocked(v, name == program.AllAttributes)
		case name == program.AllAttributes && v.Kind() == runtime.KindUnknown:
			return cty.UnknownVal(t)
		case name == program.AllAttributes:
			return term.Typed(v, t)
		case t.HasAttribute(name):
			return term.Typed(v, t.AttributeType(name))
		}
		return cty.DynamicVal // the resource reports it
	})
}

// mocked stands in for a schema, in a test: whatever no argument or mock gives is unknown.
func (p *project) mocked(v runtime.Value, isWhole bool) cty.Value {
	if v.IsNull() {
		return cty.DynamicVal
	}
	if !isWhole || v.Kind() != runtime.KindMap {
		return term.Typed(v, cty.DynamicPseudoType)
	}
	attributes := map[string]cty.Value{}
	for name := range p.loader.Attributes {
		attributes[name] = cty.DynamicVal
	}
	for name, attribute := range v.Fields() {
		attributes[name] = p.mocked(attribute, false)
	}
	return cty.ObjectVal(attributes)
}

// types parses each type of resource once.
type types struct{ byText sync.Map }

func (t *types) parse(text string) cty.Type {
	known, found := t.byText.Load(text)
	if !found {
		parsed, err := ctyjson.UnmarshalType([]byte(text))
		if err != nil {
			parsed = cty.DynamicPseudoType
		}
		known, _ = t.byText.LoadOrStore(text, parsed)
	}
	return known.(cty.Type)
}

func (n *instance) input() *term.Term { return n.argument("input", &n.inputCell) }

func (n *instance) triggersReplace() *term.Term {
	return n.argument("triggers_replace", &n.triggersCell)
}

func (n *instance) argument(name string, c *cell) *term.Term {
	e := n.block.Arguments.Get(name)
	if e == nil {
		return term.Null()
	}
	return n.site.force(c, n.site.address+"."+name, e.At, func() term.Node { return n.site.evaluate(e) }).Whole(config.Pos(e.At))
}

// builtIn reads an attribute of a null_resource or a terraform_data, or all.
func (n *instance) builtIn(pos runtime.Pos, name string) *term.Term {
	switch name {
	case program.AllAttributes:
		names := builtInAttributes(n.block.Type)
		items := make([]term.Node, len(names))
		for i, name := range names {
			items[i] = n.attribute(pos, name)
		}
		return term.Object(names, items).Whole(pos)
	case "id":
		return term.Of(pos, runtime.Attribute(pos, n.resource, name), cty.UnknownVal(cty.String).RefineNotNull())
	case "input", "output":
		// State has the value, which ignore_changes may keep, and the argument has its type.
		kept := term.Of(pos, runtime.Attribute(pos, n.resource, program.InputArgument), cty.DynamicVal)
		return n.site.derive(n.block.At, func(_ context.Context, v []cty.Value) (cty.Value, error) {
			return term.Typed(term.Plain(v[0]), v[1].Type()), nil
		}, kept, n.input())
	}
	// As for an input, the argument gives the type of what state has.
	given := term.Constant(cty.NullVal(cty.Map(cty.String)))
	switch {
	case name == "triggers_replace":
		given = n.triggersReplace()
	case n.block.Arguments.Get(name) != nil:
		given = term.Constant(cty.MapValEmpty(cty.String))
	}
	if n.block.Arguments.Get(name) == nil {
		return given.After(pos, nil, n.attribute(pos, "id").Expr())
	}
	triggers := term.Of(pos, runtime.Attribute(pos, n.resource, "triggers"), cty.DynamicVal)
	return n.site.derive(n.block.At, func(_ context.Context, v []cty.Value) (cty.Value, error) {
		kept, id, t := term.Plain(v[0]), v[1], v[2].Type()
		switch keys := value.Keys(kept); {
		case len(keys) == 1 && keys[0] == otherTrigger && !isMap(t):
			return term.Typed(kept.Index(0), t), nil
		case kept.Len() == 0 && !id.IsKnown(): // a resource that is deferred has none yet
			return cty.UnknownVal(t), nil
		case kept.Len() == 0 && v[2].IsNull():
			return cty.NullVal(t), nil
		}
		return term.Typed(kept, t), nil
	}, triggers, n.attribute(pos, "id"), given)
}
