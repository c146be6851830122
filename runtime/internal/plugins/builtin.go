package plugins

import (
	"context"
	"slices"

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
	nullSchema     = &provider.Schema{Attributes: []string{"id", program.InputArgument, "triggers"}}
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
	input, hasInput := request.Arguments.Lookup(program.InputArgument)
	isIgnored := slices.Contains(request.IgnoreChanges, "*") || slices.Contains(request.IgnoreChanges, program.InputArgument)
	switch {
	case request.Prior == nil && input.IsNull():
		return newRecord, nil
	case request.Prior == nil:
		return withInput(newRecord.Attributes, input), nil
	case hasInput && !isIgnored && !input.Equal(request.Prior.Attributes.Get(program.InputArgument)):
		return withInput(request.Prior.Attributes, input), nil
	}
	return &provider.Proposal{Object: *request.Prior}, nil
}

func (recordOnly) Apply(_ context.Context, request provider.ApplyRequest) (*provider.Object, error) {
	if request.Proposal == nil {
		return nil, nil
	}
	if request.Prior != nil {
		return &provider.Object{Attributes: request.Proposal.Attributes}, nil
	}
	return &provider.Object{Attributes: value.With(request.Proposal.Attributes, "id", value.String(request.Token))}, nil
}

func withInput(attributes, input value.Value) *provider.Proposal {
	return &provider.Proposal{Object: provider.Object{Attributes: value.With(attributes, program.InputArgument, input)}, Changed: true}
}
