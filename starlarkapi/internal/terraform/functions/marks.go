package functions

import (
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

type mark string

// Sensitive is the mark that sensitive(...) gives.
const Sensitive mark = "sensitive"

func keepingType(change func(cty.Value) cty.Value) function.Function {
	return function.New(&function.Spec{
		Params: []function.Parameter{anything("value", cty.DynamicPseudoType)},
		Type:   func(args []cty.Value) (cty.Type, error) { return args[0].Type(), nil },
		Impl:   func(args []cty.Value, _ cty.Type) (cty.Value, error) { return change(args[0]), nil },
	})
}

// unmark leaves the marks of v's parts.
func unmark(v cty.Value) cty.Value {
	plain, _ := v.Unmark()
	return plain
}

func isSensitive() function.Function {
	return function.New(&function.Spec{
		Params:       []function.Parameter{anything("value", cty.DynamicPseudoType)},
		Type:         function.StaticReturnType(cty.Bool),
		RefineResult: notNull,
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if !args[0].IsKnown() {
				return cty.UnknownVal(cty.Bool), nil
			}
			return cty.BoolVal(args[0].IsMarked()), nil
		},
	})
}
