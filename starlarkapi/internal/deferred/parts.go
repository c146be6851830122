package deferred

import (
	"iter"

	"go.starlark.net/starlark"
)

// IsContainer reports whether v is a list, a tuple, a set, a dict or a struct.
func IsContainer(v starlark.Value) bool { return shapeOf(v) != leaf }

// Entries yields the items of a container, with their keys if it is a dict or a struct.
func Entries(v starlark.Value) iter.Seq2[starlark.Value, starlark.Value] { return entries(v) }

// OuterVariables yields what a function reads from outside itself. One that has no value yet is nil.
func OuterVariables(function *starlark.Function) iter.Seq2[string, starlark.Value] {
	return func(yield func(string, starlark.Value) bool) {
		for _, outer := range outerVariables(function) {
			if !yield(outer.name, outer.value) {
				return
			}
		}
	}
}

// DataKey is equal for data that no script could tell apart, within this process.
type DataKey digest

// KeyOf returns the key of v. ok is false unless v is known data throughout, and within the limits.
func (e *Engine) KeyOf(v starlark.Value) (key DataKey, ok bool) {
	n, err := e.snapshot(v)
	if err != nil || n.flags&(hasHole|hasObject|hasFunction) != 0 {
		return DataKey{}, false
	}
	return DataKey(n.digest), true
}
