// Package config reads Terraform modules, in either syntax, and reports all that is wrong in them whatever
// their inputs are. What it returns is immutable.
package config

import (
	"slices"
	"strings"

	"github.com/hashicorp/hcl/v2"
	"github.com/hashicorp/hcl/v2/ext/typeexpr"
	"github.com/zclconf/go-cty/cty"

	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// Module is the files of one folder.
type Module struct {
	Dir       source.Location
	Variables Named[*Variable]
	Locals    Named[*Local]
	Outputs   Named[*Output]
	// Resources holds resources and data sources, by their addresses: "data.aws_ami.base".
	Resources Named[*Resource]
	Calls     Named[*Call]
	Providers []*Provider
	Moves     []Move
	// Forgotten lists what its removed blocks, and those of the modules that it calls, say is not to be destroyed.
	Forgotten []Forgotten
	Imports   []*Import
	Checks    Named[*Check]
	// Backend is nil unless the module says where Terraform keeps its state.
	Backend *Backend
	// Aliases lists the configurations of providers that its caller has to pass.
	Aliases []ProviderKey

	// required holds required_providers, by their local names.
	required map[string]requirement
}

// Named holds things by name, and remembers their order.
type Named[T comparable] struct {
	Names  []string
	byName map[string]T
}

// Get returns the thing of that name, or nil.
func (n *Named[T]) Get(name string) T { return n.byName[name] }

// Variable is an input of a module.
type Variable struct {
	At   hcl.Range
	Type cty.Type
	// Defaults, if not nil, has those of the type's optional attributes.
	Defaults *typeexpr.Defaults
	// Default is cty.NilVal if the variable needs a value.
	Default               cty.Value
	Nullable, IsSensitive bool
	Validations           []Condition
	// Deprecation, unless it is empty, is what to tell a caller that gives it a value.
	Deprecation string
}

// Local is a named value.
type Local struct {
	At    hcl.Range
	Value *Expr
}

// Output is a result of a module.
type Output struct {
	At            hcl.Range
	Value         *Expr
	IsSensitive   bool
	DependsOn     []*Expr
	Preconditions []Condition
	// Deprecation, unless it is empty, is what to tell a caller that reads it.
	Deprecation string
}

// Condition is a validation, a precondition or a postcondition.
type Condition struct{ Test, Message *Expr }

// Check is a check block. Its data source is among the module's.
type Check struct{ Assertions []Condition }

// Backend is a backend block or a cloud block.
type Backend struct {
	At hcl.Range
	// Kind is a backend's label, or "cloud".
	Kind string
}

// Repeated is what resources and calls of modules share.
type Repeated struct {
	At hcl.Range
	// Name is the name in starprov's addresses, before any key.
	Name           string
	Count, ForEach *Expr
	// DependsOn holds expressions that are one reference each.
	DependsOn []*Expr
	Arguments Arguments
}

// Resource is a resource block or a data block.
type Resource struct {
	Repeated
	Type   string
	IsData bool
	// IsInCheck is set for the data source of a check block.
	IsInCheck bool
	// Provider is zero for a type that is built in.
	Provider ProviderKey

	CreateBeforeDestroy, PreventDestroy bool
	// IgnoreChanges holds dotted paths, or "*".
	IgnoreChanges []string
	// ReplaceWith holds expressions that are one reference each.
	ReplaceWith                   []*Expr
	Preconditions, Postconditions []Condition
	// Names lists the resources that a data source's block itself refers to.
	Names []string

	// Connection is nil without a connection block.
	Connection   *Connection
	Provisioners []*Provisioner
}

// The types that need no provider.
const (
	TypeNull = "null_resource"
	TypeData = "terraform_data"
	// TypeRemoteState is a data source.
	TypeRemoteState = "terraform_remote_state"
)

// IsRemoteState reports whether r reads the outputs of another state.
func (r *Resource) IsRemoteState() bool { return r.IsData && r.Type == TypeRemoteState }

// Connection is a connection block.
type Connection struct {
	At        hcl.Range
	Arguments Arguments
}

// Provisioner is a provisioner block.
type Provisioner struct {
	At                   hcl.Range
	Kind                 string
	Arguments            Arguments
	OnDestroy, Continues bool
	// Connection is nil if it takes its resource's as that is.
	Connection *Connection
}

// Call is a module block.
type Call struct {
	Repeated
	Module *Module
	// Providers maps the called module's providers to the caller's.
	Providers map[ProviderKey]ProviderKey
}

// ProviderKey names a configuration of a provider.
type ProviderKey struct {
	// Source is as [NormalSource] gives it.
	Source, Alias string
}

// Provider is a provider block.
type Provider struct {
	At        hcl.Range
	Key       ProviderKey
	Arguments Arguments
}

type requirement struct{ source, version string }

// NormalSource spells a provider's source in one way: "hashicorp/aws".
func NormalSource(written string) string {
	normal := strings.TrimPrefix(strings.ToLower(written), "registry.terraform.io/")
	normal = strings.TrimPrefix(normal, "registry.opentofu.org/")
	if !strings.Contains(normal, "/") {
		return "hashicorp/" + normal
	}
	return normal
}

// ProviderKey returns what the module means by "aws" or "aws.west".
func (m *Module) ProviderKey(written string) ProviderKey {
	name, alias, _ := strings.Cut(written, ".")
	if required := m.required[name]; required.source != "" {
		name = required.source
	}
	return ProviderKey{NormalSource(name), alias}
}

// HasAlias reports whether the module itself names a configuration.
func (m *Module) HasAlias(key ProviderKey) bool {
	return slices.Contains(m.Aliases, key) || slices.ContainsFunc(m.Providers, func(p *Provider) bool { return p.Key == key })
}

// Move is a moved block.
type Move struct{ From, To Target }

// Forgotten is a block that is removed.
type Forgotten struct {
	At hcl.Range
	// Address is starprov's, and has no keys.
	Address string
}

// Import is an import block.
type Import struct {
	To Target
	// Keys gives, in order, the keys that are unknown in To.
	Keys        []*Expr
	ID, ForEach *Expr
	// Provider is zero unless the block names one.
	Provider ProviderKey
}
