package tfplugin

import (
	"cmp"
	"context"
	"errors"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
	"github.com/starprov/starprov/runtime/tfplugin/internal/schema"
)

// change is all that goes into one call of the provider's apply. For a deletion, config and the
// planned value are null.
type change struct {
	prior, planned snapshot
	config         cty.Value
}

func (p *provider) Apply(ctx context.Context, request runtime.ApplyRequest) (*runtime.Object, error) {
	if request.Proposal != nil && !request.Proposal.Changed {
		return &request.Proposal.Object, nil
	}
	t, err := p.catalog.lookUp(runtime.ResourceType{Name: request.Type})
	if err != nil {
		return request.Prior, err
	}
	change, err := p.prepare(ctx, t, request)
	if err != nil {
		return request.Prior, err
	}
	object, err := p.apply(ctx, t, change)
	if object != nil {
		object.Attributes = keepSecrets(object.Attributes, request.PlanRequest)
	} else if err != nil {
		// A provider that fails may return nothing, though what was there still is.
		object = request.Prior
	}
	if err != nil && ctx.Err() != nil {
		for _, failure := range runtime.Diagnostics(err) {
			failure.Cause = errors.Join(failure.Cause, ctx.Err())
		}
	}
	return object, err
}

func (p *provider) prepare(ctx context.Context, t *resourceType, request runtime.ApplyRequest) (c change, err error) {
	c.prior, err = p.restore(ctx, t, request.Prior, false)
	if err != nil {
		return c, err
	}
	if request.Proposal == nil {
		c.config = cty.NullVal(t.Type)
		c.planned = c.prior
		if p.catalog.capabilities.PlanDestroy {
			c.planned, _, err = p.plan(ctx, t, c.prior, c.config)
		}
		c.planned.value = c.config
		return c, err
	}
	c.config, err = t.Config(request.Arguments, t.name, p.dir)
	if err != nil {
		return c, err
	}
	c.config = t.IgnoreChanges(c.prior.value, c.config, request.IgnoreChanges)
	proposed, err := openEnvelope(request.Proposal.Private)
	if err != nil {
		return c, err
	}
	// A provider takes a missing plan for a deletion.
	if len(proposed.Planned) == 0 || !c.config.IsWhollyKnown() {
		return c, errors.New("the change was not planned from known arguments")
	}
	c.planned, err = p.received(t, &plugin.DynamicValue{MsgPack: proposed.Planned}, proposed.Provider, proposed.PlannedIdentity)
	return c, err
}

func (p *provider) apply(ctx context.Context, t *resourceType, c change) (*runtime.Object, error) {
	var wire encoder
	request := &plugin.ApplyRequest{
		Type:     t.name,
		Prior:    wire.encode(c.prior.value, t.Type),
		Planned:  wire.encode(c.planned.value, t.Type),
		Config:   wire.encode(c.config, t.Type),
		Private:  c.planned.private,
		Identity: c.planned.identity,
		Meta:     p.catalog.meta,
	}
	if wire.err != nil {
		return nil, wire.err
	}
	var response plugin.ApplyResponse
	deleting := c.planned.value.IsNull()
	// Deleting twice does no harm; creating twice does.
	if err := p.host.apply(ctx, request, &response, deleting); err != nil {
		return nil, err
	}
	failure := p.report(response.Diagnostics, t.name)
	result, err := p.received(t, response.State, response.Private, cmp.Or(response.Identity, c.prior.identity))
	if err != nil {
		return nil, errors.Join(failure, unanswered(err))
	}
	object := t.object(result)
	switch {
	case failure != nil || deleting && object == nil:
		return object, failure
	case deleting:
		return object, p.misbehaved("left the %s that it was to delete", t.name)
	case object == nil:
		return nil, unanswered(p.misbehaved("reported success, but returned no %s", t.name))
	case !result.value.IsWhollyKnown():
		return object, p.misbehaved("left attributes of a %s unknown", t.name)
	}
	if faults := schema.Departures(c.planned.value, result.value); len(faults) > 0 && !response.Legacy {
		return object, p.misbehaved("made a %s that is not as it planned, in %s", t.name, strings.Join(faults, ", "))
	}
	return object, nil
}

// unanswered marks an error after which there is no telling what the provider did.
func unanswered(err error) error {
	failure := runtime.Diagnostics(err)[0]
	failure.Cause = errors.Join(failure.Cause, runtime.ErrNoAnswer)
	return failure
}
