package plugin

import "google.golang.org/protobuf/encoding/protowire"

// SchemaResponse holds all of a provider's schemas, each still encoded as a Schema.
type SchemaResponse struct {
	message
	Provider     []byte              `protobuf:"bytes,1,opt,name=provider,proto3"`
	Resources    []*Entry            `protobuf:"bytes,2,rep,name=resources,proto3"`
	DataSources  []*Entry            `protobuf:"bytes,3,rep,name=datasources,proto3"`
	Diagnostics  []*Diagnostic       `protobuf:"bytes,4,rep,name=diagnostics,proto3"`
	Meta         []byte              `protobuf:"bytes,5,opt,name=meta,proto3"`
	Capabilities *ServerCapabilities `protobuf:"bytes,6,opt,name=capabilities,proto3"`
	// Functions holds encoded Functions.
	Functions []*Entry `protobuf:"bytes,7,rep,name=functions,proto3"`
}

// IdentitySchemasResponse holds an encoded IdentitySchema for each type that has one.
type IdentitySchemasResponse struct {
	message
	Identities  []*Entry      `protobuf:"bytes,1,rep,name=identities,proto3"`
	Diagnostics []*Diagnostic `protobuf:"bytes,2,rep,name=diagnostics,proto3"`
}

// Entry is one entry of a map whose values are left encoded until they are used.
type Entry struct {
	message
	Key   string `protobuf:"bytes,1,opt,name=key,proto3"`
	Value []byte `protobuf:"bytes,2,opt,name=value,proto3"`
}

// Schema describes one type.
type Schema struct {
	message
	Version int64  `protobuf:"varint,1,opt,name=version,proto3"`
	Block   *Block `protobuf:"bytes,2,opt,name=block,proto3"`
}

// Block describes an object.
type Block struct {
	message
	Attributes  []*Attribute   `protobuf:"bytes,2,rep,name=attributes,proto3"`
	Blocks      []*NestedBlock `protobuf:"bytes,3,rep,name=blocks,proto3"`
	Description string         `protobuf:"bytes,4,opt,name=description,proto3"`
	Deprecated  bool           `protobuf:"varint,6,opt,name=deprecated,proto3"`
}

// Attribute describes an attribute. Its later fields are numbered differently in the two protocols,
// and are told apart by their wire types: 10 is a flag in protocol 5 and a message in protocol 6,
// 11 is a string and then a flag. Nested, a NestedType, is left encoded, since the decoder would make
// an empty message of the flag.
type Attribute struct {
	message
	Name             string `protobuf:"bytes,1,opt,name=name,proto3"`
	Type             []byte `protobuf:"bytes,2,opt,name=type,proto3"`
	Description      string `protobuf:"bytes,3,opt,name=description,proto3"`
	Required         bool   `protobuf:"varint,4,opt,name=required,proto3"`
	Optional         bool   `protobuf:"varint,5,opt,name=optional,proto3"`
	Computed         bool   `protobuf:"varint,6,opt,name=computed,proto3"`
	Sensitive        bool   `protobuf:"varint,7,opt,name=sensitive,proto3"`
	Deprecated       bool   `protobuf:"varint,9,opt,name=deprecated,proto3"`
	Nested           []byte `protobuf:"bytes,10,opt,name=nested,proto3"`
	WriteOnly6       bool   `protobuf:"varint,11,opt,name=writeonly6,proto3"`
	XXX_unrecognized []byte //nolint:revive // the name under which protobuf keeps unknown fields
}

// NestedBlock describes a block inside another.
type NestedBlock struct {
	message
	Name     string `protobuf:"bytes,1,opt,name=name,proto3"`
	Block    *Block `protobuf:"bytes,2,opt,name=block,proto3"`
	Nesting  int32  `protobuf:"varint,3,opt,name=nesting,proto3"`
	MinItems int64  `protobuf:"varint,4,opt,name=minitems,proto3"`
	MaxItems int64  `protobuf:"varint,5,opt,name=maxitems,proto3"`
}

// NestedType describes an attribute that is made of attributes.
type NestedType struct {
	message
	Attributes []*Attribute `protobuf:"bytes,1,rep,name=attributes,proto3"`
	Nesting    int32        `protobuf:"varint,3,opt,name=nesting,proto3"`
}

// IdentitySchema describes an Identity.
type IdentitySchema struct {
	message
	Version    int64                `protobuf:"varint,1,opt,name=version,proto3"`
	Attributes []*IdentityAttribute `protobuf:"bytes,2,rep,name=attributes,proto3"`
}

// IdentityAttribute is one part of an IdentitySchema.
type IdentityAttribute struct {
	message
	Name string `protobuf:"bytes,1,opt,name=name,proto3"`
	Type []byte `protobuf:"bytes,2,opt,name=type,proto3"`
}

// WriteOnly reports whether the attribute's value is never to be stored.
func (a *Attribute) WriteOnly() bool {
	const writeOnly5 = 10
	for rest := a.XXX_unrecognized; len(rest) > 0; {
		number, kind, size := protowire.ConsumeField(rest)
		if size < 0 {
			break
		}
		if number == writeOnly5 && kind == protowire.VarintType {
			return rest[size-1] != 0
		}
		rest = rest[size:]
	}
	return a.WriteOnly6
}
