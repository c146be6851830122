package runtime

import (
	"slices"
	"strconv"
	"strings"
)

// describeResource returns the plan's entry for a decision, or nil if there is nothing to do.
func (w *walk) describeResource(n *resourceNode, d *resourceDecision) *Change {
	if d.action == "" {
		return nil
	}
	change := &Change{Address: n.address, Action: d.action, Reason: d.reason, Pos: n.pos, ImportID: d.importID}
	change.Attributes = slices.Clone(d.triggerChanges)
	if d.proposal != nil && n.provider != nil {
		var before Value
		if d.prior != nil {
			before = d.prior.Attributes
		}
		change.Attributes = append(change.Attributes, diffValues(before, d.proposal.Attributes)...)
	}
	for i, attribute := range change.Attributes {
		change.Attributes[i].ForcesReplace = slices.ContainsFunc(d.forcedBy, func(path string) bool {
			return ignores([]string{path}, attribute.Path) || ignores([]string{attribute.Path}, path)
		})
	}
	return change
}

// diffValues lists the places where two values differ, going into lists and maps that are not secret.
func diffValues(before, after Value) []AttributeChange { return appendDiff(nil, "", before, after) }

func appendDiff(changes []AttributeChange, path string, before, after Value) []AttributeChange {
	if before.Equal(after) || isEmpty(before) && isEmpty(after) {
		return changes
	}
	kind := max(before.Kind(), after.Kind())
	opens := func(v Value) bool { return !v.IsSecret() && (v.IsNull() || v.Kind() == kind) }
	if kind != KindList && kind != KindMap || !opens(before) || !opens(after) {
		return append(changes, AttributeChange{Path: path, Before: before, After: after})
	}
	if path != "" {
		path += "."
	}
	if kind == KindMap {
		for _, key := range sortedSet(slices.Concat(before.content().keys, after.content().keys)) {
			changes = appendDiff(changes, path+key, before.Get(key), after.Get(key))
		}
		return changes
	}
	return appendListDiff(changes, path, before, after)
}

// appendListDiff passes over the items that both lists have in the same order, and pairs the rest by
// place. One more item at the start of a list, or of a provider's set, is then one change.
func appendListDiff(changes []AttributeChange, path string, before, after Value) []AttributeChange {
	places := map[digest][]int{}
	for i := range before.Len() {
		places[before.Index(i).digest()] = append(places[before.Index(i).digest()], i)
	}
	i, j := 0, 0
	pairUpTo := func(beforeEnd, afterEnd int) {
		for ; i < beforeEnd || j < afterEnd; i, j = i+1, j+1 {
			switch {
			case j >= afterEnd:
				changes = appendDiff(changes, path+strconv.Itoa(i), before.Index(i), Value{})
			case i >= beforeEnd:
				changes = appendDiff(changes, path+strconv.Itoa(j), Value{}, after.Index(j))
			default:
				changes = appendDiff(changes, path+strconv.Itoa(j), before.Index(i), after.Index(j))
			}
		}
		i, j = beforeEnd+1, afterEnd+1
	}
	for at := range after.Len() {
		same := places[after.Index(at).digest()]
		if next, _ := slices.BinarySearch(same, i); next < len(same) && after.Index(at).IsKnown() {
			pairUpTo(same[next], at)
		}
	}
	pairUpTo(before.Len(), after.Len())
	return changes
}

func isEmpty(v Value) bool {
	return v.IsNull() || (v.Kind() == KindList || v.Kind() == KindMap) && v.Len() == 0
}

func itemAt(list Value, i int) Value {
	if i < 0 || i >= list.Len() {
		return Value{}
	}
	return list.Index(i)
}

// valueAt follows a dotted path into v.
func valueAt(v Value, path string) Value {
	for name := range strings.SplitSeq(path, ".") {
		if i, err := strconv.Atoi(name); err == nil && v.Kind() == KindList {
			v = itemAt(v, i)
		} else {
			v = v.Get(name)
		}
	}
	return v
}
