package provider

import (
	"context"
	"errors"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/value"
)

// Provider manages the resources of some types. One Provider serves one [program.ProviderConfig].
//
// Schema and Validate need no credentials, and may be called before and during Configure. The others
// are called only after it, and concurrently. An error may be a *Diagnostic, or several joined; one
// without a Pos is placed by its Argument. A provider marks sensitive attributes with [value.Value.Secret].
type Provider interface {
	// Schema describes a type. For a type that it lacks, the error suggests the nearest.
	Schema(ctx context.Context, of ResourceType) (*Schema, error)
	// Validate checks a resource's arguments, which may hold unknowns.
	Validate(ctx context.Context, of ResourceType, arguments value.Value) error
	Configure(ctx context.Context, config value.Value) error

	// Read returns an object as it is now, or nil if it is gone.
	Read(ctx context.Context, resourceType string, prior *Object) (*Object, error)
	// Plan says what applying the arguments would give. It changes nothing.
	Plan(ctx context.Context, request PlanRequest) (*Proposal, error)
	// Apply creates, updates or deletes. It returns whatever exists afterwards, also beside an
	// error. When ctx ends it stops as soon as it can without losing an id.
	Apply(ctx context.Context, request ApplyRequest) (*Object, error)

	Close() error
}

// ErrNoAnswer is wrapped by the error of a call that got no answer, as when a plugin crashes. After
// [Provider.Apply], the runtime then keeps its intent, and tells the user what to look for. After any
// other call, runtime.Apply counts that resource as failed and goes on with unrelated work.
var ErrNoAnswer = errors.New("the provider did not answer")

// ProviderFactory returns a new, unconfigured provider.
type ProviderFactory func(ctx context.Context, request ProviderRequest) (Provider, error) //nolint:revive // it keeps the name of its alias in package runtime

// ProviderRequest names the provider that a script, or a record in state, needs.
type ProviderRequest struct { //nolint:revive // it keeps the name of its alias in package runtime
	Source, Version string
	// Dir is the main script's folder.
	Dir string
	// Warn reports a warning.
	Warn func(*diag.Diagnostic)
}

// ResourceType names a type of resource or data source, such as "aws_instance".
type ResourceType struct {
	Name string
	Data bool
}

// Schema is what the runtime needs to know of a type.
type Schema struct {
	// Attributes lists what a script may read.
	Attributes []string
	// Exclusive lists paths into the arguments, such as "network_interface.network_interface_id",
	// whose values no two resources may share. A path passes through lists.
	Exclusive []string
	// WritesFiles says that applying such a resource makes local files, which steps may then read.
	WritesFiles bool
	// Type, if not nil, returns the type of the attributes, as a string of go-cty's JSON.
	Type func() value.Value
	// Traits, if not nil, describes the attribute under the given keys. An item of a list has the key "".
	Traits func(keys []string) Traits
}

// Traits is what a plan needs to know of an attribute.
type Traits struct {
	// Set says that it is a list whose order means nothing.
	Set bool
	// Sensitive says that all of it is secret, whatever the script gives it.
	Sensitive bool
}

// Object is a resource as its provider knows it.
type Object struct {
	Attributes    value.Value // a map
	Private       []byte
	SchemaVersion int64
}

// PlanRequest asks what it takes to bring a resource in line with its arguments.
type PlanRequest struct {
	Type string
	// Prior is nil for a resource that is to be created. It may be of an older schema version.
	Prior     *Object
	Arguments value.Value
	// IgnoreChanges is as in [program.Lifecycle].
	IgnoreChanges []string
}

// Proposal is the answer to a PlanRequest.
type Proposal struct {
	// Object is what is expected. Its attributes may hold unknowns.
	Object
	// Changed says that Apply has something to do.
	Changed bool
	// Replace lists the dotted paths whose change needs a new object. The runtime then plans again,
	// with no Prior.
	Replace []string
}

// ApplyRequest carries out a Proposal that was made from wholly known arguments.
type ApplyRequest struct {
	PlanRequest
	// Proposal is nil to delete Prior.
	Proposal *Proposal
	// Token is unique to one life of a resource, and is in state before Apply creates it.
	Token string
}

// ConfigValidator is a Provider that can check its own configuration without credentials.
type ConfigValidator interface {
	// ValidateConfig checks a configuration, which may hold unknowns.
	ValidateConfig(ctx context.Context, config value.Value) error
}

// DataProvider is a Provider with data sources.
type DataProvider interface {
	ReadData(ctx context.Context, dataType string, arguments value.Value) (value.Value, error)
}

// FunctionProvider is a Provider with functions.
type FunctionProvider interface {
	// CallFunction needs no configuration, and changes nothing. If an argument holds an unknown, it checks
	// what it can and returns an unknown.
	CallFunction(ctx context.Context, name string, arguments []value.Value) (value.Value, error)
}

// Importer is a Provider that can adopt existing objects.
type Importer interface {
	// Import returns the object with that id, as Read would.
	Import(ctx context.Context, resourceType, id string) (*Object, error)
}

// Recoverer is a Provider that can find what an interrupted Apply created.
type Recoverer interface {
	// Recover returns the object created under an ApplyRequest's Token, or nil if there is none.
	Recover(ctx context.Context, resourceType, token string) (*Object, error)
}

// Checksummer is a Provider that is a program of its own. A saved plan is bound to its checksum.
type Checksummer interface {
	Checksum() string
}

// MachineProvider is a Provider whose resources are machines that it knows how to reach.
type MachineProvider interface {
	// Start makes a machine reachable until stop is called. Calls for one machine may overlap.
	Start(ctx context.Context, machine *Object) (dialer comm.Dialer, stop func(), err error)
	// CanReboot reports whether its machines may be restarted.
	CanReboot() bool
}

// Communicator turns the known arguments of a [program.Connection] into a way to reach its machine.
// It only checks them, and contacts nothing.
type Communicator func(arguments value.Value) (comm.Dialer, error)
