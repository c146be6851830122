package functions

import (
	"errors"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/convert"
	"github.com/zclconf/go-cty/cty/function"
	"github.com/zclconf/go-cty/cty/function/stdlib"
)

func isSequence(t cty.Type) bool { return t.IsListType() || t.IsSetType() || t.IsTupleType() }

func wrongType(argument int, v cty.Value, wanted string) error {
	return function.NewArgErrorf(argument, "it must be %s, not %s", wanted, v.Type().FriendlyName())
}

// quantifier makes anytrue, which a true item decides, or alltrue, which a false one does. Null counts as false.
func quantifier(decisive bool) function.Function {
	return typed(cty.Bool, []function.Parameter{{Name: "list", Type: cty.List(cty.Bool)}}, func(args []cty.Value) (cty.Value, error) {
		result := cty.BoolVal(!decisive)
		for _, item := range args[0].AsValueSlice() {
			switch {
			case !item.IsKnown() && !decisive:
				return cty.UnknownVal(cty.Bool), nil
			case !item.IsKnown():
				result = cty.UnknownVal(cty.Bool)
			case (!item.IsNull() && item.True()) == decisive:
				return cty.BoolVal(decisive), nil
			}
		}
		return result, nil
	})
}

func length() function.Function {
	param := anything("value", cty.DynamicPseudoType)
	param.AllowNull = false
	return typed(cty.Number, []function.Parameter{param}, func(args []cty.Value) (cty.Value, error) {
		v, marks := args[0].Unmark()
		switch of := v.Type(); {
		case of == cty.DynamicPseudoType:
			return cty.UnknownVal(cty.Number).WithMarks(marks), nil
		case of == cty.String:
			return stdlib.Strlen(args[0])
		case of.IsTupleType():
			return cty.NumberIntVal(int64(of.Length())).WithMarks(marks), nil
		case of.IsObjectType():
			return cty.NumberIntVal(int64(len(of.AttributeTypes()))).WithMarks(marks), nil
		case of.IsCollectionType():
			return args[0].Length(), nil
		}
		return cty.NilVal, wrongType(0, v, "a string, a collection or an object")
	})
}

// contains refuses to look for null, as Terraform's does. Modules test for that with can(...).
func contains() function.Function {
	params := stdlib.ContainsFunc.Params()
	params[1].AllowNull = false
	return typed(cty.Bool, params, stdlib.ContainsFunc.Call)
}

func index() function.Function {
	params := []function.Parameter{{Name: "list", Type: cty.DynamicPseudoType}, {Name: "value", Type: cty.DynamicPseudoType}}
	return typed(cty.Number, params, func(args []cty.Value) (cty.Value, error) {
		if !args[0].Type().IsListType() && !args[0].Type().IsTupleType() {
			return cty.NilVal, wrongType(0, args[0], "a list")
		}
		for i, item := range args[0].AsValueSlice() {
			switch same := item.Equals(args[1]); {
			case !same.IsKnown():
				return cty.UnknownVal(cty.Number), nil
			case same.True():
				return cty.NumberIntVal(int64(i)), nil
			}
		}
		return cty.NilVal, errors.New("the list does not hold this value")
	})
}

func lookup() function.Function {
	fallback := anything("default", cty.DynamicPseudoType)
	return function.New(&function.Spec{
		Params: []function.Parameter{
			{Name: "map", Type: cty.DynamicPseudoType, AllowMarked: true, AllowUnknown: true},
			{Name: "key", Type: cty.String, AllowMarked: true, AllowUnknown: true},
		},
		VarParam: &fallback,
		Type:     lookupType,
		Impl: func(args []cty.Value, result cty.Type) (cty.Value, error) {
			from, marks := args[0].Unmark()
			key, keyMarks := args[1].Unmark()
			switch {
			case !from.IsKnown() || !key.IsKnown():
				return cty.UnknownVal(result).WithMarks(marks, keyMarks), nil
			case from.Type().IsObjectType() && from.Type().HasAttribute(key.AsString()):
				return from.GetAttr(key.AsString()).WithMarks(marks, keyMarks), nil
			case from.Type().IsMapType() && from.HasIndex(key).True():
				return from.Index(key).WithMarks(marks, keyMarks), nil
			case len(args) == 2:
				return cty.NilVal, noSuchKey(key)
			}
			converted, err := convert.Convert(args[2], result)
			if err != nil {
				return cty.NilVal, function.NewArgError(2, err)
			}
			return converted.WithMarks(marks, keyMarks), nil
		},
	})
}

func lookupType(args []cty.Value) (cty.Type, error) {
	of, key := args[0].Type(), unmark(args[1])
	switch {
	case len(args) > 3:
		return cty.NilType, fmt.Errorf("it takes 2 or 3 arguments, not %d", len(args))
	case of.IsMapType() && len(args) == 3:
		if _, err := convert.Convert(args[2], of.ElementType()); err != nil {
			return cty.NilType, wrongType(2, args[2], "of the type of the map's values, "+of.ElementType().FriendlyName())
		}
		return of.ElementType(), nil
	case of.IsMapType():
		return of.ElementType(), nil
	case !of.IsObjectType():
		return cty.NilType, wrongType(0, args[0], "a map or an object")
	case !key.IsKnown():
		return cty.DynamicPseudoType, nil
	case of.HasAttribute(key.AsString()):
		return of.AttributeType(key.AsString()), nil
	case len(args) == 3:
		return args[2].Type(), nil
	}
	return cty.NilType, noSuchKey(key)
}

func noSuchKey(key cty.Value) error {
	return fmt.Errorf("there is no key %q, and no default is given", key.AsString())
}

func matchKeys() function.Function {
	list := cty.List(cty.DynamicPseudoType)
	keyType := func(args []cty.Value) cty.Type {
		common, _ := convert.UnifyUnsafe([]cty.Type{args[1].Type(), args[2].Type()})
		return common
	}
	return function.New(&function.Spec{
		Params:       []function.Parameter{{Name: "values", Type: list}, {Name: "keys", Type: list}, {Name: "searchset", Type: list}},
		RefineResult: notNull,
		Type: func(args []cty.Value) (cty.Type, error) {
			if keyType(args) == cty.NilType {
				return cty.NilType, errors.New("the keys and the keys to search for have different types")
			}
			return args[0].Type(), nil
		},
		Impl: func(args []cty.Value, result cty.Type) (cty.Value, error) {
			if args[0].LengthInt() != args[1].LengthInt() {
				return cty.NilVal, fmt.Errorf("there are %d values for %d keys", args[0].LengthInt(), args[1].LengthInt())
			}
			keys, keysErr := convert.Convert(args[1], keyType(args))
			wanted, wantedErr := convert.Convert(args[2], keyType(args))
			if err := errors.Join(keysErr, wantedErr); err != nil {
				return cty.NilVal, err
			}
			return matching(args[0], keys, wanted, result), nil
		},
	})
}

func matching(values, keys, wanted cty.Value, result cty.Type) cty.Value {
	if wanted.LengthInt() == 0 {
		return cty.ListValEmpty(result.ElementType())
	}
	if !values.IsWhollyKnown() || !keys.IsWhollyKnown() || !wanted.IsWhollyKnown() {
		return cty.UnknownVal(result)
	}
	var found []cty.Value
	all, sought := values.AsValueSlice(), wanted.AsValueSlice()
	for i, key := range keys.AsValueSlice() {
		if slices.ContainsFunc(sought, func(v cty.Value) bool { return v.Equals(key).True() }) {
			found = append(found, all[i])
		}
	}
	if len(found) == 0 {
		return cty.ListValEmpty(result.ElementType())
	}
	return cty.ListVal(found)
}

func one() function.Function {
	const wanted = "a list, set or tuple of at most one item"
	return function.New(&function.Spec{
		Params: []function.Parameter{{Name: "list", Type: cty.DynamicPseudoType}},
		Type: func(args []cty.Value) (cty.Type, error) {
			switch of := args[0].Type(); {
			case of.IsListType() || of.IsSetType():
				return of.ElementType(), nil
			case of.IsTupleType() && of.Length() == 0:
				return cty.DynamicPseudoType, nil
			case of.IsTupleType() && of.Length() == 1:
				return of.TupleElementType(0), nil
			}
			return cty.NilType, function.NewArgErrorf(0, "it must be %s", wanted)
		},
		Impl: func(args []cty.Value, result cty.Type) (cty.Value, error) {
			switch items := args[0].AsValueSlice(); {
			case !args[0].Length().IsKnown(): // unknown members of a set may turn out equal
				return cty.UnknownVal(result), nil
			case len(items) == 0:
				return cty.NullVal(result), nil
			case len(items) == 1:
				return items[0], nil
			}
			return cty.NilVal, function.NewArgErrorf(0, "it must be %s", wanted)
		},
	})
}

func transpose() function.Function {
	lists := cty.Map(cty.List(cty.String))
	return typed(lists, []function.Parameter{{Name: "values", Type: lists}}, func(args []cty.Value) (cty.Value, error) {
		if !args[0].IsWhollyKnown() {
			return cty.UnknownVal(lists), nil
		}
		keysOf := map[string][]cty.Value{}
		for key, list := range args[0].Elements() {
			if list.IsNull() || slices.ContainsFunc(list.AsValueSlice(), cty.Value.IsNull) {
				return cty.NilVal, function.NewArgErrorf(0, "there is a null under the key %q", key.AsString())
			}
			for _, item := range list.AsValueSlice() {
				keysOf[item.AsString()] = append(keysOf[item.AsString()], key)
			}
		}
		if len(keysOf) == 0 {
			return cty.MapValEmpty(lists.ElementType()), nil
		}
		result := make(map[string]cty.Value, len(keysOf))
		for item, keys := range keysOf {
			result[item] = cty.ListVal(keys)
		}
		return cty.MapVal(result), nil
	})
}
