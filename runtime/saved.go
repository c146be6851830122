package runtime

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// savedPlanFormat is the version of the format that Marshal writes.
const savedPlanFormat = 1

// SavedPlan is a reviewed plan, kept to be applied later through [Options.Saved]. It holds no
// command, attribute or secret: only digests of them. Apply plans again, and goes ahead only if the
// state, the sources, the variables, the providers and every change are what they were.
type SavedPlan struct {
	// Variables holds the inputs that are not secret. Evaluate the script with these.
	Variables []Field
	// SecretVariables names the inputs that must be given again.
	SecretVariables []string
	Destroy         bool

	bound savedBinding
}

// savedBinding is all that a saved plan is bound to, as its file has it.
type savedBinding struct {
	Format    int               `json:"starprov_plan"`
	Lineage   string            `json:"lineage"`
	Serial    uint64            `json:"serial"`
	Salt      string            `json:"salt"`
	Sources   map[string]string `json:"sources"`
	Providers map[string]string `json:"providers,omitempty"`
	Variables Value             `json:"variables"`
	Secrets   map[string]string `json:"secret_variables,omitempty"`
	Targets   []string          `json:"targets,omitempty"`
	Excludes  []string          `json:"excludes,omitempty"`
	Replace   []string          `json:"replace,omitempty"`
	Destroy   bool              `json:"destroy,omitempty"`
	NoRefresh bool              `json:"no_refresh,omitempty"`
	// Changes maps each address to its action and the digest of all that it does.
	Changes map[string]string `json:"changes"`
}

// planBinding works out a plan's savedBinding, which only a plan that is saved or compared needs.
type planBinding func() savedBinding

func (r *round) bind(plan *Plan) planBinding {
	return func() savedBinding {
		bound := r.bindInputs()
		bound.Providers, bound.Changes = map[string]string{}, map[string]string{}
		for key, p := range r.plugins.byKey {
			if binary, ok := p.first.provider.(Checksummer); ok {
				bound.Providers[key] = binary.Checksum()
			}
		}
		for _, change := range plan.Changes {
			summary := string(change.Action) + " " + r.vault.fingerprint(r.changeValue(change)).short()
			bound.Changes[change.Address] = strings.TrimSpace(bound.Changes[change.Address] + " " + summary)
		}
		for _, output := range plan.Outputs {
			bound.Changes["output."+output.Path] = "update " + r.vault.fingerprint(output.After).short()
		}
		return bound
	}
}

// bindInputs returns the part of a binding that is known before planning.
func (s *session) bindInputs() savedBinding {
	o := s.options
	bound := savedBinding{
		Format: savedPlanFormat, Lineage: s.records.lineage, Serial: s.records.serial, Salt: s.vault.salt,
		Sources: map[string]string{}, Secrets: map[string]string{},
		Targets: o.Targets, Excludes: o.Excludes, Replace: o.Replace, Destroy: o.Destroy, NoRefresh: o.NoRefresh,
	}
	for name, source := range s.program.Sources {
		// A source may be a secret's file, or hold a secret literal, so its hash is salted too.
		bound.Sources[name] = List(String(bound.Salt), String(source.SHA256)).digest().short()
	}
	var plain []Field
	for _, variable := range s.program.Variables {
		if variable.Secret {
			bound.Secrets[variable.Name] = s.vault.variableFingerprint(variable.Value)
		} else if !variable.Value.HasSecret() && !variable.Value.content().hasPath {
			plain = append(plain, Field{variable.Name, variable.Value})
		}
	}
	bound.Variables = Map(plain...)
	return bound
}

// changeValue returns all that a change does, also what its description leaves out or masks.
func (r *round) changeValue(change *Change) Value {
	parts := []Value{String(change.MovedFrom), String(change.ImportID), Bool(change.CreateFirst)}
	for _, attribute := range change.Attributes {
		parts = append(parts, String(attribute.Path), attribute.Before, attribute.After)
	}
	for _, st := range change.Steps {
		parts = append(parts, String(st.Host))
	}
	switch n := r.byAddress[change.Address].(type) {
	case *resourceNode:
		if n.planned != nil {
			parts = append(parts, r.portablePaths(n.planned.arguments))
		}
	case *taskNode:
		if d := n.planned; d != nil {
			for _, st := range slices.Concat(d.steps, d.destroySteps) {
				if parts = append(parts, String(st.machine)); !st.built || st.source == "" {
					parts = append(parts, String(st.digest))
				}
			}
		}
	}
	return List(parts...)
}

// Save returns the plan in the form that can be kept.
func (p *Plan) Save() *SavedPlan { return newSavedPlan(p.binding()) }

func newSavedPlan(bound savedBinding) *SavedPlan {
	saved := &SavedPlan{SecretVariables: slices.Sorted(maps.Keys(bound.Secrets)), Destroy: bound.Destroy, bound: bound}
	for name, value := range bound.Variables.Fields() {
		saved.Variables = append(saved.Variables, Field{name, value})
	}
	return saved
}

// Marshal returns the plan as a JSON document.
func (p *SavedPlan) Marshal() ([]byte, error) { return json.MarshalIndent(p.bound, "", "  ") }

// ParseSavedPlan reads what Marshal wrote.
func ParseSavedPlan(data []byte) (*SavedPlan, error) {
	const again = "make one with `starprov plan --out FILE`"
	var version struct {
		Format int `json:"starprov_plan"`
	}
	if err := json.Unmarshal(data, &version); err != nil || version.Format < 1 {
		return nil, diagnose(Pos{}, "this is not a saved plan, or it is damaged").hint(again)
	} else if version.Format > savedPlanFormat {
		return nil, diagnose(Pos{}, "this plan has format %d, and was saved by a newer starprov", version.Format).hint("upgrade starprov, or " + again)
	}
	var bound savedBinding
	if err := json.Unmarshal(data, &bound); err != nil || bound.Salt == "" || bound.Changes == nil || bound.Variables.Kind() != KindMap {
		return nil, diagnose(Pos{}, "this saved plan is damaged").hint(again)
	}
	return newSavedPlan(bound), nil
}

// adjust returns options with those that shaped the plan. As with the checks, p may be nil.
func (p *SavedPlan) adjust(options Options) Options {
	if p != nil {
		b := p.bound
		options.Targets, options.Excludes, options.Replace, options.Destroy, options.NoRefresh = b.Targets, b.Excludes, b.Replace, b.Destroy, b.NoRefresh
	}
	return options
}

// checkStart refuses a plan whose state, sources or variables are no longer the same.
func (p *SavedPlan) checkStart(s *session) error {
	if p == nil {
		return nil
	}
	then := p.bound
	if then.Serial != 0 && then.Lineage != s.records.lineage {
		return stalePlan([]string{"it was made for another state"})
	} else if then.Serial != s.records.serial {
		return stalePlan([]string{fmt.Sprintf("the state has changed: its serial was %d, and is %d", then.Serial, s.records.serial)})
	}
	if s.records.get(saltKey) == nil {
		s.vault.salt = then.Salt
	} else if s.vault.salt != then.Salt {
		return stalePlan([]string{"it was made for another state"})
	}
	now := s.bindInputs()
	return stalePlan(slices.Concat(
		differences("", then.Sources, now.Sources),
		differences("variable ", digestsOf(then.Variables), digestsOf(now.Variables)),
		differences("secret variable ", then.Secrets, now.Secrets)))
}

func digestsOf(fields Value) map[string]string {
	digests := map[string]string{}
	for name, value := range fields.Fields() {
		digests[name] = String(string(value.appendJSON(nil))).digest().short()
	}
	return digests
}

// checkPlan refuses a plan that has come out otherwise than it did.
func (p *SavedPlan) checkPlan(plan *Plan) error {
	if p == nil {
		return nil
	}
	then, now := p.bound, plan.binding()
	found := differences("provider ", then.Providers, now.Providers)
	for _, address := range keysOfBoth(then.Changes, now.Changes) {
		before, _, _ := strings.Cut(then.Changes[address], " ")
		after, _, _ := strings.Cut(now.Changes[address], " ")
		if before != after {
			found = append(found, fmt.Sprintf("%s: the plan said %s, and now it is %s", address, cmp.Or(before, "no change"), cmp.Or(after, "no change")))
		} else if then.Changes[address] != now.Changes[address] {
			found = append(found, address+": its files or values have changed")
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
	return &Diagnostic{Summary: "the saved plan no longer holds, so nothing was done", Detail: strings.Join(reasons, "\n"), Hint: "plan again, and review that"}
}
