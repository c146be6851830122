package plan

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/saved"
	"github.com/starprov/starprov/runtime/value"
)

// SavedPlan is a reviewed plan, kept to be applied later through runtime.Options.Saved. It holds what
// the plan shows, and of secrets only digests. Apply plans again, and goes ahead only if the state, the
// sources, the variables, the providers and every change are what they were, and as it shows them.
type SavedPlan struct {
	// Variables holds the inputs that are not secret. Evaluate the script with these.
	Variables []value.Field
	// SecretVariables names the inputs that must be given again.
	SecretVariables []string
	Destroy         bool
	// Script and State tell a reader what the plan is of. Whoever saves it may set them.
	Script, State string

	bound saved.Binding
}

// Save returns the plan in the form that can be kept.
func (p *Plan) Save() *SavedPlan { return newSavedPlan(p.binding()) }

func newSavedPlan(bound saved.Binding) *SavedPlan {
	kept := &SavedPlan{SecretVariables: slices.Sorted(maps.Keys(bound.Secrets)), Destroy: bound.Destroy, bound: bound}
	kept.Script, kept.State = bound.Script, bound.State
	for name, v := range bound.Variables.Fields() {
		kept.Variables = append(kept.Variables, value.Field{Key: name, Value: v})
	}
	return kept
}

// Marshal returns the plan as a JSON document.
func (p *SavedPlan) Marshal() ([]byte, error) {
	bound := p.bound
	bound.Script, bound.State = strings.ToValidUTF8(p.Script, "?"), strings.ToValidUTF8(p.State, "?")
	return bound.Marshal()
}

// ParseSavedPlan reads what Marshal wrote.
func ParseSavedPlan(data []byte) (*SavedPlan, error) {
	var version struct {
		Format int `json:"starprov_plan"`
	}
	if err := json.Unmarshal(data, &version); err != nil || version.Format < 1 {
		return nil, &diag.Diagnostic{Summary: "this is not a saved plan, or it is damaged", Hint: saved.PlanAgain}
	}
	if version.Format > saved.LimitFormat {
		summary := fmt.Sprintf("this plan has format %d, and was saved by a newer starprov", version.Format)
		return nil, &diag.Diagnostic{Summary: summary, Hint: "upgrade starprov, or " + saved.PlanAgain}
	}
	var bound saved.Binding
	if err := json.Unmarshal(data, &bound); err != nil || bound.Salt == "" || bound.Changes == nil || bound.Variables.Kind() != value.KindMap {
		return nil, saved.Damaged()
	}
	if bound.IsEdited() {
		return nil, &diag.Diagnostic{Summary: "this plan has been changed since it was saved", Hint: saved.PlanAgain}
	}
	return newSavedPlan(bound), nil
}

// Bind gives a plan the function that [Plan.Save] calls.
// It is for starprov's own use, and may change.
func Bind(p *Plan, bind func() saved.Binding) { p.binding = bind }

// BindingOf returns what a saved plan is bound to.
// It is for starprov's own use, and may change.
func BindingOf(p *SavedPlan) saved.Binding { return p.bound }
