// Package schema holds a provider's types, and all that is done to values by type: converting them
// to and from the runtime's, merging configuration with state, and checking a provider's answers.
package schema

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/zclconf/go-cty/cty"
	ctyjson "github.com/zclconf/go-cty/cty/json"

	"github.com/starprov/starprov/runtime/tfplugin/internal/plugin"
)

// Nesting says how a field holds its objects. The numbers are the protocol's.
type Nesting int32

// The ways to nest. A Group is a Single that is never null.
const (
	Single Nesting = iota + 1
	List
	Set
	Map
	Group
)

// Object describes a resource, a provider's configuration, or an object nested in one.
type Object struct {
	Doc        string
	Deprecated bool
	// Fields are sorted by name.
	Fields []*Field
	Type   cty.Type
}

// Field is an attribute or a nested block.
type Field struct {
	Name, Doc                        string
	Type                             cty.Type
	Required, Optional, Computed     bool
	Sensitive, WriteOnly, Deprecated bool

	// Nested is nil for a plain attribute.
	Nested  *Object
	Nesting Nesting
	// Block tells a nested block, which is empty when left out, from a nested attribute, which is null.
	Block              bool
	MinItems, MaxItems int
}

// Settable reports whether a script may give the field.
func (f *Field) Settable() bool { return f.Required || f.Optional }

// Field returns the field of that name, or nil.
func (o *Object) Field(name string) *Field {
	i, found := slices.BinarySearchFunc(o.Fields, name, func(f *Field, name string) int { return cmp.Compare(f.Name, name) })
	if !found {
		return nil
	}
	return o.Fields[i]
}

// Names lists the fields.
func (o *Object) Names() []string {
	names := make([]string, len(o.Fields))
	for i, field := range o.Fields {
		names[i] = field.Name
	}
	return names
}

// Decode reads an encoded schema. No bytes at all give an object with no fields.
func Decode(data []byte) (object *Object, version int64, err error) {
	var schema plugin.Schema
	if err := plugin.Decode(data, &schema); err != nil {
		return nil, 0, err
	}
	object, err = newObject(schema.Block)
	return object, schema.Version, err
}

// DecodeIdentity reads an encoded identity schema.
func DecodeIdentity(data []byte) (identity cty.Type, version int64, err error) {
	var schema plugin.IdentitySchema
	if err := plugin.Decode(data, &schema); err != nil {
		return cty.NilType, 0, err
	}
	types := map[string]cty.Type{}
	for _, attribute := range schema.Attributes {
		types[attribute.Name], err = ctyjson.UnmarshalType(attribute.Type)
		if err != nil {
			return cty.NilType, 0, fmt.Errorf("%s: %w", attribute.Name, err)
		}
	}
	return cty.Object(types), schema.Version, nil
}

func newObject(block *plugin.Block) (*Object, error) {
	block = cmp.Or(block, &plugin.Block{})
	object := &Object{Doc: block.Description, Deprecated: block.Deprecated}
	for _, attribute := range block.Attributes {
		field, err := newAttribute(attribute)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", attribute.Name, err)
		}
		object.Fields = append(object.Fields, field)
	}
	for _, nested := range block.Blocks {
		field, err := newBlock(nested)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", nested.Name, err)
		}
		object.Fields = append(object.Fields, field)
	}
	slices.SortFunc(object.Fields, func(a, b *Field) int { return cmp.Compare(a.Name, b.Name) })
	types := make(map[string]cty.Type, len(object.Fields))
	for _, field := range object.Fields {
		types[field.Name] = field.Type
	}
	object.Type = cty.Object(types)
	return object, nil
}

func newAttribute(a *plugin.Attribute) (field *Field, err error) {
	field = &Field{
		Name:       a.Name,
		Doc:        a.Description,
		Required:   a.Required,
		Optional:   a.Optional,
		Computed:   a.Computed,
		Sensitive:  a.Sensitive,
		WriteOnly:  a.WriteOnly(),
		Deprecated: a.Deprecated,
	}
	if len(a.Nested) == 0 {
		field.Type, err = ctyjson.UnmarshalType(a.Type)
		return field, err
	}
	var nested plugin.NestedType
	if err := plugin.Decode(a.Nested, &nested); err != nil {
		return nil, err
	}
	return field, field.nest(&plugin.Block{Attributes: nested.Attributes}, Nesting(nested.Nesting))
}

func newBlock(b *plugin.NestedBlock) (*Field, error) {
	field := &Field{
		Name:     b.Name,
		Block:    true,
		Required: b.MinItems > 0,
		Optional: b.MinItems == 0,
		MinItems: int(b.MinItems),
		MaxItems: int(b.MaxItems),
	}
	if err := field.nest(b.Block, Nesting(b.Nesting)); err != nil {
		return nil, err
	}
	field.Doc = field.Nested.Doc
	field.Deprecated = field.Nested.Deprecated
	// Blocks whose types may differ from each other travel as one dynamic value.
	if (field.Nesting == List || field.Nesting == Map) && field.Type.HasDynamicTypes() {
		field.Type = cty.DynamicPseudoType
	}
	return field, nil
}

func (f *Field) nest(block *plugin.Block, nesting Nesting) (err error) {
	f.Nested, err = newObject(block)
	if err != nil {
		return err
	}
	f.Nesting = nesting
	switch nesting {
	case Single, Group:
		f.Type = f.Nested.Type
	case List:
		f.Type = cty.List(f.Nested.Type)
	case Set:
		f.Type = cty.Set(f.Nested.Type)
	case Map:
		f.Type = cty.Map(f.Nested.Type)
	default:
		return fmt.Errorf("unknown nesting mode %d", nesting)
	}
	return nil
}

// TypeName says a field's type in a script author's words.
func (f *Field) TypeName() string {
	switch {
	case f.Nested == nil:
		return typeName(f.Type)
	case f.Nesting == Single || f.Nesting == Group || f.MaxItems == 1:
		return "dict"
	case f.Nesting == Map:
		return "dict of dict"
	case f.Nesting == Set:
		return "set of dict"
	}
	return "list of dict"
}

func typeName(t cty.Type) string {
	switch {
	case t == cty.DynamicPseudoType:
		return "any"
	case t.IsListType():
		return "list of " + typeName(t.ElementType())
	case t.IsSetType():
		return "set of " + typeName(t.ElementType())
	case t.IsMapType():
		return "dict of " + typeName(t.ElementType())
	case t.IsObjectType():
		return "dict"
	case t.IsTupleType():
		return "list"
	}
	return t.FriendlyName()
}

// Keys describes the dicts that a field holds, or returns nil if it holds none with fixed keys.
func (f *Field) Keys() *Object {
	if f.Nested != nil {
		return f.Nested
	}
	t := f.Type
	for t.IsCollectionType() {
		t = t.ElementType()
	}
	if !t.IsObjectType() {
		return nil
	}
	return objectOf(t, f.Settable())
}

// objectOf describes a plain object type, any attribute of which may be left out.
func objectOf(t cty.Type, settable bool) *Object {
	object := &Object{Type: t}
	for name, attributeType := range t.AttributeTypes() {
		object.Fields = append(object.Fields, &Field{Name: name, Type: attributeType, Optional: settable, Computed: !settable})
	}
	slices.SortFunc(object.Fields, func(a, b *Field) int { return cmp.Compare(a.Name, b.Name) })
	return object
}
