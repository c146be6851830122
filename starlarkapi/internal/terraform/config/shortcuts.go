package config

import (
	"math/big"
	"strconv"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

// This file holds nodes that give what HCL's own do, at less cost.

// plainFor is a `for` that makes a tuple, and has no `if`. HCL would make a new scope for each item.
type plainFor struct{ *hclsyntax.ForExpr }

// Value implements [hcl.Expression].
func (f *plainFor) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	over, problems := f.CollExpr.Value(ctx)
	if !isPlain(over) || !over.CanIterateElements() {
		general := *f.ForExpr
		general.CollExpr = &hclsyntax.LiteralValueExpr{Val: over, SrcRange: f.CollExpr.Range()}
		result, more := general.Value(ctx)
		return result, append(problems, more...)
	}
	scope := ctx.NewChild()
	scope.Variables = map[string]cty.Value{}
	items := make([]cty.Value, 0, over.LengthInt())
	for key, element := range over.Elements() {
		if f.KeyVar != "" {
			scope.Variables[f.KeyVar] = key
		}
		scope.Variables[f.ValVar] = element
		item, more := f.ValExpr.Value(scope)
		items = append(items, item)
		problems = append(problems, more...)
	}
	return cty.TupleVal(items), problems
}

// templatePart is an interpolation. go-cty takes microseconds to write a number, even a small whole one.
type templatePart struct{ hclsyntax.Expression }

// Value implements [hcl.Expression].
func (p *templatePart) Value(ctx *hcl.EvalContext) (cty.Value, hcl.Diagnostics) {
	v, problems := p.Expression.Value(ctx)
	if !isPlain(v) || v.Type() != cty.Number {
		return v, problems
	}
	number := v.AsBigFloat()
	whole, accuracy := number.Int64()
	// go-cty writes -0 with its sign, and rounds a number that has more digits than precision.
	if accuracy != big.Exact || number.Signbit() || number.MantExp(nil) >= int(number.Prec()) {
		return v, problems
	}
	return cty.StringVal(strconv.FormatInt(whole, 10)), problems
}

func isPlain(v cty.Value) bool { return !v.IsMarked() && v.IsKnown() && !v.IsNull() }
