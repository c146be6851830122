package tfplugin

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
	"github.com/starprov/starprov/runtime/tfplugin/internal/schema"
)

const envelopeFormat = 1

// envelope is what runtime.Object.Private holds, as JSON. It is stored in state.
type envelope struct {
	Format int `json:"format"`
	// Provider is the provider's own private data.
	Provider        []byte          `json:"provider,omitempty"`
	Identity        json.RawMessage `json:"identity,omitempty"`
	IdentityVersion int64           `json:"identity_version,omitempty"`
	// Shape is that of the type when the attributes were written.
	Shape string `json:"shape,omitempty"`
	schema.Extras

	// Only a proposal has these: exactly what the provider planned, unknowns included.
	Planned         []byte           `json:"planned,omitempty"`
	PlannedIdentity *plugin.Identity `json:"planned_identity,omitempty"`
}

func (e envelope) seal() []byte {
	e.Format = envelopeFormat
	data, _ := json.Marshal(e) // its raw parts all come from JSON encoders
	return data
}

func openEnvelope(private []byte) (envelope, error) {
	var e envelope
	if len(private) == 0 {
		return e, nil
	}
	err := json.Unmarshal(private, &e)
	if e.Format > envelopeFormat {
		return e, hint.With(fmt.Errorf("its record has format %d, and this starprov reads up to %d", e.Format, envelopeFormat), "upgrade starprov")
	}
	if err != nil {
		return e, fmt.Errorf("its record in state is damaged: %w", err)
	}
	return e, nil
}

// snapshot is an object as its provider sees it, in the current schema.
type snapshot struct {
	value    cty.Value
	private  []byte
	identity *plugin.Identity
}

// received makes a snapshot of a provider's answer.
func (p *provider) received(t *resourceType, state *plugin.DynamicValue, private []byte, identity *plugin.Identity) (snapshot, error) {
	value, err := decode(state, t.Type)
	if err != nil {
		return snapshot{}, p.misbehaved("returned a %s that does not fit its own schema: %v", t.name, err)
	}
	return snapshot{t.Normalize(value), private, identity}, nil
}

// pack returns a snapshot's attributes, and all the rest of it.
func (t *resourceType) pack(s snapshot) (runtime.Value, envelope) {
	attributes, extras := t.Attributes(s.value)
	rest := envelope{Provider: s.private, Shape: t.shape, Extras: extras}
	if s.identity != nil && t.identity != cty.NilType {
		// An identity that is not whole is left out; the next read brings it back.
		if identity, err := decode(s.identity.Data, t.identity); err == nil && !identity.IsNull() && identity.IsWhollyKnown() {
			rest.Identity, _ = ctyjson.Marshal(identity, t.identity)
			rest.IdentityVersion = t.identityVersion
		}
	}
	return attributes, rest
}

// object returns what state keeps of a snapshot, or nil if there is no object.
func (t *resourceType) object(s snapshot) *runtime.Object {
	if s.value.IsNull() || !s.value.IsKnown() {
		return nil
	}
	s.value = cty.UnknownAsNull(s.value)
	attributes, rest := t.pack(s)
	return &runtime.Object{Attributes: attributes, Private: rest.seal(), SchemaVersion: t.version}
}

// restore brings a stored object, which may be nil, into the current schema. Unless told to always
// ask, it spares the provider an object that is already in that schema.
func (p *provider) restore(ctx context.Context, t *resourceType, object *runtime.Object, alwaysAsk bool) (snapshot, error) {
	if object == nil {
		return snapshot{value: cty.NullVal(t.Type)}, nil
	}
	stored, err := openEnvelope(object.Private)
	if err != nil {
		return snapshot{}, err
	}
	if object.SchemaVersion > t.version {
		return snapshot{}, &runtime.Diagnostic{
			Summary: fmt.Sprintf("this %s was recorded by a newer provider: its schema version is %d, and %s %s knows up to %d",
				t.name, object.SchemaVersion, p.catalog.Source, p.catalog.Version, t.version),
			Hint: "allow a newer `version` in provider(), and run `starprov lock --upgrade`",
		}
	}
	identity, err := p.restoreIdentity(ctx, t, stored)
	if err != nil {
		return snapshot{}, err
	}
	attributes := object.Attributes
	if object.SchemaVersion == t.version && stored.Shape != t.shape {
		// A provider may drop attributes without a new version, and then fail on meeting them.
		attributes = schema.WithoutRemoved(attributes, t.Type)
	}
	raw := stored.JSON(attributes)
	if !alwaysAsk && object.SchemaVersion == t.version && stored.Shape == t.shape {
		if value, err := ctyjson.Unmarshal(raw, t.Type); err == nil {
			return snapshot{value, stored.Provider, identity}, nil
		}
	}
	request := &plugin.UpgradeRequest{Type: t.name, Version: object.SchemaVersion, Raw: &plugin.RawState{JSON: raw}}
	var response plugin.StateResponse
	err = p.host.call(ctx, plugin.UpgradeState, request, &response)
	if err := cmp.Or(err, p.report(response.Diagnostics, t.name)); err != nil {
		return snapshot{}, err
	}
	upgraded, err := p.received(t, response.State, stored.Provider, identity)
	if err == nil && (upgraded.value.IsNull() || !upgraded.value.IsWhollyKnown()) {
		err = p.misbehaved("lost a stored %s while upgrading it", t.name)
	}
	return upgraded, err
}

// restoreIdentity returns nil for one that this provider cannot use; a read then finds it anew.
func (p *provider) restoreIdentity(ctx context.Context, t *resourceType, stored envelope) (*plugin.Identity, error) {
	if stored.Identity == nil || t.identity == cty.NilType || stored.IdentityVersion > t.identityVersion {
		return nil, nil
	}
	if stored.IdentityVersion == t.identityVersion {
		identity, unfit := ctyjson.Unmarshal(stored.Identity, t.identity)
		if unfit != nil {
			return nil, nil
		}
		var wire encoder
		data := wire.encode(identity, t.identity)
		return &plugin.Identity{Data: data}, wire.err
	}
	var response plugin.IdentityResponse
	request := &plugin.UpgradeRequest{Type: t.name, Version: stored.IdentityVersion, Raw: &plugin.RawState{JSON: stored.Identity}}
	err := p.host.call(ctx, plugin.UpgradeIdentity, request, &response)
	return response.Identity, cmp.Or(err, p.report(response.Diagnostics, t.name))
}
