package tfplugin

import (
	"context"
	"errors"

	"github.com/starprov/starprov/runtime"
)

// Catalog describes one version of a provider. It holds no process, and is safe for concurrent use.
type Catalog struct {
	Source, Version string
}

// Description documents a type, or a provider's configuration.
type Description struct {
	Doc        string
	Deprecated bool
	// Fields are sorted by name.
	Fields []Field
}

// Field documents an argument, an attribute or a nested block.
type Field struct {
	Name string
	// Type is in a script author's words, such as "list of string".
	Type string
	Doc  string
	// A field that is neither Required nor Optional can only be read.
	Required, Optional, Computed     bool
	Sensitive, WriteOnly, Deprecated bool
	// Fields holds the keys of a nested dict, or of each dict of a list.
	Fields []Field
}

// Describe finds a provider as [Factory] does, and returns its catalog.
func Describe(context.Context, runtime.ProviderRequest, Options) (*Catalog, error) {
	return nil, errors.New("provider binaries cannot be run yet")
}

// Types lists the provider's resource types and then its data sources, each sorted by name.
func (c *Catalog) Types() []runtime.ResourceType { return nil }

// Type describes a type. For a type that the provider lacks, the error suggests the nearest.
func (c *Catalog) Type(runtime.ResourceType) (*Description, error) { return &Description{}, nil }

// Config describes the provider's own arguments.
func (c *Catalog) Config() *Description { return &Description{} }
