package deferred

import "go.starlark.net/starlark"

// Method is a builtin that is bound to a value.
type Method interface {
	starlark.Callable
	Receiver() starlark.Value
}

// WatchKeyword is the one name that [ReachOf] also finds as the name of an argument.
const WatchKeyword = "watch"

// Reach is what a function that runs later can get at.
type Reach struct {
	Objects []Object
	// Named says that some function in it has the name that was asked for, as an attribute or a string,
	// or that it holds a method of that name.
	Named bool
}

// ReachOf goes through a value and all that it holds, or as a function reads from outside itself.
func ReachOf(root starlark.Value, name string) Reach {
	var reach Reach
	seen := map[containerID]bool{}
	for queue := []starlark.Value{root}; len(queue) > 0; queue = queue[1:] {
		v := queue[0]
		function, isFunction := v.(*starlark.Function)
		if isFunction || shapeOf(v) != leaf {
			if seen[idOf(v)] {
				continue
			}
			seen[idOf(v)] = true
		}
		queue = append(queue, partsOf(v)...)
		switch v := v.(type) {
		case Object:
			reach.Objects = append(reach.Objects, v)
		case Method:
			reach.Named = reach.Named || v.Name() == name
			queue = append(queue, v.Receiver())
		}
		if isFunction {
			reach.Named = reach.Named || UnitOf(function).usesOf(function).words[name]
			for _, outer := range outerVariables(function) {
				queue = append(queue, outer.value)
			}
		}
	}
	return reach
}
