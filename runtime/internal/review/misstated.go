package review

import (
	"bytes"
	"encoding/json"
	"slices"

	"github.com/starprov/starprov/runtime/internal/saved"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// Misstated says where the plan that b shows is not the plan now. A checksum only catches a careless
// edit; this is what makes `show` speak of what is applied. isRebuilt reports whether a task uses a
// file that the apply is still to write, and that is not as it was.
func Misstated(b saved.Binding, now *plan.Plan, isRebuilt func(address string) bool) []string {
	if b.Shown == nil {
		return nil
	}
	then, err := Decode(b)
	if err == nil {
		now, err = Decode(saved.Binding{Shown: Encode(now)}) // a copy that has lost what a saved one has
	}
	if err != nil {
		return []string{"what it shows cannot be read"}
	}
	if len(then.Changes) != len(now.Changes) || then.Partial || then.Live != now.Live {
		return []string{"it does not show the changes that it would make"}
	}
	packer := newPacker()
	c := copier{packer.value, packer.text}
	var found []string
	for i, change := range now.Changes {
		excuse(then.Changes[i], change, isRebuilt(change.Address))
		if !isSameJSON(c.change(then.Changes[i]), c.change(change)) {
			found = append(found, change.Address+": what the plan shows of it is not what would be done")
		}
	}
	if !isSameJSON(c.attributes(then.Outputs), c.attributes(now.Outputs)) {
		found = append(found, "what it shows of the outputs is not what would be done")
	}
	return found
}

func isSameJSON[T any](a, b T) bool {
	first, firstErr := json.Marshal(a)
	second, secondErr := json.Marshal(b)
	return firstErr == nil && secondErr == nil && bytes.Equal(first, second)
}

// excuse removes from two views of a change what may differ although the same is done.
func excuse(then, now *plan.Change, isRebuilt bool) {
	switch now.Action {
	case plan.Delete, plan.Forget:
		then.Before, now.Before = then.Before.Get("id"), now.Before.Get("id")
	case plan.Update, plan.Replace, plan.Rename, plan.Deferred:
		dropUntouched(then, now)
	default:
	}
	for _, change := range []*plan.Change{then, now} {
		if isRebuilt {
			change.Reason = ""
			change.Steps = slices.DeleteFunc(change.Steps, func(step plan.StepChange) bool { return step.Removed })
		}
		for i, step := range change.Steps {
			switch {
			case isRebuilt:
				change.Steps[i] = plan.StepChange{Kind: step.Kind, Title: step.Title, Host: step.Host, Options: step.Options}
			case step.Live != nil && step.Live.Answer == plan.MayChange:
				change.Steps[i].Live = &plan.Forecast{Answer: plan.MayChange} // the rest is only how the host is now
			}
		}
	}
}

// dropUntouched drops the attributes that neither view changes. A cloud counts bytes and requests in those.
func dropUntouched(then, now *plan.Change) {
	isTouched := map[string]bool{}
	for _, change := range []*plan.Change{then, now} {
		if change.After.Kind() != value.KindMap {
			continue
		}
		before, after := fieldsOf(change.Before), fieldsOf(change.After)
		for _, key := range slices.Concat(value.Keys(change.Before), value.Keys(change.After)) {
			isTouched[key] = isTouched[key] || value.ShownDigest(before[key]) != value.ShownDigest(after[key])
		}
	}
	for _, v := range []*value.Value{&then.Before, &then.After, &now.Before, &now.After} {
		if v.Kind() != value.KindMap {
			continue
		}
		var kept []value.Field
		for key, item := range v.Fields() {
			if isTouched[key] {
				kept = append(kept, value.Field{Key: key, Value: item})
			}
		}
		*v = value.Map(kept...)
	}
}
