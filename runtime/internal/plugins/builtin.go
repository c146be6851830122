package plugins

import (
	"context"

	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

// Builtin manages instances and null resources.
var Builtin = (&Plugin{
	Declaration: &program.ProviderConfig{},
	start:       func(context.Context) (provider.Provider, error) { return recordOnly{}, nil },
	bound:       map[value.Digest]*Bound{},
}).Bind(value.Value{})

// recordOnly provides resources that are nothing but a record with an id. What replaces them is in
// their triggers, which the runtime compares for every type.
type recordOnly struct{}

var (
	instanceSchema = &provider.Schema{Attributes: []string{"host", "id"}}
	nullSchema     = &provider.Schema{Attributes: []string{"id", "triggers"}}
	newRecord      = &provider.Proposal{Object: provider.Object{Attributes: value.Map(value.Field{Key: "id", Value: value.Unknown()})}, Changed: true}
)

func (recordOnly) Schema(_ context.Context, of provider.ResourceType) (*provider.Schema, error) {
	if of.Name == program.TypeInstance {
		return instanceSchema, nil
	}
	return nullSchema, nil
}

func (recordOnly) Validate(context.Context, provider.ResourceType, value.Value) error { return nil }

func (recordOnly) Configure(context.Context, value.Value) error { return nil }

func (recordOnly) Close() error { return nil }

func (recordOnly) Read(_ context.Context, _ string, prior *provider.Object) (*provider.Object, error) {
	return prior, nil
}

func (recordOnly) Plan(_ context.Context, request provider.PlanRequest) (*provider.Proposal, error) {
	if request.Prior == nil {
		return newRecord, nil
	}
	return &provider.Proposal{Object: *request.Prior}, nil
}

func (recordOnly) Apply(_ context.Context, request provider.ApplyRequest) (*provider.Object, error) {
	if request.Proposal == nil {
		return nil, nil
	}
	return &provider.Object{Attributes: value.Map(value.Field{Key: "id", Value: value.String(request.Token)})}, nil
}
