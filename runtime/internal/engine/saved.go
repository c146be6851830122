package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/saved"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// bind returns the function that works out what a plan is bound to.
func (r *round) bind(p *plan.Plan) func() saved.Binding {
	return func() saved.Binding {
		bound := r.bindInputs()
		bound.Providers, bound.Changes = r.plugins.Checksums(), map[string]string{}
		for _, change := range p.Changes {
			summary := string(change.Action) + " " + r.vault.Fingerprint(r.changeValue(change)).Short()
			bound.Changes[change.Address] = strings.TrimSpace(bound.Changes[change.Address] + " " + summary)
		}
		for _, output := range p.Outputs {
			bound.Changes[address.OfOutput(output.Path).String()] = "update " + r.vault.Fingerprint(output.After).Short()
		}
		return bound
	}
}

// bindInputs returns the part of a binding that is known before planning.
func (s *session) bindInputs() saved.Binding {
	o := s.options
	bound := saved.Binding{
		Format: saved.Format, Lineage: s.records.Lineage, Serial: s.records.Serial, Salt: s.vault.Salt,
		Sources: map[string]string{}, Secrets: map[string]string{},
		Targets: o.Targets, Excludes: o.Excludes, Replace: o.Replace, Destroy: o.Destroy, NoRefresh: o.NoRefresh,
	}
	for name, source := range s.program.Sources {
		// A source may be a secret's file, or hold a secret literal, so its hash is salted too.
		bound.Sources[name] = value.DigestOf(value.List(value.String(bound.Salt), value.String(source.SHA256))).Short()
	}
	var plain []value.Field
	for _, variable := range s.program.Variables {
		if variable.Secret {
			bound.Secrets[variable.Name] = s.vault.VariableFingerprint(variable.Value)
		} else if !variable.Value.HasSecret() && !value.HasPath(variable.Value) {
			plain = append(plain, value.Field{Key: variable.Name, Value: variable.Value})
		}
	}
	bound.Variables = value.Map(plain...)
	return bound
}

// changeValue returns all that a change does, also what its description leaves out or masks.
func (r *round) changeValue(change *plan.Change) value.Value {
	parts := []value.Value{value.String(change.MovedFrom), value.String(change.ImportID), value.Bool(change.CreateFirst)}
	for _, attribute := range change.Attributes {
		parts = append(parts, value.String(attribute.Path), attribute.Before, attribute.After)
	}
	for _, st := range change.Steps {
		parts = append(parts, value.String(st.Host))
	}
	switch n := r.byAddress[address.Address(change.Address)].(type) {
	case *resourceNode:
		if n.planned != nil {
			parts = append(parts, r.folders.PortablePaths(n.planned.arguments))
		}
	case *taskNode:
		if d := n.planned; d != nil {
			for _, st := range slices.Concat(d.steps, d.destroySteps) {
				if parts = append(parts, value.String(st.Machine)); !st.Built || st.Source == "" {
					parts = append(parts, value.String(st.Digest))
				}
			}
		}
	}
	return value.List(parts...)
}

// adjustToSaved returns options with those that shaped the plan. As with the checks, p may be nil.
func adjustToSaved(p *plan.SavedPlan, options Options) Options {
	if p != nil {
		b := plan.BindingOf(p)
		options.Targets, options.Excludes, options.Replace, options.Destroy, options.NoRefresh = b.Targets, b.Excludes, b.Replace, b.Destroy, b.NoRefresh
	}
	return options
}

// checkSavedStart refuses a plan whose state, sources or variables are no longer the same.
func checkSavedStart(p *plan.SavedPlan, s *session) error {
	if p == nil {
		return nil
	}
	then := plan.BindingOf(p)
	if then.Serial != 0 && then.Lineage != s.records.Lineage {
		return stalePlan([]string{"it was made for another state"})
	} else if then.Serial != s.records.Serial {
		return stalePlan([]string{fmt.Sprintf("the state has changed: its serial was %d, and is %d", then.Serial, s.records.Serial)})
	}
	if s.records.Get(record.SaltKey) == nil {
		s.vault.Salt = then.Salt
	} else if s.vault.Salt != then.Salt {
		return stalePlan([]string{"it was made for another state"})
	}
	now := s.bindInputs()
	return stalePlan(slices.Concat(
		differences("", then.Sources, now.Sources),
		differences("variable ", digestsOf(then.Variables), digestsOf(now.Variables)),
		differences("secret variable ", then.Secrets, now.Secrets)))
}

func digestsOf(fields value.Value) map[string]string {
	digests := map[string]string{}
	for name, v := range fields.Fields() {
		digests[name] = value.DigestOf(value.String(string(value.AppendJSON(nil, v)))).Short()
	}
	return digests
}

// checkSavedPlan refuses a plan that has come out otherwise than it did.
func checkSavedPlan(p *plan.SavedPlan, pl *plan.Plan) error {
	if p == nil {
		return nil
	}
	then, now := plan.BindingOf(p), plan.BindingOf(pl.Save())
	found := differences("provider ", then.Providers, now.Providers)
	for _, addr := range keysOfBoth(then.Changes, now.Changes) {
		before, _, _ := strings.Cut(then.Changes[addr], " ")
		after, _, _ := strings.Cut(now.Changes[addr], " ")
		if before != after {
			found = append(found, fmt.Sprintf("%s: the plan said %s, and now it is %s", addr, cmp.Or(before, "no change"), cmp.Or(after, "no change")))
		} else if then.Changes[addr] != now.Changes[addr] {
			found = append(found, addr+": its files or values have changed")
		}
	}
	return stalePlan(found)
}

func keysOfBoth(a, b map[string]string) []string {
	return sortedSet(slices.AppendSeq(slices.Collect(maps.Keys(a)), maps.Keys(b)))
}

func differences(kind string, then, now map[string]string) []string {
	var found []string
	for _, name := range keysOfBoth(then, now) {
		if then[name] != now[name] {
			found = append(found, kind+name+" has changed")
		}
	}
	return found
}

func stalePlan(reasons []string) error {
	const most = 20
	if len(reasons) == 0 {
		return nil
	} else if len(reasons) > most {
		reasons = append(reasons[:most], fmt.Sprintf("and %d more", len(reasons)-most))
	}
	return &diag.Diagnostic{Summary: "the saved plan no longer holds, so nothing was done", Detail: strings.Join(reasons, "\n"), Hint: "plan again, and review that"}
}
