package plugin

// Function describes a provider's function.
type Function struct {
	message
	Parameters  []*Parameter `protobuf:"bytes,1,rep,name=parameters,proto3"`
	Variadic    *Parameter   `protobuf:"bytes,2,opt,name=variadic,proto3"`
	Return      *Return      `protobuf:"bytes,3,opt,name=return,proto3"`
	Summary     string       `protobuf:"bytes,4,opt,name=summary,proto3"`
	Description string       `protobuf:"bytes,5,opt,name=description,proto3"`
	Deprecation string       `protobuf:"bytes,7,opt,name=deprecation,proto3"`
}

// Parameter describes one parameter of a Function.
type Parameter struct {
	message
	Name        string `protobuf:"bytes,1,opt,name=name,proto3"`
	Type        []byte `protobuf:"bytes,2,opt,name=type,proto3"`
	TakesNull   bool   `protobuf:"varint,3,opt,name=takesnull,proto3"`
	Description string `protobuf:"bytes,5,opt,name=description,proto3"`
}

// Return describes the result of a Function.
type Return struct {
	message
	Type []byte `protobuf:"bytes,1,opt,name=type,proto3"`
}

// CallRequest calls a Function.
type CallRequest struct {
	message
	Name      string          `protobuf:"bytes,1,opt,name=name,proto3"`
	Arguments []*DynamicValue `protobuf:"bytes,2,rep,name=arguments,proto3"`
}

// CallResponse answers a CallRequest.
type CallResponse struct {
	message
	Result *DynamicValue  `protobuf:"bytes,1,opt,name=result,proto3"`
	Error  *FunctionError `protobuf:"bytes,2,opt,name=error,proto3"`
}

// FunctionError says why a call failed.
type FunctionError struct {
	message
	Text string `protobuf:"bytes,1,opt,name=text,proto3"`
}
