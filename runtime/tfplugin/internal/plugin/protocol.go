// Package plugin starts a provider binary and calls it over gRPC, in protocol 5 or 6.
package plugin

import (
	"fmt"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/protoadapt"
)

// Message is one of this package's messages.
type Message = protoadapt.MessageV1

// message makes a struct with protobuf tags a Message.
type message struct{}

func (message) Reset()         {}
func (message) String() string { return "" }
func (message) ProtoMessage()  {}

// Encode returns a message in its wire form.
func Encode(m Message) ([]byte, error) { return proto.Marshal(protoadapt.MessageV2Of(m)) }

// Decode fills an empty message from its wire form.
func Decode(data []byte, m Message) error { return proto.Unmarshal(data, protoadapt.MessageV2Of(m)) }

// SeverityWarning marks a Diagnostic as a warning. Every other severity is an error.
const SeverityWarning = 2

// Method is a call, by its name in protocol 6.
type Method string

// The calls.
const (
	GetSchema          Method = "GetProviderSchema"
	GetIdentitySchemas Method = "GetResourceIdentitySchemas"
	ValidateConfig     Method = "ValidateProviderConfig"
	ValidateResource   Method = "ValidateResourceConfig"
	ValidateData       Method = "ValidateDataResourceConfig"
	Configure          Method = "ConfigureProvider"
	UpgradeState       Method = "UpgradeResourceState"
	UpgradeIdentity    Method = "UpgradeResourceIdentity"
	Read               Method = "ReadResource"
	Plan               Method = "PlanResourceChange"
	Apply              Method = "ApplyResourceChange"
	Import             Method = "ImportResourceState"
	ReadData           Method = "ReadDataSource"
	CallFunction       Method = "CallFunction"
	Stop               Method = "StopProvider"
)

func (m Method) route(protocol int) string {
	if protocol == 5 {
		m = m.inProtocol5()
	}
	return fmt.Sprintf("/tfplugin%d.Provider/%s", protocol, m)
}

func (m Method) inProtocol5() Method {
	switch m {
	case GetSchema:
		return "GetSchema"
	case ValidateConfig:
		return "PrepareProviderConfig"
	case ValidateResource:
		return "ValidateResourceTypeConfig"
	case ValidateData:
		return "ValidateDataSourceConfig"
	case Configure:
		return "Configure"
	case Stop:
		return "Stop"
	}
	return m
}
