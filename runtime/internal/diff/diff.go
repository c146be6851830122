// Package diff finds where two values differ, by dotted paths.
package diff

import (
	"iter"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// Values lists the places where two values differ, going into lists and maps that are not secret.
func Values(before, after value.Value) []plan.AttributeChange {
	return appendDiff(nil, "", before, after)
}

func appendDiff(changes []plan.AttributeChange, path string, before, after value.Value) []plan.AttributeChange {
	if before.Equal(after) || values.IsEmpty(before) && values.IsEmpty(after) {
		return changes
	}
	kind := max(before.Kind(), after.Kind())
	opens := func(v value.Value) bool { return !v.IsSecret() && (v.IsNull() || v.Kind() == kind) }
	if kind != value.KindList && kind != value.KindMap || !opens(before) || !opens(after) {
		return append(changes, plan.AttributeChange{Path: path, Before: before, After: after})
	}
	if path != "" {
		path += "."
	}
	if kind == value.KindMap {
		for _, key := range slices.Compact(slices.Sorted(slices.Values(slices.Concat(value.Keys(before), value.Keys(after))))) {
			changes = appendDiff(changes, path+key, before.Get(key), after.Get(key))
		}
		return changes
	}
	return appendListDiff(changes, path, before, after)
}

func appendListDiff(changes []plan.AttributeChange, path string, before, after value.Value) []plan.AttributeChange {
	for i, j := range Pairs(before, after) {
		index := j
		if j < 0 {
			index = i
		}
		changes = appendDiff(changes, path+strconv.Itoa(index), ItemAt(before, i), ItemAt(after, j))
	}
	return changes
}

// Pairs passes over the items that both lists have in the same order, and yields the indexes of the rest,
// paired by place, with -1 for none. One more item at the start of a list is then one pair.
func Pairs(before, after value.Value) iter.Seq2[int, int] {
	return func(yield func(int, int) bool) {
		places := map[value.Digest][]int{}
		for i := range before.Len() {
			key := value.DigestOf(before.Index(i))
			places[key] = append(places[key], i)
		}
		i, j := 0, 0
		pairUpTo := func(beforeEnd, afterEnd int) bool {
			for ; i < beforeEnd || j < afterEnd; i, j = i+1, j+1 {
				if !yield(below(i, beforeEnd), below(j, afterEnd)) {
					return false
				}
			}
			i, j = beforeEnd+1, afterEnd+1
			return true
		}
		for at := 0; at < after.Len() && i < before.Len(); at++ {
			same := places[value.DigestOf(after.Index(at))]
			next, _ := slices.BinarySearch(same, i)
			if next < len(same) && after.Index(at).IsKnown() && !pairUpTo(same[next], at) {
				return
			}
		}
		pairUpTo(before.Len(), after.Len())
	}
}

func below(index, end int) int {
	if index < end {
		return index
	}
	return -1
}

// ItemAt returns item i of a list, or null if it has none.
func ItemAt(list value.Value, i int) value.Value {
	if i < 0 || i >= list.Len() {
		return value.Value{}
	}
	return list.Index(i)
}

// At follows a dotted path into v.
func At(v value.Value, path string) value.Value {
	for name := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(name); err == nil && v.Kind() == value.KindList {
			v = ItemAt(v, i)
		} else {
			v = v.Get(name)
		}
	}
	return v
}

// IsWithin reports whether a dotted path is outer, or leads into it.
func IsWithin(path, outer string) bool { return path == outer || strings.HasPrefix(path, outer+".") }

// Paths returns the paths of changes.
func Paths(changes []plan.AttributeChange) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}
