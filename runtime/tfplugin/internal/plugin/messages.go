package plugin

// The messages of the provider protocol, with only the fields that are used. Protocols 5 and 6
// number these fields alike. The generated types are internal to terraform-plugin-go, and linking
// them in would cost every command time at start.

// DynamicValue is a value in one of two encodings.
type DynamicValue struct {
	message
	MsgPack []byte `protobuf:"bytes,1,opt,name=msgpack,proto3"`
	JSON    []byte `protobuf:"bytes,2,opt,name=json,proto3"`
}

// Diagnostic is an error or a warning.
type Diagnostic struct {
	message
	Severity  int32  `protobuf:"varint,1,opt,name=severity,proto3"`
	Summary   string `protobuf:"bytes,2,opt,name=summary,proto3"`
	Detail    string `protobuf:"bytes,3,opt,name=detail,proto3"`
	Attribute *Path  `protobuf:"bytes,4,opt,name=attribute,proto3"`
}

// Path leads to a part of a value.
type Path struct {
	message
	Steps []*Step `protobuf:"bytes,1,rep,name=steps,proto3"`
}

// Step is one step of a Path. Exactly one field is set.
type Step struct {
	message
	Name  *string `protobuf:"bytes,1,opt,name=name"`
	Key   *string `protobuf:"bytes,2,opt,name=key"`
	Index *int64  `protobuf:"varint,3,opt,name=index"`
}

// RawState is stored state, of whichever schema version.
type RawState struct {
	message
	JSON []byte `protobuf:"bytes,1,opt,name=json,proto3"`
}

// Identity is what a provider knows a remote object by.
type Identity struct {
	message
	Data *DynamicValue `protobuf:"bytes,1,opt,name=data,proto3"`
}

// ClientCapabilities says what this side of the protocol understands.
type ClientCapabilities struct {
	message
	WriteOnlyAllowed bool `protobuf:"varint,2,opt,name=writeonlyallowed,proto3"`
}

// ServerCapabilities says what a provider expects.
type ServerCapabilities struct {
	message
	PlanDestroy    bool `protobuf:"varint,1,opt,name=plandestroy,proto3"`
	SchemaOptional bool `protobuf:"varint,2,opt,name=schemaoptional,proto3"`
}

// Empty is a message whose fields, if any, are not needed.
type Empty struct{ message }

// Verdict answers a call that returns nothing but diagnostics.
type Verdict struct {
	message
	Diagnostics []*Diagnostic `protobuf:"bytes,1,rep,name=diagnostics,proto3"`
}

// ValidateConfigRequest asks whether a provider's configuration is valid.
type ValidateConfigRequest struct {
	message
	Config *DynamicValue `protobuf:"bytes,1,opt,name=config,proto3"`
}

// ValidateConfigResponse answers a ValidateConfigRequest.
type ValidateConfigResponse struct {
	message
	Diagnostics []*Diagnostic `protobuf:"bytes,2,rep,name=diagnostics,proto3"`
}

// ValidateRequest asks whether the arguments of a resource or a data source are valid.
type ValidateRequest struct {
	message
	Type         string              `protobuf:"bytes,1,opt,name=type,proto3"`
	Config       *DynamicValue       `protobuf:"bytes,2,opt,name=config,proto3"`
	Capabilities *ClientCapabilities `protobuf:"bytes,3,opt,name=capabilities,proto3"`
}

// ConfigureRequest configures a provider.
type ConfigureRequest struct {
	message
	TerraformVersion string              `protobuf:"bytes,1,opt,name=terraformversion,proto3"`
	Config           *DynamicValue       `protobuf:"bytes,2,opt,name=config,proto3"`
	Capabilities     *ClientCapabilities `protobuf:"bytes,3,opt,name=capabilities,proto3"`
}

// UpgradeRequest asks for stored state, or a stored identity, in the current schema.
type UpgradeRequest struct {
	message
	Type    string    `protobuf:"bytes,1,opt,name=type,proto3"`
	Version int64     `protobuf:"varint,2,opt,name=version,proto3"`
	Raw     *RawState `protobuf:"bytes,3,opt,name=raw,proto3"`
}

// StateResponse answers an UpgradeRequest for state, or a ReadDataRequest.
type StateResponse struct {
	message
	State       *DynamicValue `protobuf:"bytes,1,opt,name=state,proto3"`
	Diagnostics []*Diagnostic `protobuf:"bytes,2,rep,name=diagnostics,proto3"`
}

// IdentityResponse answers an UpgradeRequest for an identity.
type IdentityResponse struct {
	message
	Identity    *Identity     `protobuf:"bytes,1,opt,name=identity,proto3"`
	Diagnostics []*Diagnostic `protobuf:"bytes,2,rep,name=diagnostics,proto3"`
}

// ReadRequest asks for an object as it is now.
type ReadRequest struct {
	message
	Type         string              `protobuf:"bytes,1,opt,name=type,proto3"`
	State        *DynamicValue       `protobuf:"bytes,2,opt,name=state,proto3"`
	Private      []byte              `protobuf:"bytes,3,opt,name=private,proto3"`
	Meta         *DynamicValue       `protobuf:"bytes,4,opt,name=meta,proto3"`
	Capabilities *ClientCapabilities `protobuf:"bytes,5,opt,name=capabilities,proto3"`
	Identity     *Identity           `protobuf:"bytes,6,opt,name=identity,proto3"`
}

// ReadResponse answers a ReadRequest.
type ReadResponse struct {
	message
	State       *DynamicValue `protobuf:"bytes,1,opt,name=state,proto3"`
	Diagnostics []*Diagnostic `protobuf:"bytes,2,rep,name=diagnostics,proto3"`
	Private     []byte        `protobuf:"bytes,3,opt,name=private,proto3"`
	Identity    *Identity     `protobuf:"bytes,5,opt,name=identity,proto3"`
}

// PlanRequest asks what a change would give.
type PlanRequest struct {
	message
	Type         string              `protobuf:"bytes,1,opt,name=type,proto3"`
	Prior        *DynamicValue       `protobuf:"bytes,2,opt,name=prior,proto3"`
	Proposed     *DynamicValue       `protobuf:"bytes,3,opt,name=proposed,proto3"`
	Config       *DynamicValue       `protobuf:"bytes,4,opt,name=config,proto3"`
	Private      []byte              `protobuf:"bytes,5,opt,name=private,proto3"`
	Meta         *DynamicValue       `protobuf:"bytes,6,opt,name=meta,proto3"`
	Capabilities *ClientCapabilities `protobuf:"bytes,7,opt,name=capabilities,proto3"`
	Identity     *Identity           `protobuf:"bytes,8,opt,name=identity,proto3"`
}

// PlanResponse answers a PlanRequest.
type PlanResponse struct {
	message
	Planned         *DynamicValue `protobuf:"bytes,1,opt,name=planned,proto3"`
	RequiresReplace []*Path       `protobuf:"bytes,2,rep,name=requiresreplace,proto3"`
	Private         []byte        `protobuf:"bytes,3,opt,name=private,proto3"`
	Diagnostics     []*Diagnostic `protobuf:"bytes,4,rep,name=diagnostics,proto3"`
	Legacy          bool          `protobuf:"varint,5,opt,name=legacy,proto3"`
	Identity        *Identity     `protobuf:"bytes,7,opt,name=identity,proto3"`
}

// ApplyRequest carries out a planned change.
type ApplyRequest struct {
	message
	Type     string        `protobuf:"bytes,1,opt,name=type,proto3"`
	Prior    *DynamicValue `protobuf:"bytes,2,opt,name=prior,proto3"`
	Planned  *DynamicValue `protobuf:"bytes,3,opt,name=planned,proto3"`
	Config   *DynamicValue `protobuf:"bytes,4,opt,name=config,proto3"`
	Private  []byte        `protobuf:"bytes,5,opt,name=private,proto3"`
	Meta     *DynamicValue `protobuf:"bytes,6,opt,name=meta,proto3"`
	Identity *Identity     `protobuf:"bytes,7,opt,name=identity,proto3"`
}

// ApplyResponse answers an ApplyRequest.
type ApplyResponse struct {
	message
	State       *DynamicValue `protobuf:"bytes,1,opt,name=state,proto3"`
	Private     []byte        `protobuf:"bytes,2,opt,name=private,proto3"`
	Diagnostics []*Diagnostic `protobuf:"bytes,3,rep,name=diagnostics,proto3"`
	Legacy      bool          `protobuf:"varint,4,opt,name=legacy,proto3"`
	Identity    *Identity     `protobuf:"bytes,5,opt,name=identity,proto3"`
}

// ImportRequest asks for the objects that an id stands for.
type ImportRequest struct {
	message
	Type         string              `protobuf:"bytes,1,opt,name=type,proto3"`
	ID           string              `protobuf:"bytes,2,opt,name=id,proto3"`
	Capabilities *ClientCapabilities `protobuf:"bytes,3,opt,name=capabilities,proto3"`
}

// ImportResponse answers an ImportRequest.
type ImportResponse struct {
	message
	Objects     []*Imported   `protobuf:"bytes,1,rep,name=objects,proto3"`
	Diagnostics []*Diagnostic `protobuf:"bytes,2,rep,name=diagnostics,proto3"`
}

// Imported is just enough of an object to read it.
type Imported struct {
	message
	Type     string        `protobuf:"bytes,1,opt,name=type,proto3"`
	State    *DynamicValue `protobuf:"bytes,2,opt,name=state,proto3"`
	Private  []byte        `protobuf:"bytes,3,opt,name=private,proto3"`
	Identity *Identity     `protobuf:"bytes,4,opt,name=identity,proto3"`
}

// ReadDataRequest reads a data source.
type ReadDataRequest struct {
	message
	Type         string              `protobuf:"bytes,1,opt,name=type,proto3"`
	Config       *DynamicValue       `protobuf:"bytes,2,opt,name=config,proto3"`
	Meta         *DynamicValue       `protobuf:"bytes,3,opt,name=meta,proto3"`
	Capabilities *ClientCapabilities `protobuf:"bytes,4,opt,name=capabilities,proto3"`
}
