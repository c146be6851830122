package runtime

import "context"

// builtinProvider manages instances and null resources.
var builtinProvider = (&plugin{
	declaration: &ProviderConfig{},
	start:       func(context.Context) (Provider, error) { return recordOnly{}, nil },
	bound:       map[digest]*boundProvider{},
}).bind(Value{})

// recordOnly provides resources that are nothing but a record with an id. What replaces them is in
// their triggers, which the runtime compares for every type.
type recordOnly struct{}

var (
	instanceSchema = &Schema{Attributes: []string{"host", "id"}}
	nullSchema     = &Schema{Attributes: []string{"id", "triggers"}}
	newRecord      = &Proposal{Object: Object{Attributes: Map(Field{"id", Unknown()})}, Changed: true}
)

func (recordOnly) Schema(_ context.Context, of ResourceType) (*Schema, error) {
	if of.Name == TypeInstance {
		return instanceSchema, nil
	}
	return nullSchema, nil
}

func (recordOnly) Validate(context.Context, ResourceType, Value) error { return nil }
func (recordOnly) Configure(context.Context, Value) error              { return nil }
func (recordOnly) Close() error                                        { return nil }

func (recordOnly) Read(_ context.Context, _ string, prior *Object) (*Object, error) {
	return prior, nil
}

func (recordOnly) Plan(_ context.Context, request PlanRequest) (*Proposal, error) {
	if request.Prior == nil {
		return newRecord, nil
	}
	return &Proposal{Object: *request.Prior}, nil
}

func (recordOnly) Apply(_ context.Context, request ApplyRequest) (*Object, error) {
	if request.Proposal == nil {
		return nil, nil
	}
	return &Object{Attributes: Map(Field{"id", String(request.Token)})}, nil
}
