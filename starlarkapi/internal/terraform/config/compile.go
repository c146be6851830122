package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/terraform/functions"
)

// place says which of the names that belong to an instance an expression may use.
type place struct{ count, each, self bool }

// compile returns the expression of an attribute, or nil if that is nil.
func (d *decoder) compile(a *attribute, in place) *Expr {
	if a == nil {
		return nil
	}
	return d.compileSyntax(a.syntax, in)
}

func (d *decoder) compileSyntax(syntax hclsyntax.Expression, in place) *Expr {
	e := &Expr{At: syntax.Range()}
	var items []hclsyntax.Expression
	switch x := syntax.(type) {
	case *hclsyntax.TemplateWrapExpr:
		return d.compileSyntax(x.Wrapped, in)
	case *hclsyntax.TupleConsExpr:
		e.IsTuple, items = true, x.Exprs
	case *hclsyntax.ObjectConsExpr:
		e.Keys, items, e.IsObject = literalKeys(x)
	}
	if !e.IsTuple && !e.IsObject {
		e.syntax = (&rewriter{decoder: d, expr: e, in: in}).rewrite(syntax)
		return e
	}
	for _, item := range items {
		compiled := d.compileSyntax(item, in)
		e.Items = append(e.Items, compiled)
		e.Varies = e.Varies || compiled.Varies
	}
	return e
}

// literalKeys takes an object apart, if its keys are written out and differ.
func literalKeys(object *hclsyntax.ObjectConsExpr) (keys []string, items []hclsyntax.Expression, ok bool) {
	seen := make(map[string]bool, len(object.Items))
	for _, item := range object.Items {
		key, problems := item.KeyExpr.Value(nil)
		if problems.HasErrors() || key.Type() != cty.String || !key.IsKnown() || key.IsNull() || seen[key.AsString()] {
			return nil, nil, false
		}
		seen[key.AsString()] = true
		keys, items = append(keys, key.AsString()), append(items, item.ValueExpr)
	}
	return keys, items, true
}

// rewriter puts a [Ref] in the place of each reference in a syntax tree.
type rewriter struct {
	decoder *decoder
	expr    *Expr
	in      place
	// locals lists the variables of the `for`s and dynamic blocks around, and localUses counts their uses so far.
	locals    []string
	localUses int
	// isTried and isInPath are what a reference that is met now gets.
	isTried, isInPath bool
}

func (r *rewriter) all(places ...*hclsyntax.Expression) {
	for _, x := range places {
		if *x != nil {
			*x = r.rewrite(*x)
		}
	}
}

func (r *rewriter) list(items []hclsyntax.Expression) {
	for i := range items {
		r.all(&items[i])
	}
}

// within rewrites with more local variables.
func (r *rewriter) within(names []string, places ...*hclsyntax.Expression) {
	outer := r.locals
	r.locals = slices.Concat(outer, names)
	r.all(places...)
	r.locals = outer
}

func (r *rewriter) rewrite(syntax hclsyntax.Expression) hclsyntax.Expression {
	switch x := syntax.(type) {
	case *hclsyntax.ScopeTraversalExpr:
		return r.reference(x)
	case *hclsyntax.RelativeTraversalExpr:
		r.all(&x.Source)
		return r.extend(x, x.Source, r.steps(x.Traversal)...)
	case *hclsyntax.IndexExpr:
		r.all(&x.Collection)
		before := r.localUses
		r.all(&x.Key)
		return r.extend(x, x.Collection, Step{key: x.Key, IsLocal: r.localUses > before, at: x.BracketRange})
	case *hclsyntax.SplatExpr:
		r.all(&x.Source, &x.Each)
		return r.extend(x, x.Source, Step{Name: splatAttribute(x), splat: x, at: x.MarkerRange})
	case *hclsyntax.ForExpr:
		r.all(&x.CollExpr)
		r.within([]string{x.KeyVar, x.ValVar}, &x.KeyExpr, &x.ValExpr, &x.CondExpr)
		x.ValExpr = &countedItem{x.ValExpr}
		if x.KeyExpr == nil && x.CondExpr == nil {
			return &plainFor{x}
		}
	case *dynamicBlocks:
		for i := range x.parts {
			r.all(&x.parts[i].forEach)
			r.within([]string{x.parts[i].iterator}, &x.parts[i].content)
		}
	case *hclsyntax.FunctionCallExpr:
		r.noteCall(x)
		if x.Name == "element" && len(x.Args) == 2 && !x.ExpandFinal {
			return r.element(x)
		}
		r.arguments(x)
	case *hclsyntax.ObjectConsExpr:
		for i := range x.Items {
			r.all(&x.Items[i].KeyExpr, &x.Items[i].ValueExpr)
		}
	case *hclsyntax.ObjectConsKeyExpr:
		if _, isName := x.Wrapped.(*hclsyntax.ScopeTraversalExpr); !isName || x.ForceNonLiteral {
			r.all(&x.Wrapped)
		}
	case *hclsyntax.TupleConsExpr:
		r.list(x.Exprs)
	case *hclsyntax.TemplateExpr:
		r.template(x)
	case *hclsyntax.TemplateWrapExpr:
		r.all(&x.Wrapped)
	case *hclsyntax.TemplateJoinExpr:
		r.all(&x.Tuple)
	case *hclsyntax.ParenthesesExpr:
		r.all(&x.Expression)
	case *hclsyntax.ConditionalExpr:
		r.all(&x.Condition, &x.TrueResult, &x.FalseResult)
	case *hclsyntax.BinaryOpExpr:
		r.all(&x.LHS, &x.RHS)
	case *hclsyntax.UnaryOpExpr:
		r.all(&x.Val)
	}
	return syntax
}

func (r *rewriter) template(x *hclsyntax.TemplateExpr) {
	for i, part := range x.Parts {
		if _, isLiteral := part.(*hclsyntax.LiteralValueExpr); !isLiteral {
			x.Parts[i] = &templatePart{r.rewrite(part)}
		}
	}
}

func (r *rewriter) arguments(call *hclsyntax.FunctionCallExpr) {
	name := strings.TrimPrefix(call.Name, "core::")
	wasTried, wasInPath := r.isTried, r.isInPath
	r.isTried = wasTried || name == "try" || name == "can"
	for i := range call.Args {
		r.isInPath = wasInPath || i == 0 && functions.ReadsFile(name)
		r.all(&call.Args[i])
	}
	r.isTried, r.isInPath = wasTried, wasInPath
}

// element makes a step of element(list, index), so that each instance of a block does not read the whole list.
func (r *rewriter) element(call *hclsyntax.FunctionCallExpr) hclsyntax.Expression {
	r.all(&call.Args[0])
	before := r.localUses
	r.all(&call.Args[1])
	return r.extend(call, call.Args[0], Step{key: call.Args[1], IsLocal: r.localUses > before, element: call, at: call.Args[0].Range()})
}

func splatAttribute(splat *hclsyntax.SplatExpr) string {
	each, ok := splat.Each.(*hclsyntax.RelativeTraversalExpr)
	if !ok || each.Source != hclsyntax.Expression(splat.Item) || len(each.Traversal) != 1 {
		return ""
	}
	attribute, _ := each.Traversal[0].(hcl.TraverseAttr)
	return attribute.Name
}

// extend adds steps to source if that is a reference, which then stands for whole.
func (r *rewriter) extend(whole, source hclsyntax.Expression, steps ...Step) hclsyntax.Expression {
	ref, ok := source.(*Ref)
	if !ok {
		return whole
	}
	ref.Steps = append(ref.Steps, steps...)
	ref.SrcRange = whole.Range()
	// It is bound after the references in its keys.
	refs := append(slices.Delete(r.expr.Refs, ref.slot, ref.slot+1), ref)
	for i := ref.slot; i < len(refs); i++ {
		refs[i].slot = i
	}
	r.expr.Refs = refs
	return ref
}

func (r *rewriter) steps(traversal hcl.Traversal) (steps []Step) {
	for _, traverser := range traversal {
		switch t := traverser.(type) {
		case hcl.TraverseAttr:
			r.decoder.loader.Attributes[t.Name] = true
			steps = append(steps, Step{Name: t.Name, at: t.SrcRange})
		case hcl.TraverseIndex:
			steps = append(steps, Step{key: &hclsyntax.LiteralValueExpr{Val: t.Key, SrcRange: t.SrcRange}, at: t.SrcRange})
		}
	}
	return steps
}

func (r *rewriter) reference(x *hclsyntax.ScopeTraversalExpr) hclsyntax.Expression {
	root, steps := x.Traversal.RootName(), r.steps(x.Traversal[1:])
	if slices.Contains(r.locals, root) {
		r.localUses++
		return x
	}
	ref := &Ref{Kind: root, IsTried: r.isTried, IsInPath: r.isInPath, slot: len(r.expr.Refs)}
	ref.SrcRange = x.SrcRange
	var words []string
	length := 1
	switch root {
	case "self":
		length = 0
	case "var", "local", "module", "count", "each", "path", "terraform":
	case "tofu":
		ref.Kind = "terraform"
	case "data":
		ref.Kind, words = "resource", []string{root}
		length = 2
	case "resource":
		length = 2
	default:
		ref.Kind, words = "resource", []string{root}
	}
	for _, step := range steps[:min(length, len(steps))] {
		words = append(words, step.written())
	}
	if len(steps) < length || slices.Contains(words, "") {
		r.decoder.fail(x.SrcRange, "a reference reads as var.name, local.name or type.name; put text in quotes", "%s is no whole reference", root)
		return &hclsyntax.LiteralValueExpr{Val: cty.DynamicVal, SrcRange: x.SrcRange}
	}
	ref.Name, ref.Steps = strings.Join(words, "."), steps[length:]
	r.checkPlace(ref)
	r.expr.Refs = append(r.expr.Refs, ref)
	r.decoder.refs = append(r.decoder.refs, ref)
	return ref
}

// written returns the name in .name or ["name"], or "".
func (s Step) written() string {
	if literal, ok := s.key.(*hclsyntax.LiteralValueExpr); ok && literal.Val.Type() == cty.String {
		return literal.Val.AsString()
	}
	return s.Name
}

func (r *rewriter) checkPlace(ref *Ref) {
	switch {
	case ref.Kind == "count" && !r.in.count:
		r.decoder.fail(ref.SrcRange, "", "count.index is only for the arguments of a block that has count")
	case ref.Kind == "each" && !r.in.each:
		r.decoder.fail(ref.SrcRange, "", "each is only for the arguments of a block that has for_each")
	case ref.Kind == "self" && !r.in.self:
		r.decoder.fail(ref.SrcRange, "", "self is only for provisioners, connections and postconditions")
	}
	r.expr.Varies = r.expr.Varies || ref.Kind == "count" || ref.Kind == "each" || ref.Kind == "self"
}

func (r *rewriter) noteCall(call *hclsyntax.FunctionCallExpr) {
	name := strings.TrimPrefix(call.Name, "core::")
	_, exists := slices.BinarySearch(r.decoder.loader.functions, name)
	switch words := strings.Split(name, "::"); {
	case len(words) == 3 && words[0] == "provider" && words[1] == "terraform":
		r.decoder.fail(call.NameRange, "", "the function %s is not supported", name)
	case len(words) == 3 && words[0] == "provider":
		r.expr.ProviderCalls = append(r.expr.ProviderCalls, ProviderCall{words[1], words[2]})
	case !exists:
		r.decoder.fail(call.NameRange, runtime.DidYouMean(name, r.decoder.loader.functions), "there is no function %s", name)
	}
	r.expr.NeedsApply = r.expr.NeedsApply || functions.NeedsApply(name)
	r.expr.Varies = r.expr.Varies || name == "uuid" || name == "bcrypt"
}
