package functions

import (
	"slices"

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
			from := evenTupleAsList(args[0], to).Type()
			if !from.Equals(to) && convert.GetConversionUnsafe(from, to) == nil {
				return cty.NilType, refuse(args[0])
			}
			return to, nil
		},
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !args[0].IsKnown() {
				return cty.UnknownVal(to).WithSameMarks(args[0]), nil
			}
			converted, err := convert.Convert(evenTupleAsList(args[0], to), to)
			if err != nil {
				return cty.NilVal, refuse(args[0])
			}
			return converted, nil
		},
	})
}

// evenTupleAsList makes a list of a tuple that is to become a list or a set, if its items have one primitive type.
// go-cty would compare the type of each item with that of every other.
func evenTupleAsList(v cty.Value, to cty.Type) cty.Value {
	if !to.IsListType() && !to.IsSetType() || !v.Type().IsTupleType() || v.IsMarked() || !v.IsKnown() || v.IsNull() {
		return v
	}
	types := v.Type().TupleElementTypes()
	if len(types) == 0 || !types[0].IsPrimitiveType() || slices.ContainsFunc(types, func(t cty.Type) bool { return !t.Equals(types[0]) }) {
		return v
	}
	return cty.ListVal(v.AsValueSlice())
}
