package tfplugin

import (
	"cmp"
	"context"
	"strings"

	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
	"github.com/starprov/starprov/runtime/tfplugin/internal/schema"
)

func (p *provider) Plan(ctx context.Context, request runtime.PlanRequest) (*runtime.Proposal, error) {
	t, config, err := p.validate(ctx, runtime.ResourceType{Name: request.Type}, request.Arguments)
	if err != nil {
		return nil, err
	}
	if err := t.CheckIgnored(request.IgnoreChanges); err != nil {
		return nil, err
	}
	if !config.IsKnown() {
		return &runtime.Proposal{Object: runtime.Object{Attributes: runtime.Unknown(), SchemaVersion: t.version}, Changed: true}, nil
	}
	prior, err := p.restore(ctx, t, request.Prior, false)
	if err != nil {
		return nil, err
	}
	config = t.IgnoreChanges(prior.value, config, request.IgnoreChanges)
	planned, response, err := p.plan(ctx, t, prior, config)
	if err != nil {
		return nil, err
	}
	if planned.value.IsNull() || !planned.value.IsKnown() {
		return nil, p.misbehaved("planned no %s", t.name)
	}
	// The older SDK cannot keep the protocol's rules, and may bring an ignored change back.
	if response.Legacy && request.Prior != nil {
		planned.value = schema.Restore(prior.value, planned.value, request.IgnoreChanges)
	}
	if !response.Legacy {
		if faults := t.PlanFaults(prior.value, config, planned.value); len(faults) > 0 {
			return nil, p.misbehaved("planned a %s that is not as declared, in %s", t.name, strings.Join(faults, ", "))
		}
	}
	var replace []string
	if request.Prior != nil {
		replace = t.Replacing(response.RequiresReplace, prior.value, planned.value)
	}
	proposal, err := t.propose(prior, planned, replace)
	if err != nil {
		return nil, err
	}
	proposal.Attributes = keepSecrets(proposal.Attributes, request)
	return proposal, nil
}

// plan asks the provider. A null config plans a deletion.
func (p *provider) plan(ctx context.Context, t *resourceType, prior snapshot, config cty.Value) (snapshot, *plugin.PlanResponse, error) {
	var wire encoder
	request := &plugin.PlanRequest{
		Type:         t.name,
		Prior:        wire.encode(prior.value, t.Type),
		Proposed:     wire.encode(t.WithoutWriteOnly(t.Propose(prior.value, config)), t.Type),
		Config:       wire.encode(config, t.Type),
		Private:      prior.private,
		Identity:     prior.identity,
		Meta:         p.catalog.meta,
		Capabilities: capabilities(),
	}
	if wire.err != nil {
		return snapshot{}, nil, wire.err
	}
	var response plugin.PlanResponse
	err := p.host.call(ctx, plugin.Plan, request, &response)
	if err := cmp.Or(err, p.report(response.Diagnostics, t.name)); err != nil {
		return snapshot{}, nil, err
	}
	planned, err := p.received(t, response.Planned, response.Private, cmp.Or(response.Identity, prior.identity))
	return planned, &response, err
}

func (t *resourceType) propose(prior, planned snapshot, replace []string) (*runtime.Proposal, error) {
	if len(replace) == 0 && schema.Equal(prior.value, planned.value) {
		return &runtime.Proposal{Object: *t.object(prior)}, nil
	}
	var wire encoder
	attributes, rest := t.pack(planned)
	rest.Planned = wire.encode(planned.value, t.Type).MsgPack
	rest.PlannedIdentity = planned.identity
	object := runtime.Object{Attributes: attributes, Private: rest.seal(), SchemaVersion: t.version}
	return &runtime.Proposal{Object: object, Changed: true, Replace: replace}, wire.err
}

func keepSecrets(attributes runtime.Value, request runtime.PlanRequest) runtime.Value {
	if request.Prior != nil {
		attributes = schema.InheritSecrets(attributes, request.Prior.Attributes, false)
	}
	return schema.KeepSecret(attributes, request.Arguments)
}
