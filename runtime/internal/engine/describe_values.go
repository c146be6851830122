package engine

import (
	"strings"

	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/review"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/value"
)

// addWholeValues gives the change of n its type, its provider, and its values before and after.
func addWholeValues(s *session, n node, change *plan.Change) {
	switch n := n.(type) {
	case *resourceNode:
		change.Type = n.Spec.Type
		if n.Spec.Provider != nil {
			change.Provider = plugins.Key(n.Spec.Provider.Source, "")
		}
		change.Before, change.After = n.wholeValues(s)
	case *taskNode:
		if d := n.planned; d != nil {
			change.After = trigger.AddTo(value.Map(), d.triggers)
			if d.record != nil {
				change.Before = trigger.AddTo(value.Map(), s.lives.Triggers.FromRecords(d.record.Triggers))
			}
		}
	case *ending:
		change.Provider, _, _ = strings.Cut(n.life.Provider, "#")
		change.Before = wholeLife(s, n.life)
	}
	if change.Action == plan.Deferred {
		change.After = value.Unknown()
	}
	change.After = s.secrets.Concealed(change.After)
	change.Before = review.HideLike(s.secrets.Concealed(change.Before), change.After)
}

func (n *resourceNode) wholeValues(s *session) (before, after value.Value) {
	d := n.planned
	if d == nil || n.change == nil { // it only moves
		before = wholeLife(s, s.records.Current(n.Address))
		return before, before
	}
	switch {
	case d.life != nil && !d.life.Gone:
		before = wholeLife(s, d.life)
	case d.prior != nil:
		before = d.prior.Attributes
	}
	switch {
	case n.Spec.Data:
		return before, d.arguments
	case d.proposal == nil:
		return before, value.Unknown()
	}
	return before, trigger.AddTo(d.proposal.Attributes, d.triggers)
}

// wholeLife returns a life's attributes as they were last seen, with its triggers. l may be nil.
func wholeLife(s *session, l *record.Life) value.Value {
	if l == nil {
		return value.Value{}
	}
	view, _ := s.lives.View(l) // what cannot be read is unknown
	return trigger.AddTo(view.Attributes, view.Triggers)
}

// recordedAttributes returns an object as the last apply left it, or an unknown if that says nothing of
// what others have done to it.
func recordedAttributes(s *session, d *resourceDecision) value.Value {
	l := d.life
	if l == nil || d.prior == nil || l.Intent != "" || l.Status != record.StatusReady || l.SchemaVersion != d.prior.SchemaVersion {
		return value.Unknown()
	}
	return s.lives.Codec.Show(l.Attributes)
}
