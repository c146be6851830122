package engine

import (
	"context"
	"strings"

	"github.com/starprov/starprov/runtime/internal/diff"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// whyReplacedWith returns the change in another resource that replaces the present life, or "".
func (r resourceDecider) whyReplacedWith() string {
	s, life := r.walk.session, r.decision.life.Life
	if len(r.node.Spec.Lifecycle.ReplaceWith) == 0 {
		return ""
	}
	if reason, decided := s.replacedWith.Load(life); decided {
		return reason.(string)
	}
	for _, cause := range r.node.Spec.Lifecycle.ReplaceWith {
		changes := evaluate.Search[*resourceNode]{Expansions: s.expansions}
		changes.Look = func(x *program.Expr) (*resourceNode, bool) {
			target, isResource := program.PartsOf(x).Target.(*program.Resource)
			if !isResource || !r.walk.round.resource(target).changesAt(cause.Path) {
				return nil, !isResource
			}
			return r.walk.round.resource(target), false
		}
		if changed := changes.In(cause.Reads); changed != nil && r.walk.mode != acting {
			reason := changed.Address.String() + " changes, which is in replace_triggered_by"
			// A later round no longer sees that change.
			s.replacedWith.Store(life, reason)
			return reason
		}
	}
	return ""
}

// changesAt reports whether the plan updates or replaces the resource and, unless path is empty, changes it there.
func (n *resourceNode) changesAt(path string) bool {
	if !n.changesObject() || !n.will(plan.Update, plan.Replace) || n.planned.importID != "" {
		return false
	}
	d := n.planned
	if path == "" || d.prior == nil || d.proposal == nil {
		return true
	}
	isAtPath := func(change plan.AttributeChange) bool {
		rest, leadsInto := strings.CutPrefix(path, change.Path+".")
		if !leadsInto {
			return diff.IsWithin(change.Path, path)
		}
		return change.After.Kind() == value.KindUnknown || !diff.At(change.Before, rest).Equal(diff.At(change.After, rest))
	}
	for _, change := range append(diff.Values(d.prior.Attributes, d.proposal.Attributes), d.triggerChanges...) {
		if isAtPath(change) {
			return true
		}
	}
	return false
}

// typeOf returns the Type in the schema of a resource, or null.
func (s *session) typeOf(ctx context.Context, r *program.Resource) value.Value {
	if r.Provider == nil || s.mode == simulating {
		return value.Value{}
	}
	plugin := s.plugins.Declared(r.Provider)
	schema, err := plugin.Schema(ctx, provider.ResourceType{Name: r.Type, Data: r.Data})
	if err != nil || schema.Type == nil {
		return value.Value{} // the resource reports it
	}
	return schema.Type()
}
