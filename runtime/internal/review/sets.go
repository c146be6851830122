package review

import (
	"slices"

	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// maxPairings bounds the search for the members that only gain unknown values.
const maxPairings = 1 << 16

// compareSets lists the members that go, and then those that come. When one member changes, providers
// spell what is blank in the others anew, so that counts only if it is all that differs.
func (c *Comparer) compareSets(at place, v Versions) {
	gone, come := unmatched(v, withoutBlanks)
	if len(gone)+len(come) == 0 {
		gone, come = unmatched(v, func(member value.Value) value.Value { return member })
	}
	history := newHistory(v)
	var added []int
	for _, j := range come {
		now, same := v.After.Index(j), -1
		if !now.IsKnown() && len(gone)*len(come) <= maxPairings {
			same = slices.IndexFunc(gone, func(i int) bool { return mayBecome(v.Before.Index(i), now) })
		}
		if same < 0 {
			added = append(added, j)
			continue
		}
		c.compare(at.item(j), history.versions(gone[same], j))
		gone = slices.Delete(gone, same, same+1)
	}
	for _, i := range gone {
		c.addMember(at.item(i), history.versions(i, -1), &plan.Member{Set: at.dotted, Value: v.Before.Index(i), Index: i})
	}
	for _, j := range added {
		c.addMember(at.item(j), history.versions(-1, j), &plan.Member{Set: at.dotted, Value: v.After.Index(j), Index: j, Added: true})
	}
}

// unmatched returns the indexes of the members that only one side has, as far as form tells them apart.
func unmatched(v Versions, form func(value.Value) value.Value) (gone, come []int) {
	places := map[value.Digest][]int{}
	for i := range v.Before.Len() {
		key := value.DigestOf(form(v.Before.Index(i)))
		places[key] = append(places[key], i)
	}
	for j := range v.After.Len() {
		key := value.DigestOf(form(v.After.Index(j)))
		if len(places[key]) > 0 && v.After.Index(j).IsKnown() {
			places[key] = places[key][1:]
		} else {
			come = append(come, j)
		}
	}
	for _, left := range places {
		gone = append(gone, left...)
	}
	slices.Sort(gone)
	return gone, come
}

// mayBecome reports whether was and now are alike wherever now is known.
func mayBecome(was, now value.Value) bool {
	switch {
	case now.Kind() == value.KindUnknown:
		return true
	case now.IsKnown():
		return isAlike(was, now)
	case was.Kind() != now.Kind() || was.Len() != now.Len() || !slices.Equal(value.Keys(was), value.Keys(now)):
		return false
	}
	for i := range now.Len() {
		if !mayBecome(was.Index(i), now.Index(i)) {
			return false
		}
	}
	return true
}

func (c *Comparer) addMember(at place, v Versions, member *plan.Member) {
	listed := len(c.changes)
	if !c.compareItem(at, v) {
		c.add(at, v)
	}
	isOutside := v.Recorded.IsKnown() && v.Recorded.IsNull() != v.Before.IsNull()
	for i := listed; i < len(c.changes); i++ {
		change := &c.changes[i]
		change.Member = member
		change.Outside, change.Recorded = isOutside, value.Value{}
		if isOutside {
			change.Recorded = change.After
		}
	}
}
