package hostview

import (
	"maps"
	"path"
	"slices"
	"strings"
)

// View is one machine with the changes that have been foreseen so far. The zero View has none.
type View struct {
	// Frozen holds the keys of paths at which a change is passed over, as if they were right already.
	Frozen map[string]bool

	// changed holds what will be at a path, and original what the host has there, by the path's key.
	changed, original map[string]Node
	// unlisted holds the folders that get names which cannot be foreseen, each with the cause.
	unlisted map[string]string
	excuses  []excuse
}

// excuse marks paths that a command edits in some way that cannot be foreseen.
type excuse struct {
	pattern string
	// onlyAttributes leaves the content to be judged.
	onlyAttributes bool
}

// Change is one foreseen change.
type Change struct {
	// Key is the same for all the ways to name the path, and Name is the way that the step has it.
	Key, Name     string
	Before, After Node
}

// Trace collects what a step has looked at and changed.
type Trace struct {
	// Seen holds the keys of the paths that it depends on.
	Seen    []string
	Changes []Change
	// Doubt says why what it has seen may turn out otherwise.
	Doubt string
	// Aside says why it may change something that the view does not hold, and that no other step depends on.
	Aside string
}

func (t *Trace) doubt(cause string) {
	if t.Doubt == "" {
		t.Doubt = cause
	}
}

// UnknownError says that not even a likely answer can be given.
type UnknownError struct{ Cause string }

func (e *UnknownError) Error() string { return e.Cause }

func (v *View) put(key string, before, after Node) {
	if v.changed == nil {
		v.changed, v.original = map[string]Node{}, map[string]Node{}
	}
	if _, known := v.original[key]; !known {
		v.original[key] = before
	}
	// A file whose mode was changed first has had its content looked at only since.
	if first := v.original[key]; first.IsFile() && first.Sum == nil && before.IsFile() && before.entry == nil {
		first.Sum = before.Sum
		v.original[key] = first
	}
	after.isForeseen = true
	v.changed[key] = after
}

// IsChanged reports whether any change has been foreseen.
func (v *View) IsChanged() bool { return len(v.changed) > 0 }

// Doubt says that changes may not come about.
func (v *View) Doubt(changes []Change, cause string) {
	for _, change := range changes {
		node := v.changed[change.Key]
		node.doubt = cause
		v.changed[change.Key] = node
	}
}

// Differences returns the keys of the paths that end up otherwise in v than in other, less those
// whose end v cannot tell.
func (v *View) Differences(other *View) map[string]bool {
	differences := map[string]bool{}
	for _, key := range slices.AppendSeq(slices.Collect(maps.Keys(v.changed)), maps.Keys(other.changed)) {
		ours, theirs := v.endOf(key, other), other.endOf(key, v)
		content, attributes := v.judges(key)
		if ours.isUnknown || theirs.isUnknown || !content {
			continue
		}
		isHosts := ours.entry == nil && theirs.entry == nil && ours.IsFile() && theirs.IsFile()
		if !isHosts && !ours.SameContent(theirs) || attributes && !ours.sameAttributes(theirs) {
			differences[key] = true
		}
	}
	return differences
}

// endOf returns what a path that v or other changes ends up as in v.
func (v *View) endOf(key string, other *View) Node {
	if node, ok := v.changed[key]; ok {
		return node
	}
	return other.original[key]
}

// Settled returns the keys of the paths that steps change, but not to any net effect that can be told.
func (v *View) Settled() map[string]bool {
	differences := v.Differences(&View{})
	settled := map[string]bool{}
	for key, node := range v.changed {
		if !differences[key] && !node.isUnknown {
			settled[key] = true
		}
	}
	return settled
}

// judges reports which parts of what is at a path no command has edited.
func (v *View) judges(key string) (content, attributes bool) {
	content, attributes = true, true
	for _, e := range v.excuses {
		if e.covers(key) {
			content = content && e.onlyAttributes
			attributes = false
		}
	}
	return content, attributes
}

func (e excuse) covers(key string) bool {
	for ; strings.Contains(key, "/") && key != "/"; key = path.Dir(key) {
		if matches, _ := path.Match(e.pattern, key); matches || key == e.pattern {
			return true
		}
	}
	return false
}
