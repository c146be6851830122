package engine

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/diff"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/ledger"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/review"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

type resourceNode struct {
	*graph.Resource
	nodeState
	provider *providerNode // nil for a built-in type
	tasks    []*taskNode

	view    evaluate.View
	planned *resourceDecision
	// ending is that of the life that is replaced, if any.
	ending *ending
	// dropped lists the recorded tasks that the script no longer declares, and that this apply forgets.
	dropped     []droppedTask
	needs, uses []address.Address
	// hasForcedOut says that a reader was planned to go first, because this resource is deleted first.
	hasForcedOut atomic.Bool
	// observed holds the triggers of an instance that is not planned, once they have been asked for.
	observed    []trigger.Trigger
	observeOnce sync.Once
	// members lists its tasks that are in rollouts.
	members []*taskNode
	// turn is the rollout's turn that the resource holds now, if any.
	turn *turnNode
}

// resourceDecision is what a resource needs, given what is known of its inputs.
type resourceDecision struct {
	action plan.Action // empty for nothing
	reason string
	// life is the resource's present one, if any; prior is its object, unless that is gone.
	life  *record.Life
	prior *provider.Object
	view  evaluate.View

	provider  *plugins.Bound
	schema    *provider.Schema
	arguments value.Value
	triggers  []trigger.Trigger
	claims    []claim
	importID  string

	request        provider.PlanRequest
	proposal       *provider.Proposal
	triggerChanges []plan.AttributeChange
	// restated, if not nil, takes the place of the life's triggers, which it equals but for secrecy.
	restated []record.Trigger
	// addressChanges lists the changes of an instance's host, port and identity that leave it the same
	// machine, and addresses is its record's Addresses after them.
	addressChanges []plan.AttributeChange
	addresses      []record.Trigger
	// onlyPreventDestroy is set on an update that changes nothing but prevent_destroy.
	onlyPreventDestroy bool

	// These are set on a replacement. forcedBy lists the paths that call for it, and forcing their Exprs.
	forcedBy []string
	forcing  []*program.Expr
	// uncertain says that only values that are not known yet call for it.
	uncertain   bool
	createFirst bool
	// deferredBy is set on a decision that waits for a later round.
	deferredBy node
}

func (n *resourceNode) key() ledger.Key { return ledger.Key{Address: n.Address} }

func (n *resourceNode) visit(ctx context.Context, w *walk, m *mark) error {
	switch {
	case w.mode == acting && n.change == nil:
		n.keep(w.session, n.planned)
		n.forgetDropped(w)
		return nil
	case w.mode != acting && !n.Spec.Data && w.isSettled(n, m):
		return n.resume(w.session)
	}
	d, err := decideResource(ctx, w, n, m)
	if err != nil {
		n.view = evaluate.UnknownView
		return err
	}
	n.view = d.view
	if w.mode == acting {
		return n.apply(ctx, w, d, m)
	}
	n.planned, n.change = d, n.describe(w.session, d)
	if d.action == plan.Deferred && d.deferredBy == node(n) {
		m.postponeFrom(n)
	}
	if n.changesObject() && d.schema.WritesFiles {
		m.writers = localfs.LocalWork
	}
	return nil
}

// resume takes a resource that an earlier round settled as it is.
func (n *resourceNode) resume(s *session) error {
	l := s.records.Current(n.Address)
	view, err := s.lives.View(l)
	n.view = view
	n.planned = &resourceDecision{life: l}
	return err
}

// changesObject reports whether the plan does more to the resource than note something in its record.
func (n *resourceNode) changesObject() bool { return n.change != nil && !n.planned.onlyPreventDestroy }

// isSurelyNew reports whether the plan is certain that the resource begins a new life.
func (n *resourceNode) isSurelyNew() bool {
	return n.will(plan.Create, plan.Replace) && !n.planned.uncertain
}

// isReplaced reports whether the plan ends the present life, or may, and begins another.
func (n *resourceNode) isReplaced() bool {
	return n.will(plan.Create, plan.Replace) && n.planned.life != nil
}

func (n *resourceNode) isSurelyDeletedFirst() bool {
	return n.isSurelyNew() && n.isReplaced() && isReal(n.planned.life) && !n.planned.createFirst
}

// isReal reports whether a life has an object to delete, and is not only a record.
func isReal(l *record.Life) bool { return l.Provider != "" && !l.Gone }

// isBare reports whether ending a life takes nothing but forgetting it.
func isBare(l *record.Life) bool { return !isReal(l) && !l.HasDestroySteps() }

const preventDestroyPath = "lifecycle.prevent_destroy"

// describe returns the plan's entry for a decision, or nil if there is nothing to do.
func (n *resourceNode) describe(s *session, d *resourceDecision) *plan.Change {
	if d.action == "" {
		return nil
	}
	change := &plan.Change{
		Address:   n.Address.String(),
		Action:    d.action,
		Reason:    d.reason,
		Pos:       n.Pos,
		ImportID:  d.importID,
		Uncertain: d.uncertain,
		Drift:     d.life != nil && d.life.Gone,
	}
	change.Attributes = n.attributeChanges(d, func(before, after value.Value) []plan.AttributeChange {
		comparer := review.Comparer{Schema: d.schema, Arguments: d.arguments, Outline: s.secrets.Outline}
		return comparer.Attributes(review.Versions{Recorded: recordedAttributes(s, d), Before: before, After: after})
	})
	if d.prior != nil {
		review.Explain(change)
	}
	return change
}

// attributeChanges lists all that a decision changes. compare lists the changes of a provider's object.
func (n *resourceNode) attributeChanges(d *resourceDecision, compare func(before, after value.Value) []plan.AttributeChange) []plan.AttributeChange {
	changes := slices.Concat(d.addressChanges, d.triggerChanges)
	if d.proposal != nil && (n.provider != nil || d.action == plan.Update && d.proposal.Changed) {
		var before value.Value
		if d.prior != nil {
			before = d.prior.Attributes
		}
		changes = append(changes, compare(before, d.proposal.Attributes)...)
	} else if d.proposal != nil && !d.proposal.Attributes.Get(program.InputArgument).IsNull() {
		changes = append(changes, compare(inputOf(d.prior), inputOf(&d.proposal.Object))...)
	}
	for i, attribute := range changes {
		changes[i].ForcesReplace = slices.ContainsFunc(d.forcedBy, func(path string) bool {
			isInSet := attribute.Member != nil && diff.IsWithin(path, attribute.Member.Set)
			return isInSet || diff.IsWithin(attribute.Path, path) || diff.IsWithin(path, attribute.Path)
		})
	}
	if now := n.Spec.Lifecycle.PreventDestroy; d.life != nil && d.life.PreventDestroy != now {
		changes = append(changes, plan.AttributeChange{Path: preventDestroyPath, Before: value.Bool(!now), After: value.Bool(now)})
	}
	return changes
}

// inputOf returns the attributes of a null resource, which may be nil, with only its input among them.
func inputOf(object *provider.Object) value.Value {
	if object == nil || object.Attributes.Get(program.InputArgument).IsNull() {
		return value.Map()
	}
	return value.Map(value.Field{Key: program.InputArgument, Value: object.Attributes.Get(program.InputArgument)})
}
