package functions

import (
	"math/big"
	"sync"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
	"github.com/zclconf/go-cty/cty/gocty"
)

func sum() function.Function {
	return typed(cty.Number, []function.Parameter{{Name: "list", Type: cty.DynamicPseudoType}}, func(args []cty.Value) (cty.Value, error) {
		switch {
		case !isSequence(args[0].Type()):
			return cty.NilVal, wrongType(0, args[0], "a list, set or tuple")
		case args[0].LengthInt() == 0:
			return cty.NilVal, function.NewArgErrorf(0, "it is empty")
		case !args[0].IsWhollyKnown():
			return cty.UnknownVal(cty.Number), nil
		}
		var total cty.Value
		for i, item := range args[0].AsValueSlice() {
			number, err := convert.Convert(item, cty.Number)
			switch {
			case err != nil || item.IsNull():
				return cty.NilVal, function.NewArgErrorf(0, "item %d is not a number", i)
			case i == 0:
				total = number
			default:
				total = total.Add(number)
			}
		}
		return total, nil
	})
}

// signum takes only the numbers that Terraform's does, which matters inside can(...).
func signum() function.Function {
	return typed(cty.Number, []function.Parameter{{Name: "num", Type: cty.Number}}, func(args []cty.Value) (cty.Value, error) {
		var whole int64
		if err := gocty.FromCtyValue(args[0], &whole); err != nil {
			return cty.NilVal, function.NewArgError(0, err)
		}
		return stdlib.Signum(args[0])
	})
}

// longestRange is the most items that go-cty's range gives.
const longestRange = 1024

var firstNumbers = sync.OnceValue(func() []cty.Value {
	all, _ := stdlib.Range(cty.NumberIntVal(longestRange)) // that is not too many
	return all.AsValueSlice()
})

// quickRange is go-cty's range, which is slow to count. Nested loops ask for range(n) again and again.
func quickRange() function.Function {
	return function.New(&function.Spec{
		VarParam:     stdlib.RangeFunc.VarParam(),
		Type:         function.StaticReturnType(cty.List(cty.Number)),
		RefineResult: notNull,
		Impl: func(args []cty.Value, _ cty.Type) (cty.Value, error) {
			if len(args) == 1 {
				count, accuracy := args[0].AsBigFloat().Int64()
				if accuracy == big.Exact && count > 0 && count <= longestRange {
					return cty.ListVal(firstNumbers()[:count]), nil
				}
			}
			return stdlib.Range(args...)
		},
	})
}
