package engine

import (
	"context"
	"encoding/hex"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

const triggersName = "triggers"

// trigger is a value whose change replaces a resource or runs a task again.
type trigger struct {
	// path is "triggers.KEY"; an argument of an instance's identity, such as "host"; or "triggers" while the keys are unknown.
	path  string
	value value.Value
	// digest is empty while the value is not known.
	digest string
}

func (s *session) newTrigger(path string, v value.Value) trigger {
	return trigger{path, v, s.vault.Digest(v)}
}

func (s *session) storedTrigger(stored record.Trigger) trigger {
	return trigger{stored.Path, s.codec.Show(stored.Value), stored.Digest}
}

func (s *session) triggerRecords(triggers []trigger) []record.Trigger {
	var stored []record.Trigger
	for _, t := range triggers {
		stored = append(stored, record.Trigger{Path: t.path, Digest: t.digest, Value: s.codec.Encode(t.value)})
	}
	return stored
}

func (w *walk) triggers(ctx context.Context, x *program.Expr, m *mark) ([]trigger, error) {
	all, err := w.value(ctx, x)
	switch {
	case err != nil || all.IsNull():
		return nil, err
	case all.Kind() == value.KindUnknown:
		return []trigger{{path: triggersName, value: all}}, nil
	case all.Kind() != value.KindMap:
		return nil, problem.New(diag.Pos{}, "triggers must be a dict, not a %s", all.Kind()).WithHint(`write triggers = {"name": value}`)
	}
	triggers := make([]trigger, 0, all.Len())
	for key, v := range all.Fields() {
		if v, err = w.withContent(ctx, v, m); err != nil {
			return nil, err
		}
		triggers = append(triggers, w.newTrigger(triggersName+"."+key, v))
	}
	return triggers, nil
}

// withContent replaces each path in v by a hash of what is there.
func (w *walk) withContent(ctx context.Context, v value.Value, m *mark) (value.Value, error) {
	switch {
	case !value.HasPath(v):
		return v, nil
	case v.Kind() != value.KindPath:
		return value.MapItems(v, func(item value.Value) (value.Value, error) { return w.withContent(ctx, item, m) })
	case m.pending == buildPending, m.pending == filesPending && !folders.IsMissing(v.AsString()):
		return value.Unknown(), nil
	}
	tree, err := w.scanner(m)(ctx, v.AsString(), nil)
	if err != nil {
		return value.Value{}, w.folders.ReadError(v.AsString(), err)
	}
	sum := tree.Digest
	if only := tree.Entries[0]; only.Mode.IsRegular() {
		sum = only.SHA256
	}
	return value.String("sha256:" + hex.EncodeToString(sum[:])).SecretLike(v), nil
}

// placeTriggers returns what says which machine an instance is, such as its host, less what is as by default.
func (w *walk) placeTriggers(ctx context.Context, connection *program.Connection) ([]trigger, error) {
	if connection == nil {
		return nil, problem.New(diag.Pos{}, "an instance needs a connection")
	}
	arguments, err := w.value(ctx, program.MapOf(identityArguments(connection)))
	if err != nil {
		return nil, err
	}
	var triggers []trigger
	for i, field := range connect.KindOf(connection.Kind).IdentityOf(arguments) {
		if i == 0 || !field.Value.IsNull() {
			triggers = append(triggers, w.newTrigger(field.Key, field.Value))
		}
	}
	return triggers, nil
}

// triggerAttribute returns an attribute that is made of triggers.
func triggerAttribute(triggers []trigger, name string) (value.Value, bool) {
	var fields []value.Field
	for _, t := range triggers {
		if t.path == name {
			return t.value, true
		} else if key, ok := strings.CutPrefix(t.path, triggersName+"."); ok && name == triggersName {
			fields = append(fields, value.Field{Key: key, Value: t.value})
		}
	}
	if name != triggersName {
		return value.Value{}, false
	}
	return value.Map(fields...), true
}

func ignores(ignored []string, path string) bool {
	return slices.ContainsFunc(ignored, func(prefix string) bool {
		return prefix == "*" || prefix == path || strings.HasPrefix(path, prefix+".")
	})
}

// keepIgnored returns triggers with the ignored ones as they were. An instance's place is never ignored.
func (s *session) keepIgnored(triggers []trigger, stored []record.Trigger, ignored []string) []trigger {
	if len(ignored) == 0 {
		return triggers
	}
	isIgnored := func(path string) bool { return strings.HasPrefix(path, triggersName) && ignores(ignored, path) }
	kept := slices.DeleteFunc(slices.Clone(triggers), func(t trigger) bool { return isIgnored(t.path) })
	for _, old := range stored {
		if isIgnored(old.Path) {
			kept = append(kept, s.storedTrigger(old))
		}
	}
	return kept
}

// restated returns stored with each trigger that has only become secret, or ceased to be, written as it
// is now; or nil if there is none. Its digest differs, but that must not cost a machine.
func (s *session) restated(stored []record.Trigger, triggers []trigger) (records []record.Trigger) {
	for i, old := range stored {
		at := i
		if at >= len(triggers) || triggers[at].path != old.Path {
			at = slices.IndexFunc(triggers, func(t trigger) bool { return t.path == old.Path })
		}
		if at < 0 || triggers[at].digest == "" || triggers[at].digest == old.Digest {
			continue
		}
		now := triggers[at]
		before, err := s.codec.Decode(old.Value)
		if err != nil { // it names a variable that is no longer secret
			before = now.value.Secret()
		}
		if before.Equal(now.value) && s.newTrigger(old.Path, before).digest == old.Digest {
			if records == nil {
				records = slices.Clone(stored)
			}
			records[i] = s.triggerRecords([]trigger{now})[0]
		}
	}
	return records
}

// triggerChanges compares triggers with their record. certain is false if only unknown ones differ.
func (s *session) triggerChanges(stored []record.Trigger, triggers []trigger) (changes []plan.AttributeChange, certain bool) {
	if slices.EqualFunc(stored, triggers, func(old record.Trigger, t trigger) bool { return old.Path == t.path && old.Digest == t.digest }) {
		return nil, false
	}
	before := make(map[string]record.Trigger, len(stored))
	for _, old := range stored {
		before[old.Path] = old
	}
	keysKnown := true
	for _, t := range triggers {
		if old := before[t.path]; t.digest == "" || old.Digest != t.digest {
			changes = append(changes, plan.AttributeChange{Path: t.path, Before: s.codec.Show(old.Value), After: t.value})
			certain = certain || t.digest != ""
		}
		keysKnown = keysKnown && t.path != triggersName
		delete(before, t.path)
	}
	for _, old := range stored {
		if _, removed := before[old.Path]; removed && keysKnown {
			changes, certain = append(changes, plan.AttributeChange{Path: old.Path, Before: s.codec.Show(old.Value)}), true
		}
	}
	return changes, certain
}

// checkTriggersKept refuses triggers that were known in the plan and have changed since.
func checkTriggersKept(planned, now []trigger) error {
	if len(planned) != len(now) {
		return nil // the keys were not known
	}
	for i, t := range planned {
		if t.digest != "" && t.path == now[i].path && t.digest != now[i].digest {
			return problem.ChangedSincePlan(diag.Pos{}, t.path)
		}
	}
	return nil
}

func pathsOf(changes []plan.AttributeChange) []string {
	paths := make([]string, len(changes))
	for i, change := range changes {
		paths[i] = change.Path
	}
	return paths
}
