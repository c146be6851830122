package tfplugin

import (
	"context"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/schema"
)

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
func Describe(ctx context.Context, request runtime.ProviderRequest, options Options) (*Catalog, error) {
	found, err := Factory(options)(ctx, request)
	if err != nil {
		return nil, err
	}
	return found.(*provider).catalog, found.Close()
}

// Type describes a type. For a type that the provider lacks, the error suggests the nearest.
func (c *Catalog) Type(of runtime.ResourceType) (*Description, error) {
	t, err := c.lookUp(of)
	if err != nil {
		return nil, err
	}
	return describe(t.Object), nil
}

// Config describes the provider's own arguments.
func (c *Catalog) Config() *Description { return describe(c.config) }

func describe(object *schema.Object) *Description {
	description := &Description{Doc: object.Doc, Deprecated: object.Deprecated}
	for _, f := range object.Fields {
		field := Field{
			Name:       f.Name,
			Type:       f.TypeName(),
			Doc:        f.Doc,
			Required:   f.Required,
			Optional:   f.Optional,
			Computed:   f.Computed,
			Sensitive:  f.Sensitive,
			WriteOnly:  f.WriteOnly,
			Deprecated: f.Deprecated,
		}
		if keys := f.Keys(); keys != nil {
			field.Fields = describe(keys).Fields
		}
		description.Fields = append(description.Fields, field)
	}
	return description
}
