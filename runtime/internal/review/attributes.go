// Package review works out what a reviewer is shown of a resource's change, keeps a shown plan in a
// saved one, and tells whether that is still what would be done.
package review

import (
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/runtime/internal/diff"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// Versions is an object, or one part of it, at three times.
type Versions struct {
	// Recorded is as the last apply left it. It is unknown if that cannot be said.
	Recorded value.Value
	// Before is as it is now, and After as it will be.
	Before, After value.Value
}

// Comparer lists the changes of a resource's attributes.
type Comparer struct {
	// Schema may be nil.
	Schema *provider.Schema
	// Arguments is what the script gives the resource, or null.
	Arguments value.Value
	// Outline returns what may be shown of a secret string, or "".
	Outline func(value.Value) string

	// isStrict tells null from an empty list or dict, which providers use for one another.
	isStrict bool
	changes  []plan.AttributeChange
}

// place is where a value is in its object.
type place struct {
	dotted string
	// keys is as for [provider.Schema.Traits].
	keys []string
}

func (p place) under(name, key string) place {
	if len(p.keys) > 0 {
		name = p.dotted + "." + name
	}
	return place{name, append(slices.Clip(p.keys), key)}
}

func (p place) item(i int) place { return p.under(strconv.Itoa(i), "") }

// Attributes lists where an object changes.
func (c Comparer) Attributes(v Versions) []plan.AttributeChange {
	v.Before = HideLike(v.Before, v.After)
	v.Recorded = HideLike(HideLike(v.Recorded, v.Before), v.After)
	c.compare(place{}, v)
	if len(c.changes) == 0 && !v.Before.IsNull() {
		c.isStrict = true
		c.compare(place{}, v)
	}
	return c.changes
}

func (c *Comparer) traits(at place) provider.Traits {
	if c.Schema == nil || c.Schema.Traits == nil {
		return provider.Traits{Sensitive: true} // there is no telling why a value is secret
	}
	return c.Schema.Traits(at.keys)
}

func (c *Comparer) compare(at place, v Versions) {
	if v.Before.Equal(v.After) || !c.isStrict && values.IsEmpty(v.Before) && values.IsEmpty(v.After) {
		return
	}
	kind := max(v.Before.Kind(), v.After.Kind())
	opens := func(side value.Value) bool { return !side.IsSecret() && (side.IsNull() || side.Kind() == kind) }
	listed := len(c.changes)
	switch {
	case kind != value.KindList && kind != value.KindMap || !opens(v.Before) || !opens(v.After):
		c.add(at, v)
		return
	case kind == value.KindMap:
		c.compareMaps(at, v)
	case v.Before.IsNull() || v.After.IsNull() || !c.traits(at).Set:
		c.compareLists(at, v)
	default:
		c.compareSets(at, v)
	}
	// A block that sets nothing may still say much, as a firewall's "allow" does.
	if len(c.changes) == listed && len(at.keys) > 0 && (v.Before.IsNull() || v.After.IsNull()) {
		c.add(at, v)
	}
}

func (c *Comparer) add(at place, v Versions) {
	change := plan.AttributeChange{Path: at.dotted, Before: v.Before, After: v.After}
	// What only the provider sets, such as a time, may change by itself.
	isChosen := v.After.IsKnown() || len(at.keys) > 0 && !c.Arguments.Get(at.keys[0]).IsKnown()
	if v.Recorded.IsKnown() && isChosen && !isAlike(v.Recorded, v.Before) {
		change.Outside, change.Recorded = true, v.Recorded
	}
	if v.After.IsSecret() && !c.traits(at).Sensitive {
		change.Masked = maskedTexts(v.Before, c.Outline(v.After))
	}
	c.changes = append(c.changes, change)
}

func (c *Comparer) compareMaps(at place, v Versions) {
	recorded, before, after := fieldsOf(v.Recorded), fieldsOf(v.Before), fieldsOf(v.After)
	keys := slices.Compact(slices.Sorted(slices.Values(slices.Concat(value.Keys(v.Before), value.Keys(v.After)))))
	listed := len(c.changes)
	for _, key := range keys {
		then, wasRecorded := recorded[key]
		was, wasThere := before[key]
		now, isThere := after[key]
		if !wasRecorded && (len(at.keys) == 0 || !v.Recorded.IsKnown()) {
			then = value.Unknown() // a newer provider has added the attribute
		}
		part := Versions{then, was, now}
		comesOrGoes := wasThere != isThere && v.Before.Kind() == v.After.Kind()
		if !comesOrGoes {
			c.compare(at.under(key, key), part)
		} else if !c.compareItem(at.under(key, key), part) && len(at.keys) > 0 {
			c.changes = c.changes[:listed]
			c.add(at, v)
			return
		}
	}
}

func fieldsOf(v value.Value) map[string]value.Value {
	if v.Kind() != value.KindMap {
		return nil
	}
	fields := make(map[string]value.Value, v.Len())
	for key, item := range v.Fields() {
		fields[key] = item
	}
	return fields
}

// compareItem lists an element that comes, goes or changes, also if it is empty. It reports false for a
// null that comes or goes, which only the whole around it can show.
func (c *Comparer) compareItem(at place, v Versions) bool {
	if v.Before.IsNull() && v.After.IsNull() {
		return false
	}
	listed := len(c.changes)
	c.compare(at, v)
	if len(c.changes) == listed && v.Before.Kind() != v.After.Kind() {
		c.add(at, v)
	}
	return true
}

func (c *Comparer) compareLists(at place, v Versions) {
	listed := len(c.changes)
	history := newHistory(v)
	for i, j := range diff.Pairs(v.Before, v.After) {
		index := j
		if j < 0 {
			index = i
		}
		if !c.compareItem(at.item(index), history.versions(i, j)) {
			c.changes = c.changes[:listed]
			c.add(at, v)
			return
		}
	}
}

// history tells what became of a list's items since it was recorded.
type history struct {
	list             Versions
	recorded, before map[value.Digest]int
}

func newHistory(list Versions) history {
	if !list.Recorded.IsKnown() {
		return history{list: list}
	}
	return history{list, countItems(list.Recorded), countItems(list.Before)}
}

func countItems(list value.Value) map[value.Digest]int {
	counts := map[value.Digest]int{}
	for item := range list.Items() {
		counts[value.DigestOf(withoutZeros(item))]++
	}
	return counts
}

// versions returns item i of the list as it is, and item j of what it will be. Either may be -1.
func (h history) versions(i, j int) Versions {
	v := Versions{value.Unknown(), diff.ItemAt(h.list.Before, i), diff.ItemAt(h.list.After, j)}
	if h.recorded == nil {
		return v
	}
	was, now := value.DigestOf(withoutZeros(v.Before)), value.DigestOf(withoutZeros(v.After))
	switch {
	case j >= 0 && h.recorded[now] > h.before[now]:
		v.Recorded = v.After
	case i < 0 || h.recorded[was] >= h.before[was]:
		v.Recorded = v.Before
	case j < 0:
		v.Recorded = value.Value{}
	default:
		v.Recorded = diff.ItemAt(h.list.Recorded, i)
	}
	return v
}

// isAlike reports whether two values differ at most as a provider's reading makes them: in null for a zero.
func isAlike(a, b value.Value) bool { return a.Equal(b) || withoutZeros(a).Equal(withoutZeros(b)) }

func withoutZeros(v value.Value) value.Value {
	return without(v, func(leaf value.Value) bool { return leaf.AsString() == "" && !leaf.AsBool() && leaf.AsFloat() == 0 })
}

func withoutBlanks(v value.Value) value.Value {
	return without(v, func(leaf value.Value) bool { return leaf.Kind() == value.KindString && leaf.AsString() == "" })
}

// without returns v with null for what is empty and for the leaves that isNothing accepts, and with no
// key that holds null.
func without(v value.Value, isNothing func(value.Value) bool) value.Value {
	switch {
	case values.IsEmpty(v), v.Len() == 0 && v.IsKnown() && isNothing(v):
		return value.Value{}
	case v.Kind() != value.KindMap:
		return values.ShareItems(v, func(item value.Value) value.Value { return without(item, isNothing) })
	}
	var fields []value.Field
	for key, item := range v.Fields() {
		if kept := without(item, isNothing); !kept.IsNull() {
			fields = append(fields, value.Field{Key: key, Value: kept})
		}
	}
	return value.Map(fields...)
}

// Explain adds to a change of an object that exists whether someone else has changed that.
func Explain(change *plan.Change) {
	const outside = "it was changed outside starprov"
	var isEdited, isForcedOutside bool
	for _, a := range change.Attributes {
		isUndone := a.Outside && isAlike(a.Recorded, a.After)
		change.Drift = change.Drift || a.Outside
		isEdited = isEdited || !isUndone && a.After.IsKnown()
		isForcedOutside = isForcedOutside || isUndone && a.ForcesReplace
	}
	switch {
	case !change.Drift:
	case change.Action == plan.Update && isEdited:
		change.Reason = "the script asks for something new, and " + outside
	case change.Action == plan.Update:
		change.Reason = outside
	case isForcedOutside && !isEdited && strings.HasSuffix(change.Reason, " changed"):
		change.Reason += " outside starprov"
	default:
		change.Reason += ", and " + outside
	}
}
