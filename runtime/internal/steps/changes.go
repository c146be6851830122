package steps

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/mask"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
)

// Change returns a step as a plan lists it.
func (d *Describer) Change(st *Step) plan.StepChange {
	description := d.Describe(st)
	return plan.StepChange{
		Kind:      st.Kind.Name,
		Pos:       st.Pos,
		OnDestroy: st.OnDestroy,
		Host:      st.Endpoint.Label(),
		Title:     description.Title,
		Options:   description.Options,
		Text:      description.Text.AsString(),
	}
}

// Changes describes a task's steps beside their last run. A step that is not in that run is compared
// with one that is no longer declared: of its kind and title, or else the first of its kind.
func (d *Describer) Changes(now []*Step, lastRun []record.Step) []plan.StepChange {
	left := unpaired(slices.Clone(lastRun))
	changes := make([]plan.StepChange, len(now))
	rest := lastRun // what came after the steps that are still in their order
	for i, st := range now {
		changes[i] = d.Change(st)
		if st.OnDestroy || st.Digest == "" {
			continue
		}
		isSame := func(old record.Step) bool { return old.Digest == st.Digest }
		_, same := left.take(isSame)
		changes[i].Changed = !same
		if same {
			at := slices.IndexFunc(rest, isSame)
			changes[i].Moved, rest = at < 0, rest[at+1:]
		}
	}
	for i, st := range now {
		change := &changes[i]
		if st.OnDestroy || st.Digest != "" && !change.Changed {
			continue
		}
		old, found := left.take(func(old record.Step) bool { return old.Kind == st.RecordedKind() && old.Title == change.Title })
		if !found {
			old, found = left.take(func(old record.Step) bool { return old.Kind == st.RecordedKind() })
		}
		// A source that may still be written has no digest, and is shown as it is now.
		change.Changed = change.Changed || !found || st.Tree != nil && change.Text != d.codec.Show(old.Text).AsString()
		if change.Changed {
			d.describeLastRun(change, old)
		}
	}
	for _, old := range left {
		change := plan.StepChange{Kind: old.Kind, Title: d.secrets.Masker.Text(old.Title), Changed: true, Removed: true}
		d.describeLastRun(&change, old)
		changes = append(changes, change)
	}
	return changes
}

// unpaired is the steps of the last run that no declared step has been compared with yet.
type unpaired []record.Step

func (u *unpaired) take(matches func(record.Step) bool) (record.Step, bool) {
	i := slices.IndexFunc(*u, matches)
	if i < 0 {
		return record.Step{}, false
	}
	found := (*u)[i]
	*u = slices.Delete(*u, i, i+1)
	return found, true
}

// describeLastRun masks a step's last description anew, since more may have been made secret by now.
func (d *Describer) describeLastRun(change *plan.StepChange, old record.Step) {
	change.Before = mask.Earlier(d.secrets.Masked(d.codec.Show(old.Text)), change.Text, false)
	for _, option := range old.Options {
		if same := slices.IndexFunc(change.Options, func(now string) bool { return recordedOption(now) == option }); same >= 0 {
			change.OptionsBefore = append(change.OptionsBefore, change.Options[same])
		} else {
			change.OptionsBefore = append(change.OptionsBefore, d.secrets.Masker.TextDecoding(option))
		}
	}
}

// DiffersFrom reports whether the step is sure to do something else than the recorded one did.
func (st *Step) DiffersFrom(old record.Step) bool {
	return st.RecordedKind() != old.Kind || st.Digest != "" && st.Digest != old.Digest
}

// RecordedMachine returns the step's Machine as a record has it.
func (st *Step) RecordedMachine() string { return strings.TrimPrefix(st.Machine, OwnMachine) }
