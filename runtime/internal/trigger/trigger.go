// Package trigger holds the values whose change replaces a resource or runs a task again, and compares
// them with their records.
package trigger

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/diff"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// Name is the argument that holds triggers, and the attribute that gives them back.
const Name = "triggers"

// Trigger is one such value.
type Trigger struct {
	// Path is "triggers.KEY"; an argument of an instance's identity, such as "host"; or "triggers"
	// while the keys are unknown.
	Path  string
	Value value.Value
	// Digest is empty while the value is not known.
	Digest string
}

// Codec makes triggers, and turns them into records and back.
type Codec struct {
	Secrets *vault.Vault
	Values  *codec.Codec
}

// New returns the trigger with that path and value.
func (c Codec) New(path string, v value.Value) Trigger { return Trigger{path, v, c.Secrets.Digest(v)} }

// FromRecords returns stored triggers, with what cannot be read of them masked.
func (c Codec) FromRecords(stored []record.Trigger) []Trigger {
	var triggers []Trigger
	for _, t := range stored {
		triggers = append(triggers, Trigger{t.Path, c.Values.Show(t.Value), t.Digest})
	}
	return triggers
}

// Records returns known triggers as state keeps them.
func (c Codec) Records(triggers ...Trigger) []record.Trigger {
	var stored []record.Trigger
	for _, t := range triggers {
		stored = append(stored, record.Trigger{Path: t.Path, Digest: t.Digest, Value: c.Values.Encode(t.Value)})
	}
	return stored
}

// AllKnown reports whether every value is known.
func AllKnown(triggers []Trigger) bool {
	return !slices.ContainsFunc(triggers, func(t Trigger) bool { return t.Digest == "" })
}

// Attribute returns an attribute that is made of triggers.
func Attribute(triggers []Trigger, name string) (value.Value, bool) {
	var fields []value.Field
	for _, t := range triggers {
		if t.Path == name {
			return t.Value, true
		}
		if key, ok := strings.CutPrefix(t.Path, Name+"."); ok && name == Name {
			fields = append(fields, value.Field{Key: key, Value: t.Value})
		}
	}
	if name != Name {
		return value.Value{}, false
	}
	return value.Map(fields...), true
}

// KeepIgnored returns triggers with the ignored ones as they were. An instance's identity is never ignored.
func (c Codec) KeepIgnored(triggers []Trigger, stored []record.Trigger, ignored []string) []Trigger {
	if len(ignored) == 0 {
		return triggers
	}
	isIgnored := func(path string) bool {
		covers := func(prefix string) bool { return prefix == "*" || diff.IsWithin(path, prefix) }
		return strings.HasPrefix(path, Name) && slices.ContainsFunc(ignored, covers)
	}
	kept := slices.DeleteFunc(slices.Clone(triggers), func(t Trigger) bool { return isIgnored(t.Path) })
	for _, old := range c.FromRecords(stored) {
		if isIgnored(old.Path) {
			kept = append(kept, old)
		}
	}
	return kept
}

// Restated returns stored with each trigger that has only become secret, or ceased to be, written as it
// is now; or nil if there is none. Its digest differs, but that must not cost a machine.
func (c Codec) Restated(stored []record.Trigger, triggers []Trigger) (records []record.Trigger) {
	for i, old := range stored {
		at := i
		if at >= len(triggers) || triggers[at].Path != old.Path {
			at = slices.IndexFunc(triggers, func(t Trigger) bool { return t.Path == old.Path })
		}
		if at < 0 || triggers[at].Digest == "" || triggers[at].Digest == old.Digest {
			continue
		}
		now := triggers[at]
		before, err := c.Values.Decode(old.Value)
		if err != nil { // it names a variable that is no longer secret
			before = now.Value.Secret()
		}
		if before.Equal(now.Value) && c.Secrets.Digest(before) == old.Digest {
			if records == nil {
				records = slices.Clone(stored)
			}
			records[i] = c.Records(now)[0]
		}
	}
	return records
}

// Changes compares triggers with their records. certain is false if only unknown ones differ.
func (c Codec) Changes(stored []record.Trigger, triggers []Trigger) (changes []plan.AttributeChange, certain bool) {
	if slices.EqualFunc(stored, triggers, func(old record.Trigger, t Trigger) bool { return old.Path == t.Path && old.Digest == t.Digest }) {
		return nil, false
	}
	before := make(map[string]record.Trigger, len(stored))
	for _, old := range stored {
		before[old.Path] = old
	}
	keysKnown := true
	for _, t := range triggers {
		if old := before[t.Path]; t.Digest == "" || old.Digest != t.Digest {
			changes = append(changes, plan.AttributeChange{Path: t.Path, Before: c.Values.Show(old.Value), After: t.Value})
			// A new key differs whatever its value. A port that is not known may turn out to be the default.
			isNewKey := old.Path == "" && strings.HasPrefix(t.Path, Name+".")
			certain = certain || t.Digest != "" || isNewKey
		}
		keysKnown = keysKnown && t.Path != Name
		delete(before, t.Path)
	}
	for _, old := range stored {
		if _, removed := before[old.Path]; removed && keysKnown {
			changes = append(changes, plan.AttributeChange{Path: old.Path, Before: c.Values.Show(old.Value)})
			certain = true
		}
	}
	return changes, certain
}

// CheckKept refuses triggers that were known in the plan and have changed since.
func CheckKept(planned, now []Trigger) error {
	if len(planned) != len(now) {
		return nil // the keys were not known
	}
	for i, t := range planned {
		if t.Digest != "" && t.Path == now[i].Path && t.Digest != now[i].Digest {
			return problem.ChangedSincePlan(diag.Pos{}, t.Path)
		}
	}
	return nil
}

// AddTo returns a resource's attributes with those that its triggers make.
func AddTo(attributes value.Value, triggers []Trigger) value.Value {
	if attributes.Kind() == value.KindUnknown {
		return attributes
	}
	hasKeys := false
	for _, t := range triggers {
		if strings.HasPrefix(t.Path, Name+".") {
			hasKeys = true
		} else {
			attributes = value.With(attributes, t.Path, t.Value)
		}
	}
	if hasKeys {
		keyed, _ := Attribute(triggers, Name)
		attributes = value.With(attributes, Name, keyed)
	}
	return attributes
}
