package functions

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
)

// conversion makes tostring and its like. Unlike go-cty's, they leave marks on the parts that had them.
func conversion(to cty.Type) function.Function {
	refuse := func(v cty.Value) error {
		if v.Type() == cty.String && v.IsKnown() && !v.IsNull() && !v.IsMarked() {
			return function.NewArgErrorf(0, "%q is not a %s", v.AsString(), to.FriendlyNameForConstraint())
		}
		return function.NewArgErrorf(0, "this %s cannot become a %s", v.Type().FriendlyName(), to.FriendlyNameForConstraint())
	}
	return function.New(&function.Spec{
		Params: []function.Parameter{anything("v", cty.DynamicPseudoType)},
		Type: func(args []cty.Value) (cty.Type, error) {
			from := args[0].Type()
			if !from.Equals(to) && convert.GetConversionUnsafe(from, to) == nil {
				return cty.NilType, refuse(args[0])
			}
			return to, nil
		},
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !args[0].IsKnown() {
				return cty.UnknownVal(to).WithSameMarks(args[0]), nil
			}
			converted, err := convert.Convert(args[0], to)
			if err != nil {
				return cty.NilVal, refuse(args[0])
			}
			return converted, nil
		},
	})
}
