package rules

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/starprov/starprov/internal/quiet"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// judgedAtOnce bounds the changes whose values are in memory together.
const judgedAtOnce = 4

// Judge applies a program's policies. It may be used concurrently.
type Judge struct {
	policies  []*program.Policy
	describer describer
}

// NewJudge returns nil if there is no policy.
func NewJudge(policies []*program.Policy, secrets *vault.Vault, stepDescriber *steps.Describer) *Judge {
	if len(policies) == 0 {
		return nil
	}
	return &Judge{policies, describer{secrets: secrets, steps: stepDescriber}}
}

// outcome is why a policy has not allowed a change.
type outcome uint8

const (
	refused outcome = iota
	broken
	// undecidable and postponed say that it needs what is not known: for good, or for now.
	undecidable
	postponed
)

// finding is one policy's word on one change.
type finding struct {
	outcome outcome
	policy  *program.Policy
	change  *plan.Change
	reason  *diag.Diagnostic
}

// Judge has each policy judge each subject. Its error lists all that they refuse or fail on, and its
// warnings what they can judge only later.
func (j *Judge) Judge(ctx context.Context, subjects ...Subject) (warnings []*diag.Diagnostic, err error) {
	findings := make([][]finding, len(subjects))
	dag.Each(ctx, len(subjects), judgedAtOnce, func(ctx context.Context, i int) {
		change := j.describer.change(subjects[i])
		for _, policy := range j.policies {
			if found := judgeOne(ctx, policy, subjects[i], change); found != nil {
				findings[i] = append(findings[i], *found)
			}
		}
	})
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	var errs []error
	for _, group := range groupFindings(findings) {
		if group[0].outcome == postponed {
			warnings = append(warnings, describePostponed(group))
		} else {
			errs = append(errs, describeRefusals(group))
		}
	}
	return warnings, errors.Join(errs...)
}

// judgeOne gives a policy the real secrets, or secret(...) would hide anything from it. What it then says
// may quote them in any form. So it prints, and words its refusal, in a second call that has none.
func judgeOne(ctx context.Context, policy *program.Policy, subject Subject, change value.Value) *finding {
	shown := call(ctx, policy, subject, withoutSecrets(change))
	if !change.HasSecret() {
		return shown
	}
	found := call(quiet.With(ctx), policy, subject, change.Reveal())
	switch {
	case found == nil:
		return nil
	case shown != nil && shown.outcome == found.outcome && shown.reason.Pos == found.reason.Pos:
		return shown
	case found.outcome == refused || found.outcome == broken:
		found.reason = &diag.Diagnostic{Pos: found.reason.Pos, Summary: "the reason is hidden, since it depends on a secret"}
	}
	return found
}

// call returns nil if the policy allows the change.
func call(ctx context.Context, policy *program.Policy, subject Subject, change value.Value) *finding {
	verdict, err := policy.Judge(ctx, change)
	needs := &diag.Diagnostic{Pos: policy.Pos, Summary: "it needs " + verdict.Needs}
	switch {
	case err != nil:
		return &finding{broken, policy, subject.Change, diag.Diagnostics(err)[0]}
	case verdict.Refusal != nil:
		return &finding{refused, policy, subject.Change, verdict.Refusal}
	case verdict.Needs == "":
		return nil
	case subject.mayLearn(verdict.Needs):
		return &finding{postponed, policy, subject.Change, needs}
	}
	return &finding{undecidable, policy, subject.Change, needs}
}

// groupFindings puts together those of one line, so that a thousand refusals are one error that lists them all.
func groupFindings(findings [][]finding) (groups [][]finding) {
	type key struct {
		outcome outcome
		policy  *program.Policy
		pos     diag.Pos
	}
	places := map[key]int{}
	for _, ofChange := range findings {
		for _, f := range ofChange {
			k := key{f.outcome, f.policy, f.reason.Pos}
			if _, isKnown := places[k]; !isKnown {
				places[k] = len(groups)
				groups = append(groups, nil)
			}
			groups[places[k]] = append(groups[places[k]], f)
		}
	}
	return groups
}

func (f finding) String() string {
	action := strings.ReplaceAll(string(f.change.Action), "_", " ")
	if f.change.Uncertain {
		action = "may " + action
	}
	return fmt.Sprintf("%s (%s): %s", f.change.Address, action, f.reason.Summary)
}

func describeRefusals(group []finding) *diag.Diagnostic {
	first := group[0]
	d := &diag.Diagnostic{Pos: first.reason.Pos}
	if d.Pos.File == "" {
		d.Pos = first.policy.Pos
	}
	verb := "refuses"
	switch first.outcome {
	case broken:
		verb = "itself fails on"
		d.Notes = first.reason.Notes
		d.Hint = "a plan that a policy cannot judge is refused; a change's before is None for what is new, and its after for what goes"
	case undecidable:
		verb = "cannot judge"
		d.Hint = "that is known only once the change is made: give it a value in the script, or have the policy ask change.known(value) first"
	}
	if len(group) == 1 {
		d.Summary = fmt.Sprintf("the policy %s %s %s", first.policy.Name, verb, first)
		return d
	}
	d.Summary = fmt.Sprintf("the policy %s %s %d changes", first.policy.Name, verb, len(group))
	lines := make([]string, len(group))
	for i, f := range group {
		lines[i] = f.String()
	}
	d.Detail = strings.Join(lines, "\n")
	return d
}

func describePostponed(group []finding) *diag.Diagnostic {
	addresses := make([]string, len(group))
	for i, f := range group {
		addresses[i] = f.change.Address
	}
	first := group[0]
	return &diag.Diagnostic{
		Pos:     first.policy.Pos,
		Summary: fmt.Sprintf("the policy %s can judge %s only during apply", first.policy.Name, values.ListPaths(addresses)),
		Detail:  first.String() + ", which is not known yet",
	}
}
