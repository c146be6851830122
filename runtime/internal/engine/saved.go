package engine

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/diff"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/review"
	"github.com/starprov/starprov/runtime/internal/saved"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// bindPlan works out all that a plan is bound to.
func bindPlan(ctx context.Context, r *round, p *plan.Plan) saved.Binding {
	s := r.session
	s.secrets.StretchDrafts()
	bound := bindWork(r, p, saved.Format)
	bound.Files = s.guard.Listings(bound.Salt, candidateFiles(ctx, s))
	bound.Shown = review.Encode(p)
	return bound
}

// candidateFiles yields, as they are now, the sources that work which the plan cannot foresee is likely to use.
func candidateFiles(ctx context.Context, s *session) iter.Seq2[localfs.Source, *localfs.Tree] {
	return func(yield func(localfs.Source, *localfs.Tree) bool) {
		for _, source := range localfs.Candidates(s.program) {
			source.Name = s.folders.Portable(source.Path)
			tree, err := s.files.Scan(ctx, source.Path, source.Exclude)
			if err == nil && !yield(source, tree) {
				return
			}
		}
	}
}

// bindWork digests a plan's inputs, providers and changes in the way of the given format of saved plans.
func bindWork(r *round, p *plan.Plan, format int) saved.Binding {
	s := r.session
	bound := bindInputs(s)
	bound.Providers, bound.Changes = s.plugins.Checksums(), map[string]string{}
	bound.Stacks = bindStacks(r)
	for _, change := range p.Changes {
		change = withBoundAttributes(r, change)
		if format == 1 {
			change = asInFormat1(change)
		}
		if change == nil {
			continue
		}
		action := string(change.Action)
		if change.Uncertain {
			action = "may_" + action
		}
		summary := action + " " + s.secrets.Fingerprint(changeValue(r, change)).Short()
		bound.Changes[change.Address] = strings.TrimSpace(bound.Changes[change.Address] + " " + summary)
	}
	for _, output := range p.Outputs {
		bound.Changes[address.OfOutput(output.Path).String()] = "update " + s.secrets.Fingerprint(output.After).Short()
	}
	return bound
}

// withBoundAttributes returns a change with its attributes as every format digests them, however plans
// have come to show them since.
func withBoundAttributes(r *round, change *plan.Change) *plan.Change {
	bound := *change
	switch n := r.find(address.Address(change.Address)).(type) {
	case *resourceNode:
		if n.change == change {
			bound.Attributes = n.attributeChanges(n.planned, diff.Values)
		}
	case *taskNode:
		if n.change == change {
			bound.Attributes = n.planned.triggerChanges
		}
	}
	bound.Attributes = slices.Clone(bound.Attributes)
	for i, a := range bound.Attributes {
		bound.Attributes[i].Before = r.session.secrets.Shown(a.Before)
		bound.Attributes[i].After = r.session.secrets.Shown(a.After)
	}
	return &bound
}

// asInFormat1 returns a change in the words of the release that wrote format 1, or nil if that did
// the same without showing it.
func asInFormat1(change *plan.Change) *plan.Change {
	old := *change
	old.Uncertain = false
	old.Attributes = slices.DeleteFunc(slices.Clone(old.Attributes), func(a plan.AttributeChange) bool { return a.Path == preventDestroyPath })
	switch {
	case old.Action == plan.Forget && strings.Contains(old.Reason, unlessReplaced):
		return nil
	case old.Action == plan.Forget:
		old.Action = plan.Delete
	case old.Reason == preventDestroyChanged && old.MovedFrom == "":
		return nil
	case old.Reason == preventDestroyChanged:
		old.Action = plan.Rename
	}
	return &old
}

// bindInputs returns the part of a binding that is known before planning.
func bindInputs(s *session) saved.Binding {
	bound := saved.Binding{
		Format:    saved.Format,
		Lineage:   s.records.Lineage,
		Serial:    s.records.Serial,
		Salt:      s.secrets.Salt,
		Sources:   map[string]string{},
		Secrets:   map[string]string{},
		Targets:   s.options.Targets,
		Excludes:  s.options.Excludes,
		Replace:   s.options.Replace,
		Destroy:   s.options.Destroy,
		NoRefresh: s.options.NoRefresh,
		Live:      s.options.Live,
		Limit:     s.options.Limit,
		Only:      s.options.Only,
		Skip:      s.options.Skip,
	}
	if bound.Live {
		bound.Format = saved.LiveFormat
	}
	if s.options.limits() {
		bound.Format = saved.LimitFormat
	}
	for name, source := range s.program.Sources {
		// A source may be a secret's file, or hold a secret literal, so its hash is salted too.
		bound.Sources[name] = value.DigestOf(value.List(value.String(bound.Salt), value.String(source.SHA256))).Short()
	}
	var plain []value.Field
	for _, variable := range s.program.Variables {
		if variable.Unread {
			continue // its source is bound, and a fingerprint is slow
		}
		if variable.Secret {
			bound.Secrets[variable.Name] = s.secrets.VariableFingerprint(variable.Value)
		} else if !variable.Value.HasSecret() && !value.HasPath(variable.Value) {
			plain = append(plain, value.Field{Key: variable.Name, Value: variable.Value})
		}
	}
	bound.Variables = value.Map(plain...)
	return bound
}

// changeValue returns all that a change does, also what its description leaves out or masks.
func changeValue(r *round, change *plan.Change) value.Value {
	parts := []value.Value{value.String(change.MovedFrom), value.String(change.ImportID), value.Bool(change.CreateFirst)}
	for _, attribute := range change.Attributes {
		parts = append(parts, value.String(attribute.Path), attribute.Before, attribute.After)
	}
	for _, st := range change.Steps {
		parts = append(parts, value.String(st.Host))
	}
	for _, removal := range change.Removals {
		parts = append(parts, value.String(removal.Key), value.String(removal.Host), value.Bool(removal.Stays))
	}
	switch n := r.find(address.Address(change.Address)).(type) {
	case *resourceNode:
		if n.planned != nil {
			parts = append(parts, r.session.folders.PortablePaths(n.planned.arguments))
		}
	case *taskNode:
		if n.planned == nil {
			break
		}
		parts = append(parts, n.planned.liveBasis()...)
		for _, st := range slices.Concat(n.planned.allSteps(), n.planned.destroySteps) {
			parts = append(parts, value.String(r.session.secrets.Final(st.Machine)))
			if !st.Built || st.Source == "" && len(st.Reached) == 0 {
				parts = append(parts, value.String(r.session.secrets.Final(st.Digest)))
			}
		}
	}
	return value.List(parts...)
}

// adjustToSaved returns options with those that shaped their saved plan, if they have one.
func adjustToSaved(options Options) Options {
	if options.Saved != nil {
		b := plan.BindingOf(options.Saved)
		options.Targets = b.Targets
		options.Excludes = b.Excludes
		options.Replace = b.Replace
		options.Destroy = b.Destroy
		options.NoRefresh = b.NoRefresh
		options.Live = b.Live
		options.Limit = b.Limit
		options.Only, options.Skip = b.Only, b.Skip
	}
	return options
}

// followSaved readies a session for its saved plan, if it has one. It refuses a plan whose state, sources
// or variables are no longer the same.
func followSaved(s *session) error {
	if s.options.Saved == nil {
		return nil
	}
	then := plan.BindingOf(s.options.Saved)
	switch {
	case then.Serial != 0 && then.Lineage != s.records.Lineage:
		return saved.Stale("it was made for another state")
	case then.Serial != s.records.Serial:
		return saved.Stale(fmt.Sprintf("the state has changed: its serial was %d, and is %d", then.Serial, s.records.Serial))
	case s.records.Get(record.SaltKey) != nil && s.secrets.Salt != then.Salt:
		return saved.Stale("it was made for another state")
	}
	s.secrets.Salt = then.Salt
	if then.Format > 1 {
		s.guard.Follow(localfs.NewReview(then.Salt, then.Files))
	}
	return saved.Stale(saved.ChangedInputs(then, bindInputs(s))...)
}

// checkSavedPlan refuses a plan that has come out otherwise than the session's saved one, if it has one.
func checkSavedPlan(r *round, p *plan.Plan) error {
	s := r.session
	if s.options.Saved == nil {
		return nil
	}
	then := plan.BindingOf(s.options.Saved)
	reasons := saved.ChangedWork(then, bindWork(r, p, then.Format))
	files := s.guard.Stale()
	if len(reasons) > 0 {
		files = s.guard.Changed() // any of them may be why the work differs
	}
	for _, name := range files {
		reasons = append(reasons, name+" has changed")
	}
	for _, problem := range p.Errors {
		reasons = append(reasons, problem.Address+": "+problem.Summary)
	}
	if len(reasons) == 0 {
		filesDiffer := len(s.guard.Changed()) > 0
		reasons = review.Misstated(then, p, func(addr string) bool { return usesRebuiltFile(r, addr, filesDiffer) })
	}
	if unbound := s.guard.Writable(); then.Format == 1 && len(unbound) > 0 {
		p.Warnings = append(p.Warnings, &diag.Diagnostic{
			Summary: "this plan has format 1, which does not say how these were when it was reviewed: " + strings.Join(unbound, ", "),
			Hint:    "plan again to have them checked",
		})
	}
	return saved.Stale(reasons...)
}

// usesRebuiltFile reports whether the task at addr has a file that the apply may still write, and that
// may not be as it was when the plan was saved.
func usesRebuiltFile(r *round, addr string, filesDiffer bool) bool {
	n, isTask := r.find(address.Address(addr)).(*taskNode)
	if !isTask || n.planned == nil {
		return false
	}
	return slices.ContainsFunc(slices.Concat(n.planned.allSteps(), n.planned.destroySteps), func(st *steps.Step) bool {
		isMissing := st.Source != "" && st.Tree == nil
		return (st.Built || st.Digest == "") && (st.Source != "" || len(st.Reached) > 0) && (filesDiffer || isMissing)
	})
}
