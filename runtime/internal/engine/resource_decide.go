package engine

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/diff"
	"github.com/starprov/starprov/runtime/internal/evaluate"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/trigger"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// resourceDecider works out one resource's decision. It writes nothing to the node.
type resourceDecider struct {
	walk     *walk
	node     *resourceNode
	mark     *mark
	decision *resourceDecision
}

func decideResource(ctx context.Context, w *walk, n *resourceNode, m *mark) (*resourceDecision, error) {
	d, err := resourceInputs(ctx, w, n, m)
	if err != nil {
		return nil, err
	}
	decider := resourceDecider{w, n, m, d}
	switch {
	case w.mode.isOffline():
		decider.assumeNew()
	case n.Spec.Data:
		err = decider.decideData(ctx)
	case m.postponed:
		decider.putOff()
	default:
		err = decider.decideManaged(ctx)
	}
	if d.action == plan.Replace {
		d.createFirst = n.Spec.Lifecycle.CreateBeforeDestroy || w.round.createFirst[n.Address]
	}
	return d, err
}

// assumeNew stands in for a provider's plan where none may be asked for.
func (r resourceDecider) assumeNew() {
	d := r.decision
	d.action, d.reason = plan.Create, "it is new"
	if r.node.Spec.Data {
		d.action, d.reason = plan.Read, "it is a data source"
	}
	d.view.Triggers = d.triggers
	if r.walk.mode == simulating {
		d.view.Attributes = mockedAttributes(r.walk.session.mocks, r.node.Spec, d.arguments)
	}
	d.proposal = &provider.Proposal{Object: provider.Object{Attributes: d.arguments}}
}

// putOff decides for a resource that waits for a later round. A replacement that needs no provider to
// be foreseen is shown now, or an apply that asks nobody could never do it.
func (r resourceDecider) putOff() {
	n, d := r.node, r.decision
	d.action = plan.Deferred
	d.reason = "it waits for work that is deferred"
	d.deferredBy = r.mark.deferredBy
	if n.provider != nil && n.provider.postponed {
		d.reason = providerIsDeferred
	}
	if n.Spec.Data {
		return
	}
	d.life = r.walk.session.records.Current(n.Address)
	if d.life == nil {
		return
	}
	reason := r.whyReplace()
	if _, certain := r.compareTriggers(); reason == "" && certain {
		d.forcedBy = diff.Paths(d.triggerChanges)
		reason = values.ListPaths(d.forcedBy) + " changed"
	}
	switch {
	case reason != "":
		d.action, d.reason = plan.Replace, reason
	case d.life.LeftOver == plan.Replace:
		d.action = plan.Replace
		d.reason = wasLeftOver
		d.uncertain = true
	default:
		d.triggerChanges, d.addressChanges = nil, nil
	}
}

const (
	providerIsDeferred    = "its provider cannot be configured until other work is done"
	preventDestroyChanged = "prevent_destroy changed"
	wasLeftOver           = "the last apply came to that, and was not allowed to do it"
)

// presentLife returns the life that the node stands for, or nil. Once a replacement has deleted the life
// that was planned with, an earlier one does not step in: the same plan deletes that too.
func (r resourceDecider) presentLife() *record.Life {
	l := r.walk.session.records.Current(r.node.Address)
	if r.walk.mode == acting && l != r.node.planned.life {
		return nil
	}
	return l
}

func (r resourceDecider) decideManaged(ctx context.Context) error {
	d := r.decision
	if err := r.findPrior(ctx); err != nil || d.action == plan.Deferred {
		return err
	}
	switch {
	case d.prior == nil && d.life != nil:
		d.action, d.reason = plan.Create, "it no longer exists"
	case d.prior == nil:
		d.action, d.reason = plan.Create, "it is new"
	case d.life != nil && r.whyReplace() != "":
		d.action, d.reason = plan.Replace, r.whyReplace()
	default:
		if err := r.compare(ctx); err != nil {
			return err
		}
	}
	if d.action == plan.Create || d.action == plan.Replace {
		if err := r.proposeNew(ctx); err != nil {
			return err
		}
	} else if d.life != nil {
		d.view.Life = d.life.Life
		d.view.Addresses = r.walk.session.lives.Triggers.FromRecords(d.addresses)
	}
	d.view.Attributes, d.view.Triggers = d.proposal.Attributes, d.triggers
	if d.uncertain {
		d.view = r.eitherLife()
	}
	return nil
}

// eitherLife returns the view of a resource that may or may not be replaced. What is known in it is the
// same in both cases, which an ignored argument need not be.
func (r resourceDecider) eitherLife() evaluate.View {
	d := r.decision
	view := d.view
	for _, ignored := range r.node.Spec.Lifecycle.IgnoreChanges {
		name, _, _ := strings.Cut(ignored, ".")
		for key, v := range view.Attributes.Fields() {
			if (name == "*" || name == key) && !v.Equal(d.prior.Attributes.Get(key)) {
				view.Attributes = value.With(view.Attributes, key, value.Unknown().SecretLike(v))
			}
		}
		if name == trigger.Name {
			view.Triggers = []trigger.Trigger{{Path: trigger.Name, Value: value.Unknown()}}
		}
	}
	return view
}

// findPrior finds the object that the resource has, or imports.
func (r resourceDecider) findPrior(ctx context.Context) error {
	d := r.decision
	d.life = r.presentLife()
	if d.life == nil {
		return r.importObject(ctx)
	}
	if _, err := r.walk.round.refresh(ctx, d.life, d.provider); err != nil {
		return err
	}
	if !d.life.Gone {
		d.prior = d.life.Object
	}
	return nil
}

// whyReplace returns a reason to replace the present life whatever its arguments are, or "".
func (r resourceDecider) whyReplace() string {
	switch l := r.decision.life; {
	case l.Home != nil:
		return "its provider now points elsewhere"
	case l.Status == record.StatusFailed:
		return "its creation failed"
	case r.node.Address.MatchesAny(r.walk.session.options.Replace):
		return "--replace asks for it"
	}
	return r.whyReplacedWith()
}

func (r resourceDecider) proposeNew(ctx context.Context) error {
	d := r.decision
	if d.triggerChanges == nil {
		var stored []record.Trigger
		if d.prior != nil {
			stored = d.life.Triggers
		}
		d.triggerChanges, _ = r.walk.session.lives.Triggers.Changes(stored, d.triggers)
	}
	return r.propose(ctx, provider.PlanRequest{Type: r.node.Spec.Type, Arguments: d.arguments})
}

func (r resourceDecider) propose(ctx context.Context, request provider.PlanRequest) error {
	d := r.decision
	d.request = request
	return d.provider.Call(ctx, func(p provider.Provider) (err error) {
		d.proposal, err = p.Plan(ctx, request)
		return err
	})
}

// compareTriggers notes how the triggers differ from the life's, and returns them with the ignored
// ones as they were. certain is false if only unknown ones differ.
func (r resourceDecider) compareTriggers() (kept []trigger.Trigger, certain bool) {
	d, codec := r.decision, r.walk.session.lives.Triggers
	if d.life == nil {
		return d.triggers, false
	}
	stored := d.life.Triggers
	kept = codec.KeepIgnored(d.triggers, stored, r.node.Spec.Lifecycle.IgnoreChanges)
	d.restated = codec.Restated(stored, kept)
	if d.restated != nil {
		stored = d.restated
	}
	d.triggerChanges, certain = codec.Changes(stored, kept)
	if graph.IsInstance(r.node.Spec) {
		certain = r.setAddressApart(stored, kept, certain)
	}
	return kept, certain
}

// compare decides between nothing, an update and a replacement for an object that exists.
func (r resourceDecider) compare(ctx context.Context) error {
	n, d := r.node, r.decision
	kept, certain := r.compareTriggers()
	err := r.propose(ctx, provider.PlanRequest{Type: n.Spec.Type, Prior: d.prior, Arguments: d.arguments, IgnoreChanges: n.Spec.Lifecycle.IgnoreChanges})
	if err != nil {
		return err
	}
	d.forcedBy = append(diff.Paths(d.triggerChanges), d.proposal.Replace...)
	switch {
	case len(d.forcedBy) > 0 && d.importID != "":
		return problem.New(n.Pos, "%s would be replaced as soon as it is imported, because of %s", n.Address, values.ListPaths(d.forcedBy)).
			WithHint("make the arguments match the existing object, or list them in ignore_changes")
	case len(d.forcedBy) > 0:
		r.replace(certain)
		return nil
	case d.importID != "" && d.proposal.Changed:
		d.action, d.reason = plan.Update, "it exists, and is imported and then updated"
	case d.importID != "":
		d.action, d.reason = plan.Update, "it exists, and is imported as it is"
	case d.life.LeftOver == plan.Replace && !d.arguments.IsKnown():
		d.action = plan.Replace
		d.reason = wasLeftOver
		d.uncertain = true
		return nil
	case d.proposal.Changed:
		d.action, d.reason = plan.Update, "it differs from the script"
	case len(d.addressChanges) > 0:
		r.readdress(ctx, kept)
	default:
		r.keepObject()
	}
	d.triggers = kept
	return nil
}

// keepObject decides for an object that is as the script says.
func (r resourceDecider) keepObject() {
	d := r.decision
	if d.proposal.Attributes.IsKnown() && d.proposal.Attributes.Kind() == value.KindMap {
		r.walk.session.lives.SetObject(d.life, &d.proposal.Object) // the same data, in the provider's present schema
	} else {
		d.proposal = &provider.Proposal{Object: *d.prior}
	}
	if d.life.PreventDestroy != r.node.Spec.Lifecycle.PreventDestroy {
		d.action = plan.Update
		d.reason = preventDestroyChanged
		d.onlyPreventDestroy = true
	}
}

// replace decides on a replacement, and on whether it is certain. It is not while all that calls for it
// is unknown and may turn out as it was.
func (r resourceDecider) replace(triggersDiffer bool) {
	d, causes := r.decision, r.walk.causes
	paths := values.ListPaths(d.forcedBy)
	d.action, d.reason = plan.Replace, paths+" changed"
	isKnown := func(path string) bool { return d.arguments.IsKnown() || diff.At(d.proposal.Attributes, path).IsKnown() }
	if triggersDiffer || slices.ContainsFunc(d.proposal.Replace, isKnown) {
		return
	}
	for _, forcing := range r.forcingValues() {
		d.forcing = append(d.forcing, forcing.expr)
		if causes.fresh.In(forcing.expr) {
			d.reason = forcing.path + " will change"
			return
		}
		if isBare(d.life) {
			continue // nothing of it has to go first
		}
		if first := causes.referredTo(d.life, forcing); first != nil {
			d.reason = fmt.Sprintf("%s refers to %s, which is deleted first", forcing.path, first.Address)
			return
		}
	}
	d.reason, d.uncertain = paths+" may change", true
}

func (r resourceDecider) forcingValues() []forcingValue {
	spec, d := r.node.Spec, r.decision
	var forcing []forcingValue
	for _, path := range d.proposal.Replace {
		old := diff.At(d.prior.Attributes, path)
		if name, _, _ := strings.Cut(path, "."); old.IsNull() {
			old = d.prior.Attributes.Get(name) // the path may lead into a set, whose order has changed
		}
		forcing = append(forcing, forcingValue{path: path, expr: evaluate.At(spec.Arguments, path), old: old})
	}
	for i, x := range triggerExprs(d.triggerChanges, spec.Triggers, spec) {
		change := d.triggerChanges[i]
		if change.Path == trigger.Name { // its keys are not known
			change.Before, _ = trigger.Attribute(r.walk.session.lives.Triggers.FromRecords(d.life.Triggers), trigger.Name)
		}
		forcing = append(forcing, forcingValue{path: change.Path, expr: x, old: change.Before, isTrigger: true})
	}
	return forcing
}

func (r resourceDecider) importObject(ctx context.Context) error {
	n, d := r.node, r.decision
	if n.Spec.Lifecycle.ImportID == nil || r.walk.mode == acting && n.planned.importID == "" || r.isBeingReplaced() {
		return nil
	}
	id, err := r.walk.values.Value(ctx, n.Spec.Lifecycle.ImportID)
	switch {
	case err != nil || id.IsNull():
		return err
	case !id.IsKnown():
		d.action = plan.Deferred
		d.reason = "its import_id is not known until apply"
		d.deferredBy = n
		return nil
	case id.AsString() == "":
		return problem.New(n.Pos, "import_id must be a string that is not empty")
	}
	d.importID = id.AsString()
	return d.provider.Call(ctx, func(p provider.Provider) (err error) {
		importer, ok := p.(provider.Importer)
		if !ok {
			return problem.New(n.Pos, "a %s cannot be imported", n.Spec.Type).WithHint("remove import_id")
		}
		d.prior, err = importer.Import(ctx, n.Spec.Type, d.importID)
		if err == nil && d.prior == nil {
			return problem.New(n.Pos, "there is no %s with the id %q to import", n.Spec.Type, d.importID)
		}
		return err
	})
}

// isBeingReplaced reports whether an earlier round deleted the resource's life, which is then not to be imported again.
func (r resourceDecider) isBeingReplaced() bool {
	approved, isOpen := r.walk.session.ledger.Approved(r.node.key())
	return isOpen && (approved.Action == plan.Replace || approved.Action == plan.Create)
}
