package config

import (
	"math/big"
	"reflect"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// Expr is an expression whose references have been found, so that each can be bound to exactly what it reads.
// It is immutable, and may be evaluated concurrently.
type Expr struct {
	At hcl.Range
	// IsTuple and IsObject say that it only lists Items, under Keys in an object. It then has nothing else.
	IsTuple, IsObject bool
	Keys              []string
	Items             []*Expr
	// Refs lists its references. One in the key of another comes before that.
	Refs []*Ref
	// Varies says that it may differ between the instances of a block.
	Varies bool
	// IsForEach says that it is the whole for_each of a resource or a module.
	IsForEach bool
	// NeedsApply says that it may call a function whose result only an apply has.
	NeedsApply bool
	// ProviderCalls lists the providers' functions that it calls.
	ProviderCalls []ProviderCall

	syntax hclsyntax.Expression
}

// ProviderCall names a provider's function.
type ProviderCall struct{ Provider, Name string }

// String returns the name as it is called.
func (c ProviderCall) String() string { return "provider::" + c.Provider + "::" + c.Name }

// Ref is a name, such as var.x or aws_instance.web, with the steps that follow it.
type Ref struct {
	hclsyntax.LiteralValueExpr // only to be a node of the syntax tree

	// Kind is "var", "local", "module", "resource", "count", "each", "self", "path" or "terraform".
	Kind string
	// Name is what follows that word, or the address of a resource: "data.aws_ami.base".
	Name  string
	Steps []Step
	// IsTried says that it stands in try(...) or can(...).
	IsTried bool
	// IsInPath says that it goes into the path of a file that a function reads.
	IsInPath bool
	// isInItsCheck says that it names the data source of the check block that it stands in.
	isInItsCheck bool
	slot         int
}

// Step takes an attribute or an element of a value, or is a splat.
type Step struct {
	// Name is that of an attribute. In a splat it is set if that only takes an attribute of each element.
	Name string
	// IsLocal says that the key depends on the variable of a `for` or a dynamic block.
	IsLocal bool

	key   hclsyntax.Expression
	splat *hclsyntax.SplatExpr
	// element is set for a call of that function, whose index is key.
	element *hclsyntax.FunctionCallExpr
	at      hcl.Range
}

// IsSplat reports whether the step is a splat.
func (s Step) IsSplat() bool { return s.splat != nil }

// Binding is what a reference stands for: the value that its first Taken steps lead to.
type Binding struct {
	Value cty.Value
	Taken int
}

// frame is the state of one evaluation, in a variable that no expression can name.
type frame struct {
	bindings []Binding
	// items counts those that `for` has made.
	items int
}

const frameName = "#"

var frameType = cty.Capsule("frame", reflect.TypeFor[frame]())

func withFrame(functions *hcl.EvalContext, f *frame) *hcl.EvalContext {
	child := functions.NewChild()
	child.Variables = map[string]cty.Value{frameName: cty.CapsuleVal(frameType, f)}
	return child
}

func frameOf(ctx *hcl.EvalContext) *frame {
	for ctx.Variables[frameName] == cty.NilVal {
		ctx = ctx.Parent()
	}
	return ctx.Variables[frameName].EncapsulatedValue().(*frame)
}

// maxForItems bounds what the `for`s of one expression make together. The size of its value is checked too late for that.
const maxForItems = 1_000_000

// countedItem is the item of a `for`.
type countedItem struct{ hclsyntax.Expression }

// Value implements [hcl.Expression]. Past the limit it panics, since a `for` goes on after an error.
func (c *countedItem) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	f := frameOf(ctx)
	f.items++
	if f.items > maxForItems {
		panic("too many items")
	}
	return c.Expression.Value(ctx)
}

// AsRef returns the reference that is all of e, or nil.
func (e *Expr) AsRef() *Ref {
	ref, _ := e.syntax.(*Ref)
	return ref
}

// Evaluate computes e from a binding for each of its references.
func (e *Expr) Evaluate(functions *hcl.EvalContext, bindings []Binding) (result cty.Value, problems hcl.Diagnostics) {
	f := &frame{bindings: bindings}
	defer func() {
		// go-cty panics on some values that it cannot combine. Its text may quote a secret.
		summary := "The types of the values here do not fit together"
		hasPanicked := recover() != nil
		if f.items > maxForItems { // also if try(...) has caught that
			summary = "`for` makes more than a million items here, which is the limit"
		} else if !hasPanicked {
			return
		}
		result = cty.DynamicVal
		problems = hcl.Diagnostics{{Severity: hcl.DiagError, Summary: summary, Subject: &e.At}}
	}()
	return e.syntax.Value(withFrame(functions, f))
}

// Literal returns the parts of e that are written out, and unknowns for all that is computed.
func (e *Expr) Literal() cty.Value {
	items := make([]cty.Value, len(e.Items))
	attributes := map[string]cty.Value{}
	for i, item := range e.Items {
		items[i] = item.Literal()
		if e.IsObject {
			attributes[e.Keys[i]] = items[i]
		}
	}
	switch {
	case e.IsTuple:
		return cty.TupleVal(items)
	case e.IsObject:
		return cty.ObjectVal(attributes)
	case len(e.Refs) > 0:
		return cty.DynamicVal
	}
	v, problems := e.Evaluate(&hcl.EvalContext{}, nil) // with no functions
	if problems.HasErrors() {
		return cty.DynamicVal
	}
	return v
}

// Key returns the attribute's name or the element's key, if the bindings so far make that known.
func (s Step) Key(functions *hcl.EvalContext, bindings []Binding) (key cty.Value, isKnown bool) {
	switch {
	case s.splat != nil || s.IsLocal:
		return cty.NilVal, false
	case s.key == nil:
		return cty.StringVal(s.Name), true
	}
	key, problems := (&Expr{syntax: s.key}).Evaluate(functions, bindings)
	isKnown = !problems.HasErrors() && !key.IsMarked() && key.IsKnown() && !key.IsNull()
	return key, isKnown && (s.element == nil || key.Type() == cty.Number)
}

// Value implements [hcl.Expression]. It takes the steps that binding did not, so that try(...) sees their errors.
func (r *Ref) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	binding := frameOf(ctx).bindings[r.slot]
	v := binding.Value
	for _, step := range r.Steps[binding.Taken:] {
		var problems hcl.Diagnostics
		v, problems = step.take(ctx, v)
		if problems.HasErrors() {
			return cty.DynamicVal, problems
		}
	}
	return v, nil
}

func (s Step) take(ctx *hcl.EvalContext, from cty.Value) (cty.Value, hcl.Diagnostics) {
	switch {
	case s.splat != nil:
		splat := *s.splat
		splat.Source = &hclsyntax.LiteralValueExpr{Val: from, SrcRange: s.at}
		return splat.Value(ctx)
	case s.key == nil:
		return hcl.GetAttr(from, s.Name, &s.at)
	}
	key, problems := s.key.Value(ctx)
	if problems.HasErrors() {
		return cty.DynamicVal, problems
	}
	if s.element != nil && !hasPlace(from, key) {
		call := *s.element
		call.Args = []hclsyntax.Expression{
			&hclsyntax.LiteralValueExpr{Val: from, SrcRange: s.at}, &hclsyntax.LiteralValueExpr{Val: key, SrcRange: s.key.Range()},
		}
		return call.Value(ctx)
	}
	return hcl.Index(from, key, &s.at)
}

// hasPlace reports whether element(list, index) is just list[index].
func hasPlace(list, index cty.Value) bool {
	if !isPlain(list) || !isPlain(index) || index.Type() != cty.Number || !list.Type().IsListType() && !list.Type().IsTupleType() {
		return false
	}
	i, accuracy := index.AsBigFloat().Int64()
	return accuracy == big.Exact && i >= 0 && i < int64(list.LengthInt())
}
