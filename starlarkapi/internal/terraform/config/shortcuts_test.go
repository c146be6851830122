package config

import (
	"testing"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/hclsyntax"
	"github.com/zclconf/go-cty/cty"
)

func TestShortcutsAgreeWithHCL(t *testing.T) {
	list := cty.ListVal([]cty.Value{cty.StringVal("a"), cty.UnknownVal(cty.String), cty.StringVal("b").Mark("secret")})
	values := []cty.Value{
		list, list.Mark("secret"), cty.UnknownVal(list.Type()), cty.NullVal(list.Type()), cty.DynamicVal, cty.EmptyTupleVal, cty.StringVal("a"),
		cty.SetVal([]cty.Value{cty.NumberIntVal(2), cty.UnknownVal(cty.Number)}), cty.ObjectVal(map[string]cty.Value{"a": list, "b": cty.True}),
		cty.Zero, cty.NumberIntVal(10), cty.NumberIntVal(-3), cty.NumberIntVal(7).Mark("secret"), cty.UnknownVal(cty.Number), cty.PositiveInfinity,
		cty.NumberFloatVal(1.5), cty.NumberFloatVal(1 << 62), cty.MustParseNumberVal("-0"), cty.MustParseNumberVal("1e30"),
	}
	for _, source := range []string{
		`[for v in x : v]`, `[for k, v in x : [for w in v : "${k}-${w}"]]`, `[for v in x.a : v]`, `[for v in [x, 2] : [for v in [v, 3] : v + 1]]`,
		`"n${x}"`, `"${x * 3}${x / 4}"`, `"%{for v in x}${v},%{endfor}"`,
	} {
		parse := func() hclsyntax.Expression {
			syntax, problems := hclsyntax.ParseExpression([]byte(source), "main.tf", hcl.InitialPos)
			if problems.HasErrors() {
				t.Fatal(problems)
			}
			return syntax
		}
		rewritten := (&rewriter{decoder: &decoder{loader: &Loader{Attributes: map[string]bool{}}}, locals: []string{"x"}}).rewrite(parse())
		for _, x := range values {
			scope := &hcl.EvalContext{Variables: map[string]cty.Value{"x": x}}
			want, wantProblems := parse().Value(scope)
			got, problems := rewritten.Value(withFrame(scope, &frame{}))
			if !got.RawEquals(want) || problems.Error() != wantProblems.Error() {
				t.Errorf("%s of %#v gives %#v (%v), want %#v (%v)", source, x, got, problems, want, wantProblems)
			}
		}
	}
}
