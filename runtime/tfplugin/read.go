package tfplugin

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
	"github.com/starprov/starprov/runtime/tfplugin/internal/schema"
)

func (p *provider) Read(ctx context.Context, resourceType string, prior *runtime.Object) (*runtime.Object, error) {
	t, err := p.catalog.lookUp(runtime.ResourceType{Name: resourceType})
	if err != nil {
		return nil, err
	}
	stored, err := p.restore(ctx, t, prior, true)
	if err != nil {
		return nil, err
	}
	current, err := p.read(ctx, t, stored)
	if current != nil {
		current.Attributes = schema.InheritSecrets(current.Attributes, prior.Attributes, true)
	}
	return current, err
}

func (p *provider) read(ctx context.Context, t *resourceType, stored snapshot) (*runtime.Object, error) {
	var wire encoder
	request := &plugin.ReadRequest{
		Type:         t.name,
		State:        wire.encode(stored.value, t.Type),
		Private:      stored.private,
		Identity:     stored.identity,
		Meta:         p.catalog.meta,
		Capabilities: capabilities(),
	}
	if wire.err != nil {
		return nil, wire.err
	}
	var response plugin.ReadResponse
	err := p.host.call(ctx, plugin.Read, request, &response)
	if err := cmp.Or(err, p.report(response.Diagnostics, t.name)); err != nil {
		return nil, err
	}
	current, err := p.received(t, response.State, response.Private, cmp.Or(response.Identity, stored.identity))
	switch {
	case err != nil:
		return nil, err
	case response.State == nil || !current.value.IsKnown(): // which must not pass for "gone"
		return nil, p.misbehaved("read a %s without saying what it is like", t.name)
	}
	return t.object(current), nil // with None for an attribute that was left unknown
}

func (p *provider) Import(ctx context.Context, resourceType, id string) (*runtime.Object, error) {
	t, err := p.catalog.lookUp(runtime.ResourceType{Name: resourceType})
	if err != nil {
		return nil, err
	}
	var response plugin.ImportResponse
	err = p.host.call(ctx, plugin.Import, &plugin.ImportRequest{Type: t.name, ID: id, Capabilities: capabilities()}, &response)
	if err := cmp.Or(err, p.report(response.Diagnostics, t.name)); err != nil {
		return nil, err
	}
	missing := &runtime.Diagnostic{Summary: fmt.Sprintf("there is no %s with the id %q", t.name, id), Argument: "lifecycle"}
	// Old providers add related objects of other types.
	found := slices.DeleteFunc(response.Objects, func(object *plugin.Imported) bool { return object.Type != t.name })
	if len(found) > 1 {
		return nil, fmt.Errorf("the id %q stands for %d objects of the type %s", id, len(found), t.name)
	}
	if len(found) == 0 {
		return nil, missing
	}
	stub, err := p.received(t, found[0].State, found[0].Private, found[0].Identity)
	if err != nil {
		return nil, err
	}
	object, err := p.read(ctx, t, stub)
	if object == nil && err == nil {
		return nil, missing
	}
	return object, err
}

func (p *provider) ReadData(ctx context.Context, dataType string, arguments runtime.Value) (runtime.Value, error) {
	t, config, err := p.validate(ctx, runtime.ResourceType{Name: dataType, Data: true}, arguments)
	if err != nil {
		return runtime.Value{}, err
	}
	var wire encoder
	request := &plugin.ReadDataRequest{Type: t.name, Config: wire.encode(config, t.Type), Meta: p.catalog.meta, Capabilities: capabilities()}
	if wire.err != nil {
		return runtime.Value{}, wire.err
	}
	var response plugin.StateResponse
	err = p.host.call(ctx, plugin.ReadData, request, &response)
	if err := cmp.Or(err, p.report(response.Diagnostics, t.name)); err != nil {
		return runtime.Value{}, err
	}
	result, err := p.received(t, response.State, nil, nil)
	if err != nil {
		return runtime.Value{}, err
	}
	if result.value.IsNull() || !result.value.IsWhollyKnown() {
		return runtime.Value{}, p.misbehaved("read a %s without saying what it is like", t.name)
	}
	attributes, _ := t.Attributes(result.value)
	return schema.KeepSecret(attributes, arguments), nil
}
