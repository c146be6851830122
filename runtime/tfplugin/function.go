package tfplugin

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
	"github.com/starprov/starprov/runtime/tfplugin/internal/schema"
)

// Functions lists the names of the provider's functions, sorted.
func (c *Catalog) Functions() []string { return slices.Sorted(maps.Keys(c.functions)) }

// Function describes a function, whose parameters are the Fields, in their order. The signature is such as
// "arn_parse(arn) -> dict". For a function that the provider lacks, the error suggests the nearest.
func (c *Catalog) Function(name string) (signature string, description *Description, err error) {
	f, err := c.function(name)
	if err != nil {
		return "", nil, err
	}
	return f.Signature() + " -> " + f.Result.TypeName(), describe(&f.Object), nil
}

func (c *Catalog) function(name string) (*schema.Function, error) {
	encoded, found := c.functions[name]
	if !found {
		return nil, &runtime.Diagnostic{
			Summary: fmt.Sprintf("%s %s has no function %s", c.Source, c.Version, name),
			Hint:    cmp.Or(runtime.DidYouMean(name, c.Functions()), "it has "+cmp.Or(strings.Join(c.Functions(), ", "), "none")),
		}
	}
	f, err := schema.DecodeFunction(name, encoded)
	if err != nil {
		return nil, fmt.Errorf("cannot read the schema of the function %s: %w", name, err)
	}
	return f, nil
}

func (p *provider) CallFunction(ctx context.Context, name string, given []runtime.Value) (runtime.Value, error) {
	f, err := p.catalog.function(name)
	if err != nil {
		return runtime.Value{}, err
	}
	arguments, err := f.Arguments(given, p.dir)
	if err != nil || !runtime.List(given...).IsKnown() {
		return runtime.Unknown(), err
	}
	var wire encoder
	request := &plugin.CallRequest{Name: name}
	for i, argument := range arguments {
		request.Arguments = append(request.Arguments, wire.encode(argument, f.Parameter(i).Type))
	}
	if wire.err != nil {
		return runtime.Value{}, wire.err
	}
	var response plugin.CallResponse
	if err := p.host.call(ctx, plugin.CallFunction, request, &response); err != nil {
		return runtime.Value{}, err
	}
	switch {
	case response.Error != nil && runtime.List(given...).HasSecret():
		return runtime.Value{}, fmt.Errorf("%s failed; its message is not shown, since it may quote a part of a secret", name)
	case response.Error != nil:
		return runtime.Value{}, fmt.Errorf("%s: %s", name, response.Error.Text)
	}
	result, err := decode(response.Result, f.Result.Type)
	if err != nil || response.Result == nil || !result.IsWhollyKnown() {
		return runtime.Value{}, p.misbehaved("ran its function %s without giving a result", name)
	}
	return f.ResultOf(result), nil
}
