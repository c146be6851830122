package review

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/saved"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// shown is a plan as a saved one holds it: with its values and long texts packed.
type shown struct {
	Shared []value.Value `json:"shared"`
	Plan   plan.Plan     `json:"plan"`
}

// Encode returns what a saved plan keeps of p for people to read. That holds no secret.
func Encode(p *plan.Plan) json.RawMessage {
	packer := newPacker()
	packed := copier{packer.value, packer.text}.plan(p)
	data, _ := json.Marshal(shown{packer.shared, packed}) // it is all plain data
	return data
}

// Decode returns the plan that b was saved from, as far as b has it.
func Decode(b saved.Binding) (*plan.Plan, error) {
	p, err := decode(b)
	if err == nil && slices.ContainsFunc(p.Changes, func(change *plan.Change) bool { return !slices.Contains(actions, change.Action) }) {
		return nil, saved.Damaged()
	}
	return p, err
}

var actions = []plan.Action{
	plan.Create, plan.Update, plan.Replace, plan.Delete, plan.Forget, plan.Prune, plan.Rename, plan.Read, plan.Run, plan.MayRun, plan.Deferred,
}

func decode(b saved.Binding) (*plan.Plan, error) {
	if b.Shown == nil {
		return fromActions(b), nil
	}
	var kept shown
	u := &unpacker{}
	u.err = json.Unmarshal(b.Shown, &kept)
	if u.err != nil || slices.Contains(kept.Plan.Changes, nil) || slices.Contains(slices.Concat(kept.Plan.Warnings, kept.Plan.Errors), nil) {
		return nil, saved.Damaged()
	}
	for _, packed := range kept.Shared {
		u.shared = append(u.shared, u.value(packed))
	}
	p := copier{u.value, u.text}.plan(&kept.Plan)
	if u.err != nil {
		return nil, saved.Damaged()
	}
	return &p, nil
}

// fromActions returns what is known of a plan that was saved with nothing but digests.
func fromActions(b saved.Binding) *plan.Plan {
	p := &plan.Plan{Partial: true, Live: b.Live, Warnings: []*diag.Diagnostic{{
		Summary: "an earlier starprov saved this plan, and kept only each address and its action",
		Detail:  "It lacks the reasons, the values, the steps and their order.",
		Hint:    "it still applies; to review those, plan again",
	}}}
	for _, addr := range slices.Sorted(maps.Keys(b.Changes)) {
		// Each action is followed by its digest.
		for words := range slices.Chunk(strings.Fields(b.Changes[addr]), 2) {
			change := &plan.Change{Address: addr, Action: plan.Action(words[0]), Type: TypeAt(address.Address(addr))}
			if action, isUncertain := strings.CutPrefix(words[0], "may_"); isUncertain && change.Action != plan.MayRun {
				change.Action, change.Uncertain = plan.Action(action), true
			}
			p.Changes = append(p.Changes, change)
		}
	}
	return p
}

// TypeAt returns the type of a change of which only the address is known.
func TypeAt(addr address.Address) string {
	switch {
	case addr.IsTask():
		return plan.TypeTask
	case addr.HasType():
		return addr.Type()
	}
	return plan.TypeModule
}

// copier copies a plan, with its values and its texts replaced.
type copier struct {
	value func(value.Value) value.Value
	text  func(string) string
}

func each[T any](list []T, replace func(T) T) []T {
	var copied []T
	for _, item := range list {
		copied = append(copied, replace(item))
	}
	return copied
}

func (c copier) plan(p *plan.Plan) plan.Plan {
	withoutCause := func(d *diag.Diagnostic) *diag.Diagnostic {
		copied := *d
		copied.Cause = nil // it may hold secrets
		return &copied
	}
	copied := *p
	copied.Changes = each(p.Changes, c.change)
	copied.Outputs = c.attributes(p.Outputs)
	copied.Warnings, copied.Errors = each(p.Warnings, withoutCause), each(p.Errors, withoutCause)
	return copied
}

func (c copier) change(change *plan.Change) *plan.Change {
	copied := *change
	copied.Before, copied.After = c.value(change.Before), c.value(change.After)
	copied.Attributes = c.attributes(change.Attributes)
	copied.Steps = each(change.Steps, c.step)
	copied.Removals = each(change.Removals, func(removal plan.Removal) plan.Removal {
		removal.Steps = each(removal.Steps, c.step)
		return removal
	})
	return &copied
}

func (c copier) attributes(attributes []plan.AttributeChange) []plan.AttributeChange {
	return each(attributes, func(a plan.AttributeChange) plan.AttributeChange {
		a.Before, a.After = c.value(a.Before), c.value(a.After)
		a.Recorded = c.value(a.Recorded)
		if a.Member != nil {
			a.Member = &plan.Member{Set: a.Member.Set, Value: c.value(a.Member.Value), Added: a.Member.Added, Index: a.Member.Index}
		}
		if a.Masked != nil {
			a.Masked = &plan.MaskedText{Before: c.text(a.Masked.Before), After: c.text(a.Masked.After)}
		}
		return a
	})
}

func (c copier) step(step plan.StepChange) plan.StepChange {
	step.Text, step.Before = c.text(step.Text), c.text(step.Before)
	step.Options, step.OptionsBefore = each(step.Options, c.text), each(step.OptionsBefore, c.text)
	if step.Live != nil {
		live := *step.Live
		live.Commands = each(live.Commands, c.text)
		live.Differences = each(live.Differences, func(d plan.Difference) plan.Difference {
			d.Diff = c.text(d.Diff)
			return d
		})
		step.Live = &live
	}
	return step
}
