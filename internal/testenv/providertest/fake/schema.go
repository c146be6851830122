package main

import (
	"context"
	"os"

	proto "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

type attributes = []*proto.SchemaAttribute

var configSchema = &proto.Schema{Block: &proto.SchemaBlock{Attributes: attributes{
	{Name: "dir", Type: tftypes.String, Required: os.Getenv("FAKE_DIR") == "", Optional: os.Getenv("FAKE_DIR") != ""},
	{Name: "key", Type: tftypes.String, Optional: true, Sensitive: true},
}}}

var lookupSchema = &proto.Schema{Block: &proto.SchemaBlock{Attributes: attributes{
	{Name: "name", Type: tftypes.String, Required: true},
	{Name: "id", Type: tftypes.String, Computed: true},
}}}

var identitySchema = &proto.Schema{Block: &proto.SchemaBlock{Attributes: attributes{{Name: "name", Type: tftypes.String}}}}

func labelName(version int64) string { return []string{"title", "label"}[version] }

func thingSchema(version int64) *proto.Schema {
	tags := tftypes.Map{ElementType: tftypes.String}
	return &proto.Schema{Version: version, Block: &proto.SchemaBlock{
		Description: "A file that stands for a machine.",
		Attributes: attributes{
			{Name: "name", Type: tftypes.String, Required: true, Description: "Changing it makes a new thing."},
			{Name: "id", Type: tftypes.String, Computed: true},
			{Name: labelName(version), Type: tftypes.String, Optional: true},
			{Name: "size", Type: tftypes.Number, Optional: true, Deprecated: true},
			{Name: "tags", Type: tags, Optional: true},
			{Name: "tags_all", Type: tags, Computed: true},
			{Name: "token", Type: tftypes.String, Computed: true, Sensitive: true},
			{Name: "password", Type: tftypes.String, Optional: true, WriteOnly: true},
			{Name: "extra", Type: tftypes.DynamicPseudoType, Optional: true},
			{Name: "ports", Optional: true, NestedType: &proto.SchemaObject{Nesting: proto.SchemaObjectNestingModeList, Attributes: attributes{
				{Name: "number", Type: tftypes.Number, Required: true},
				{Name: "protocol", Type: tftypes.String, Optional: true, Computed: true},
			}}},
		},
		BlockTypes: []*proto.SchemaNestedBlock{{TypeName: "rule", Nesting: proto.SchemaNestedBlockNestingModeSet, Block: &proto.SchemaBlock{Attributes: attributes{
			{Name: "cidr", Type: tftypes.String, Required: true},
			{Name: "id", Type: tftypes.String, Computed: true},
		}}}},
	}}
}

func (s *server) GetProviderSchema(context.Context, *proto.GetProviderSchemaRequest) (*proto.GetProviderSchemaResponse, error) {
	s.schemaAsked = true
	return &proto.GetProviderSchemaResponse{
		Provider:           configSchema,
		ResourceSchemas:    map[string]*proto.Schema{"fake_thing": thingSchema(s.version)},
		DataSourceSchemas:  map[string]*proto.Schema{"fake_lookup": lookupSchema},
		ServerCapabilities: &proto.ServerCapabilities{PlanDestroy: s.version > 0, GetProviderSchemaOptional: s.version > 0},
	}, nil
}

func (s *server) GetResourceIdentitySchemas(context.Context, *proto.GetResourceIdentitySchemasRequest) (*proto.GetResourceIdentitySchemasResponse, error) {
	switch os.Getenv("FAKE_IDENTITY") {
	case "fail":
		return &proto.GetResourceIdentitySchemasResponse{Diagnostics: failure("identities are broken")}, nil
	case "crash":
		panic("identities are broken")
	}
	return &proto.GetResourceIdentitySchemasResponse{IdentitySchemas: map[string]*proto.ResourceIdentitySchema{"fake_thing": {
		Version:            s.version,
		IdentityAttributes: []*proto.ResourceIdentitySchemaAttribute{{Name: "name", Type: tftypes.String, RequiredForImport: true}},
	}}}, nil
}

// identity differs from one version to the next.
func (s *server) identity(name string) *proto.ResourceIdentityData {
	return &proto.ResourceIdentityData{IdentityData: object{"name": text(labelName(s.version) + ":" + name)}.encode(identitySchema)}
}

func (s *server) UpgradeResourceIdentity(_ context.Context, r *proto.UpgradeResourceIdentityRequest) (*proto.UpgradeResourceIdentityResponse, error) {
	old := fields(must(r.RawIdentity.Unmarshal(identitySchema.ValueType()))).text("name")
	return &proto.UpgradeResourceIdentityResponse{UpgradedIdentity: s.identity(old[len(labelName(r.Version))+1:])}, nil
}

func (s *server) UpgradeResourceState(_ context.Context, r *proto.UpgradeResourceStateRequest) (*proto.UpgradeResourceStateResponse, error) {
	thing := fields(must(r.RawState.Unmarshal(thingSchema(r.Version).ValueType())))
	label := thing[labelName(r.Version)]
	delete(thing, labelName(r.Version))
	thing[labelName(s.version)] = label
	return &proto.UpgradeResourceStateResponse{UpgradedState: thing.encode(thingSchema(s.version))}, nil
}

func (s *server) ValidateResourceConfig(_ context.Context, r *proto.ValidateResourceConfigRequest) (*proto.ValidateResourceConfigResponse, error) {
	config := decode(r.Config, thingSchema(s.version))
	response := &proto.ValidateResourceConfigResponse{}
	remark := func(severity proto.DiagnosticSeverity, argument, summary string) {
		response.Diagnostics = append(response.Diagnostics, &proto.Diagnostic{
			Severity:  severity,
			Summary:   summary,
			Attribute: tftypes.NewAttributePath().WithAttributeName(argument),
		})
	}
	if !config["size"].IsNull() {
		remark(proto.DiagnosticSeverityWarning, "size", "sizes are going away")
	}
	if config.text("name") == "reserved" {
		remark(proto.DiagnosticSeverityInvalid, "name", "that name is taken")
	}
	if !config["password"].IsNull() && (r.ClientCapabilities == nil || !r.ClientCapabilities.WriteOnlyAttributesAllowed) {
		remark(proto.DiagnosticSeverityError, "password", "this client would store it")
	}
	return response, nil
}

func (s *server) ValidateDataResourceConfig(context.Context, *proto.ValidateDataResourceConfigRequest) (*proto.ValidateDataResourceConfigResponse, error) {
	return &proto.ValidateDataResourceConfigResponse{}, nil
}
