package deferred

import "go.starlark.net/starlark"

// PackCall returns the arguments of a call as one value. It makes no dict, since even an empty one is large.
func PackCall(args starlark.Tuple, kwargs []starlark.Tuple) starlark.Value {
	packed := make(starlark.Tuple, 0, 1+len(kwargs))
	packed = append(packed, args)
	for _, pair := range kwargs {
		packed = append(packed, pair)
	}
	return packed
}

// UnpackCall returns the arguments in what [PackCall] gave, or in a copy of that.
func UnpackCall(packed starlark.Value) (args starlark.Tuple, kwargs []starlark.Tuple) {
	parts := packed.(starlark.Tuple)
	for _, pair := range parts[1:] {
		kwargs = append(kwargs, pair.(starlark.Tuple))
	}
	return parts[0].(starlark.Tuple), kwargs
}
