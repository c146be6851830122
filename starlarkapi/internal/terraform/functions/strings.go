package functions

import (
	"regexp"
	"strings"
	"time"

	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

func predicate(param string, test func(text, part string) bool) function.Function {
	return typed(cty.Bool, stringParams("str", param), func(args []cty.Value) (cty.Value, error) {
		return cty.BoolVal(test(args[0].AsString(), args[1].AsString())), nil
	})
}

// startsWith can often tell from the known start of an unknown string, as in "arn:${x}".
func startsWith() function.Function {
	params := stringParams("str", "prefix")
	params[0].AllowUnknown = true
	return typed(cty.Bool, params, func(args []cty.Value) (cty.Value, error) {
		prefix := args[1].AsString()
		if args[0].IsKnown() {
			return cty.BoolVal(strings.HasPrefix(args[0].AsString(), prefix)), nil
		}
		start := args[0].Range().StringPrefix()
		if len(start) < len(prefix) {
			return cty.UnknownVal(cty.Bool), nil
		}
		return cty.BoolVal(strings.HasPrefix(start, prefix)), nil
	})
}

// replace takes what stands between slashes for a regular expression.
func replace() function.Function {
	return typed(cty.String, stringParams("str", "substr", "replace"), func(args []cty.Value) (cty.Value, error) {
		text, old, replacement := args[0].AsString(), args[1].AsString(), args[2].AsString()
		if len(old) < 2 || !strings.HasPrefix(old, "/") || !strings.HasSuffix(old, "/") {
			return cty.StringVal(strings.ReplaceAll(text, old, replacement)), nil
		}
		pattern, err := regexp.Compile(old[1 : len(old)-1])
		if err != nil {
			return cty.NilVal, function.NewArgError(1, err)
		}
		return cty.StringVal(pattern.ReplaceAllString(text, replacement)), nil
	})
}

func timeCompare() function.Function {
	return typed(cty.Number, stringParams("timestamp_a", "timestamp_b"), func(args []cty.Value) (cty.Value, error) {
		var times [2]time.Time
		for i := range times {
			var err error
			times[i], err = time.Parse(time.RFC3339, args[i].AsString())
			if err != nil {
				return cty.NilVal, function.NewArgErrorf(i, "%q is not a time such as 2026-01-31T12:00:00Z", args[i].AsString())
			}
		}
		return cty.NumberIntVal(int64(times[0].Compare(times[1]))), nil
	})
}
