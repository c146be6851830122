package config

import (
	"slices"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Argument is an attribute of a block, or all its nested blocks of one kind as a list of objects.
type Argument struct {
	Name  string
	Value *Expr
	At    hcl.Range
}

// Arguments lists arguments, whose names differ.
type Arguments []Argument

// Get returns the expression of an argument, or nil.
func (a Arguments) Get(name string) *Expr {
	for _, argument := range a {
		if argument.Name == name {
			return argument.Value
		}
	}
	return nil
}

func (d *decoder) arguments(b *body, in place) (arguments Arguments) {
	for _, a := range d.flatten(b) {
		arguments = append(arguments, Argument{a.name, d.compile(a, in), a.at})
	}
	return arguments
}

// flatten returns a body's attributes, and one more for each kind of nested block. So no schema is needed.
func (d *decoder) flatten(b *body) []*attribute {
	all := slices.Clone(b.attributes)
	var kinds []string
	byKind := map[string][]*block{}
	for _, nested := range b.blocks {
		kind := nested.generates()
		if byKind[kind] == nil {
			kinds = append(kinds, kind)
		}
		byKind[kind] = append(byKind[kind], nested)
	}
	for _, kind := range kinds {
		at := byKind[kind][0].at
		if b.find(kind) != nil {
			d.fail(at, "keep one of them", "%s is given both as an argument and as a block", kind)
			continue
		}
		all = append(all, &attribute{kind, d.blockList(byKind[kind]), at})
	}
	return all
}

func (d *decoder) object(b *block) hclsyntax.Expression {
	object := &hclsyntax.ObjectConsExpr{SrcRange: b.at, OpenRange: b.at}
	for _, a := range d.flatten(&b.body) {
		object.Items = append(object.Items, item(a.name, a.syntax))
	}
	return object
}

func item(key string, value hclsyntax.Expression) hclsyntax.ObjectConsItem {
	return hclsyntax.ObjectConsItem{KeyExpr: &hclsyntax.LiteralValueExpr{Val: cty.StringVal(key), SrcRange: value.Range()}, ValueExpr: value}
}

// blockList returns the expression for blocks of one kind: a tuple, or an object if each has a label.
func (d *decoder) blockList(blocks []*block) hclsyntax.Expression {
	at := blocks[0].at
	if !slices.ContainsFunc(blocks, func(b *block) bool { return b.kind == "dynamic" || len(b.labels) != 1 }) {
		byLabel := &hclsyntax.ObjectConsExpr{SrcRange: at, OpenRange: at}
		for _, b := range blocks {
			byLabel.Items = append(byLabel.Items, item(b.labels[0], d.object(b)))
		}
		return byLabel
	}
	mixed := &dynamicBlocks{}
	mixed.SrcRange = at
	tuple := &hclsyntax.TupleConsExpr{SrcRange: at, OpenRange: at}
	for _, b := range blocks {
		if b.kind == "dynamic" {
			mixed.parts = append(mixed.parts, d.dynamicPart(b))
			continue
		}
		d.hasLabels(b, 0)
		content := d.object(b)
		mixed.parts = append(mixed.parts, blockPart{content: content})
		tuple.Exprs = append(tuple.Exprs, content)
	}
	if len(tuple.Exprs) == len(blocks) {
		return tuple
	}
	return mixed
}

func (d *decoder) dynamicPart(b *block) blockPart {
	part := blockPart{iterator: b.generates(), content: &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal, SrcRange: b.at}}
	d.hasLabels(b, 1)
	if iterator := b.take("iterator"); iterator != nil {
		part.iterator = hcl.ExprAsKeyword(iterator.syntax)
		if part.iterator == "" {
			d.fail(iterator.at, "write it without quotes", "iterator must be one name")
		}
	}
	if forEach := d.required(b, "for_each"); forEach != nil {
		part.forEach = forEach.syntax
	}
	if content := d.atMostOne(b, "content"); content != nil {
		part.content = d.object(content)
	} else {
		d.fail(b.at, "", "a dynamic block needs a content block")
	}
	d.refuseRest(b)
	return part
}

// dynamicBlocks is the expression for blocks of one kind, of which some are dynamic.
type dynamicBlocks struct {
	hclsyntax.LiteralValueExpr // only to be a node of the syntax tree

	parts []blockPart
}

// blockPart is one block, or with forEach a dynamic one.
type blockPart struct {
	forEach, content hclsyntax.Expression
	iterator         string
}

// Value implements [hcl.Expression]. No blocks at all are null, as an argument that is left out.
func (b *dynamicBlocks) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	var objects []cty.Value
	isKnown := true
	for _, part := range b.parts {
		scopes, known, problems := part.scopes(ctx)
		isKnown = isKnown && known
		for i := 0; i < len(scopes) && !problems.HasErrors(); i++ {
			var object cty.Value
			object, problems = part.content.Value(scopes[i])
			objects = append(objects, object)
		}
		if problems.HasErrors() {
			return cty.DynamicVal, problems
		}
	}
	switch {
	case !isKnown:
		return cty.DynamicVal, nil
	case len(objects) == 0:
		return cty.NullVal(cty.DynamicPseudoType), nil
	}
	return cty.TupleVal(objects), nil
}

// scopes returns a context for each block that p stands for.
func (p blockPart) scopes(ctx *hcl.EvalContext) (scopes []*hcl.EvalContext, isKnown bool, problems hcl.Diagnostics) {
	if p.forEach == nil {
		return []*hcl.EvalContext{ctx}, true, nil
	}
	collection, problems := p.forEach.Value(ctx)
	collection, marks := collection.Unmark()
	switch {
	case problems.HasErrors() || !collection.IsKnown():
		return nil, false, problems
	case collection.IsNull() || !collection.CanIterateElements():
		at := p.forEach.Range()
		summary := "The for_each of a dynamic block must be a list, a set or a map, and is " + Describe(collection)
		return nil, false, hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Subject: &at}}
	case !collection.Length().IsKnown():
		return nil, false, nil
	}
	for key, element := range collection.Elements() {
		scope := ctx.NewChild()
		iterator := cty.ObjectVal(map[string]cty.Value{"key": key.WithMarks(marks), "value": element.WithMarks(marks)})
		scope.Variables = map[string]cty.Value{p.iterator: iterator}
		scopes = append(scopes, scope)
	}
	return scopes, true, nil
}

// Describe names what a value is, and shows nothing of it.
func Describe(v cty.Value) string {
	if v.IsNull() {
		return "null"
	}
	return "of type " + v.Type().FriendlyName()
}
