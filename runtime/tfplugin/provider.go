package tfplugin

import (
	"cmp"
	"context"
	"sync"

	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
	"github.com/starprov/starprov/runtime/tfplugin/internal/schema"
)

// Some providers choose their behaviour by Terraform's version. This is the first with write-only
// attributes.
const terraformVersion = "1.11.0"

func capabilities() *plugin.ClientCapabilities {
	return &plugin.ClientCapabilities{WriteOnlyAllowed: true}
}

type provider struct {
	catalog *Catalog
	dir     string
	host    *host
	release func()

	warn   func(*runtime.Diagnostic)
	warned sync.Map // by text
}

var _ interface {
	runtime.Provider
	runtime.ConfigValidator
	runtime.DataProvider
	runtime.FunctionProvider
	runtime.Importer
	runtime.Checksummer
} = (*provider)(nil)

func (p *provider) Checksum() string { return p.catalog.installed.Checksum }

func (p *provider) Close() error {
	p.host.close()
	p.release()
	return nil
}

func (p *provider) Schema(_ context.Context, of runtime.ResourceType) (*runtime.Schema, error) {
	t, err := p.catalog.lookUp(of)
	if err != nil {
		return nil, err
	}
	typeJSON := sync.OnceValue(func() runtime.Value {
		text, _ := t.Type.MarshalJSON() // it came from the wire
		return runtime.String(string(text))
	})
	return &runtime.Schema{Attributes: t.Names(), Exclusive: exclusiveArguments(of), WritesFiles: writesFiles(of), Type: typeJSON, Traits: t.Traits}, nil
}

func (p *provider) Validate(ctx context.Context, of runtime.ResourceType, arguments runtime.Value) error {
	_, _, err := p.validate(ctx, of, arguments)
	return err
}

// validate returns the arguments as the provider takes them, once it has accepted them.
func (p *provider) validate(ctx context.Context, of runtime.ResourceType, arguments runtime.Value) (*resourceType, cty.Value, error) {
	t, err := p.catalog.lookUp(of)
	if err != nil {
		return nil, cty.NilVal, err
	}
	config, err := t.Config(arguments, t.name, p.dir)
	if err != nil || !config.IsKnown() {
		return t, config, err
	}
	var wire encoder
	method := plugin.ValidateResource
	request := &plugin.ValidateRequest{Type: t.name, Config: wire.encode(config, t.Type), Capabilities: capabilities()}
	if of.Data {
		method = plugin.ValidateData
		request.Capabilities = nil
	}
	if wire.err != nil {
		return nil, cty.NilVal, wire.err
	}
	var verdict plugin.Verdict
	err = p.host.call(ctx, method, request, &verdict)
	return t, config, cmp.Or(err, p.report(verdict.Diagnostics, t.name))
}

// ValidateConfig remembers what passed, since a large provider takes seconds to answer. Secrets are
// sent as unknown, so that nothing in the cache depends on them.
func (p *provider) ValidateConfig(ctx context.Context, config runtime.Value) error {
	object := p.catalog.config
	if _, err := object.Config(config, p.catalog.Source, p.dir); err != nil {
		return err
	}
	public, err := object.Config(schema.Rewrite(config, secretAsUnknown), p.catalog.Source, p.dir)
	if err != nil || !public.IsKnown() {
		return err
	}
	var wire encoder
	request := &plugin.ValidateConfigRequest{Config: wire.encode(object.WithSensitiveUnknown(public), object.Type)}
	if wire.err != nil {
		return wire.err
	}
	var response plugin.ValidateConfigResponse
	err = p.catalog.cached(&response, []string{"valid", string(request.Config.MsgPack)}, func() error {
		err := p.host.call(ctx, plugin.ValidateConfig, request, &response)
		return cmp.Or(err, failures(response.Diagnostics, p.catalog.Source))
	})
	return cmp.Or(err, p.report(response.Diagnostics, p.catalog.Source))
}

func secretAsUnknown(v runtime.Value) runtime.Value {
	if v.IsSecret() && !v.IsNull() {
		return runtime.Unknown()
	}
	return v
}

func (p *provider) Configure(ctx context.Context, config runtime.Value) error {
	if err := p.ValidateConfig(ctx, config); err != nil {
		return err
	}
	value, err := p.catalog.config.Config(config, p.catalog.Source, p.dir)
	if err != nil {
		return err
	}
	var wire encoder
	request := &plugin.ConfigureRequest{
		TerraformVersion: terraformVersion,
		Config:           wire.encode(value, p.catalog.config.Type),
		Capabilities:     capabilities(),
	}
	if wire.err != nil {
		return wire.err
	}
	warnings, err := p.host.configure(ctx, request)
	return cmp.Or(err, p.report(warnings, p.catalog.Source))
}
