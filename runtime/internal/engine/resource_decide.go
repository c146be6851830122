package engine

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// resourceDecision is what a resource needs, given what is known of its inputs.
type resourceDecision struct {
	action plan.Action // empty for nothing
	reason string
	// life is the resource's present one, if any; prior is its object, unless that is gone.
	life  *record.Life
	prior *provider.Object

	provider  *plugins.Bound
	schema    *provider.Schema
	arguments value.Value
	triggers  []trigger
	claims    []claim
	importID  string

	request        provider.PlanRequest
	proposal       *provider.Proposal
	triggerChanges []plan.AttributeChange
	forcedBy       []string
	// restated, if not nil, takes the place of the life's triggers, which it equals but for secrecy.
	restated []record.Trigger
	// uncertain is set on a replacement that only values not known yet call for.
	uncertain bool
}

func (w *walk) visitResource(ctx context.Context, n *resourceNode, m *mark) error {
	if w.acting && n.change == nil {
		w.keepResource(n, n.planned)
		return nil
	}
	n.view = unknownView
	if _, ended := w.report.hasEnded(n.address.String()); ended && !n.Data {
		return w.resumeResource(n)
	}
	d, err := w.decideResource(ctx, n, m)
	if err != nil {
		return err
	}
	if w.acting {
		return w.applyResource(ctx, n, d, m)
	}
	n.planned, n.change = d, w.describeResource(n, d)
	if d.action != "" {
		if m.pending = max(m.pending, workPending); d.schema.WritesFiles {
			m.pending = buildPending
		}
	}
	return nil
}

// resumeResource takes a resource that an earlier round applied as it is.
func (w *walk) resumeResource(n *resourceNode) (err error) {
	l := w.records.Current(n.address)
	if n.view, err = w.storedView(l); err == nil && l != nil {
		n.planned = &resourceDecision{life: l}
	}
	return err
}

func (w *walk) decideResource(ctx context.Context, n *resourceNode, m *mark) (*resourceDecision, error) {
	d, err := w.resourceInputs(ctx, n, m)
	if err != nil {
		return nil, err
	}
	switch {
	case w.offline:
		w.assumeResource(n, d)
	case m.postponed:
		d.action, d.reason = plan.Deferred, "it waits for work that is deferred"
		if n.provider != nil && n.provider.postponed {
			d.reason = "its provider cannot be configured until other work is done"
		}
	case n.Data:
		err = w.decideData(ctx, n, d, m)
	default:
		if err = w.decideManaged(ctx, n, d, m); err == nil && d.action != plan.Deferred {
			n.view = resourceView{attributes: d.proposal.Attributes, triggers: d.triggers}
			if d.prior != nil && d.life != nil && d.action != plan.Replace {
				n.view.life = d.life.Life
			}
		}
	}
	return d, err
}

// resourceInputs evaluates and checks what the script says of a resource.
func (w *walk) resourceInputs(ctx context.Context, n *resourceNode, m *mark) (*resourceDecision, error) {
	d := &resourceDecision{provider: plugins.Builtin}
	if n.provider != nil {
		d.provider = n.provider.bound
	}
	arguments, argumentsErr := w.value(ctx, n.Arguments)
	triggers, triggersErr := w.triggers(ctx, n.Triggers, m)
	if err := errors.Join(argumentsErr, triggersErr); err != nil {
		return nil, err
	}
	d.arguments, d.triggers = values.OrEmptyMap(arguments), triggers
	if n.provider == nil && n.Type == program.TypeInstance {
		place, err := w.placeTriggers(ctx, n.Connection)
		if err != nil {
			return nil, err
		}
		d.triggers = slices.Concat(place, triggers)
	}
	if err := w.validate(ctx, n, d); err != nil {
		return nil, err
	}
	var err error
	d.claims, err = w.claimsOf(ctx, n, d)
	return d, err
}

func (w *walk) validate(ctx context.Context, n *resourceNode, d *resourceDecision) (err error) {
	plugin := plugins.Builtin.Plugin
	if n.provider != nil && w.mocks != nil {
		d.schema = &provider.Schema{WritesFiles: true}
		return nil
	} else if n.provider != nil {
		plugin = w.plugins.Get(n.provider.key, n.provider.ProviderConfig)
	}
	of := provider.ResourceType{Name: n.Type, Data: n.Data}
	if d.schema, err = plugin.Schema(ctx, of); err != nil {
		return err
	}
	var errs []error
	for _, read := range n.attributeReads {
		if !slices.Contains(d.schema.Attributes, read.Name) && (read.Name != triggersName || n.Triggers == nil) {
			hint := cmp.Or(diag.DidYouMean(read.Name, d.schema.Attributes), "it has "+strings.Join(d.schema.Attributes, ", "))
			errs = append(errs, problem.New(read.Pos, "%s has no attribute %s", n.Type, read.Name).WithHint(hint))
		}
	}
	if w.acting && n.planned.arguments.IsKnown() {
		return nil
	}
	p, _ := plugin.Unconfigured(ctx) // it gave the schema
	return errors.Join(append(errs, plugin.Limited(ctx, func() error { return p.Validate(ctx, of, d.arguments) }))...)
}

// assumeResource stands in for a provider's plan where none may be asked for.
func (w *walk) assumeResource(n *resourceNode, d *resourceDecision) {
	d.action, d.reason = plan.Create, "it is new"
	if n.Data {
		d.action, d.reason = plan.Read, "it is a data source"
	}
	n.view = resourceView{attributes: value.Unknown(), triggers: d.triggers}
	if w.mocks != nil {
		n.view.attributes = mockedAttributes(w.mocks, n.Resource, d.arguments)
	}
	d.proposal = &provider.Proposal{Object: provider.Object{Attributes: d.arguments}}
}

// presentLife returns the life that n stands for, or nil. Once a replacement has deleted the life that
// was planned with, an earlier one does not step in: the same plan deletes that too.
func (w *walk) presentLife(n *resourceNode) *record.Life {
	l := w.records.Current(n.address)
	if w.acting && l != n.planned.life {
		return nil
	}
	return l
}

func (w *walk) decideManaged(ctx context.Context, n *resourceNode, d *resourceDecision, m *mark) (err error) {
	if d.life = w.presentLife(n); d.life != nil {
		if _, err = w.refresh(ctx, d.life, d.provider); err != nil {
			return err
		} else if !d.life.Gone {
			d.prior = d.life.Object
		}
	} else if err = w.importObject(ctx, n, d, m); err != nil || d.action == plan.Deferred {
		return err
	}
	switch {
	case d.prior == nil && d.life != nil:
		d.action, d.reason = plan.Create, "it no longer exists"
	case d.prior == nil:
		d.action, d.reason = plan.Create, "it is new"
	case d.life != nil && d.life.Home != nil:
		d.action, d.reason = plan.Replace, "its provider now points elsewhere"
	case d.life != nil && d.life.Status == record.StatusFailed:
		d.action, d.reason = plan.Replace, "its creation failed"
	case d.life != nil && n.address.MatchesAny(w.options.Replace):
		d.action, d.reason = plan.Replace, "--replace asks for it"
	default:
		if err := w.compare(ctx, n, d); err != nil || d.action != plan.Replace {
			return err
		}
	}
	if d.triggerChanges == nil {
		var stored []record.Trigger
		if d.prior != nil {
			stored = d.life.Triggers
		}
		d.triggerChanges, _ = w.triggerChanges(stored, d.triggers)
	}
	return d.propose(ctx, provider.PlanRequest{Type: n.Type, Arguments: d.arguments})
}

func (d *resourceDecision) propose(ctx context.Context, request provider.PlanRequest) error {
	d.request = request
	return d.provider.Call(ctx, func(p provider.Provider) (err error) {
		d.proposal, err = p.Plan(ctx, request)
		return err
	})
}

// compare decides between nothing, an update and a replacement for an object that exists.
func (w *walk) compare(ctx context.Context, n *resourceNode, d *resourceDecision) error {
	triggers, certain := d.triggers, false
	if d.life != nil {
		triggers = w.keepIgnored(d.triggers, d.life.Triggers, n.Lifecycle.IgnoreChanges)
		stored := d.life.Triggers
		if d.restated = w.restated(stored, triggers); d.restated != nil {
			stored = d.restated
		}
		d.triggerChanges, certain = w.triggerChanges(stored, triggers)
	}
	err := d.propose(ctx, provider.PlanRequest{Type: n.Type, Prior: d.prior, Arguments: d.arguments, IgnoreChanges: n.Lifecycle.IgnoreChanges})
	if err != nil {
		return err
	}
	d.forcedBy = append(pathsOf(d.triggerChanges), d.proposal.Replace...)
	switch {
	case len(d.forcedBy) > 0 && d.importID != "":
		return problem.New(n.pos, "%s would be replaced as soon as it is imported, because of %s", n.address, values.ListPaths(d.forcedBy)).
			WithHint("make the arguments match the existing object, or list them in ignore_changes")
	case len(d.forcedBy) > 0:
		d.action, d.reason = plan.Replace, values.ListPaths(d.forcedBy)+" changed"
		d.uncertain = !certain && !slices.ContainsFunc(d.proposal.Replace, func(path string) bool { return valueAt(d.proposal.Attributes, path).IsKnown() })
		if d.uncertain {
			d.reason = values.ListPaths(d.forcedBy) + " may change"
		}
		return nil
	case d.importID != "":
		d.action, d.reason = plan.Update, "it is imported"
	case d.proposal.Changed:
		d.action, d.reason = plan.Update, "it differs from the script"
	case d.proposal.Attributes.IsKnown() && d.proposal.Attributes.Kind() == value.KindMap:
		d.life.Object = &d.proposal.Object // the same data, in the provider's present schema
	default:
		d.proposal = &provider.Proposal{Object: *d.prior}
	}
	d.triggers = triggers
	return nil
}

func (w *walk) importObject(ctx context.Context, n *resourceNode, d *resourceDecision, m *mark) error {
	if n.Lifecycle.ImportID == nil || w.acting && n.planned.importID == "" {
		return nil
	}
	id, err := w.value(ctx, n.Lifecycle.ImportID)
	switch {
	case err != nil || id.IsNull():
		return err
	case !id.IsKnown():
		d.action, d.reason, m.postponed = plan.Deferred, "its import_id is not known until apply", true
		return nil
	case id.AsString() == "":
		return problem.New(n.pos, "import_id must be a string that is not empty")
	}
	d.importID = id.AsString()
	return d.provider.Call(ctx, func(p provider.Provider) (err error) {
		importer, ok := p.(provider.Importer)
		if !ok {
			return problem.New(n.pos, "a %s cannot be imported", n.Type).WithHint("remove import_id")
		}
		if d.prior, err = importer.Import(ctx, n.Type, d.importID); err == nil && d.prior == nil {
			return problem.New(n.pos, "there is no %s with the id %q to import", n.Type, d.importID)
		}
		return err
	})
}
