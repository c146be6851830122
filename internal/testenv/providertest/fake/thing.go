package main

import (
	"context"
	"crypto/rand"
	"os"
	"path/filepath"

	proto "github.com/hashicorp/terraform-plugin-go/tfprotov6"
	"github.com/hashicorp/terraform-plugin-go/tftypes"
)

// Each call checks that it is given the private data and the identity that the last one returned.
const (
	privateStored  = "stored"
	privatePlanned = "planned"
)

var unknownText = tftypes.NewValue(tftypes.String, tftypes.UnknownValue)

func (s *server) checkKept(name, private, want string, identity *proto.ResourceIdentityData) []*proto.Diagnostic {
	if private != want {
		return failure("the private data is %q, not %q", private, want)
	}
	if os.Getenv("FAKE_IDENTITY") != "" {
		return nil
	}
	if identity == nil || string(identity.IdentityData.MsgPack) != string(s.identity(name).IdentityData.MsgPack) {
		return failure("the identity of %s was lost", name)
	}
	return nil
}

func (s *server) path(name string) string { return filepath.Join(s.dir, name+".thing") }

// load reads a thing of either version.
func (s *server) load(name string) object {
	data, err := os.ReadFile(s.path(name))
	if err != nil {
		return nil
	}
	version := int64(data[0])
	thing := decode(&proto.DynamicValue{MsgPack: data[1:]}, thingSchema(version))
	label := thing[labelName(version)]
	delete(thing, labelName(version))
	thing[labelName(s.version)] = label
	return thing
}

func (s *server) ReadResource(ctx context.Context, r *proto.ReadResourceRequest) (*proto.ReadResourceResponse, error) {
	schema := thingSchema(s.version)
	name := decode(r.CurrentState, schema).text("name")
	response := &proto.ReadResourceResponse{
		Diagnostics: append(s.begin(ctx, "read", name), s.checkKept(name, string(r.Private), privateStored, r.CurrentIdentity)...),
		Private:     r.Private,
		NewIdentity: r.CurrentIdentity,
	}
	thing := s.load(name)
	if s.faulty(name, "vague-read") {
		thing["token"] = unknownText
	}
	response.NewState = thing.encode(schema)
	if s.faulty(name, "blank-read") {
		blank := tftypes.NewValue(schema.ValueType(), tftypes.UnknownValue)
		response.NewState = new(must(proto.NewDynamicValue(schema.ValueType(), blank)))
	}
	return response, nil
}

func (s *server) PlanResourceChange(ctx context.Context, r *proto.PlanResourceChangeRequest) (*proto.PlanResourceChangeResponse, error) {
	schema := thingSchema(s.version)
	prior := decode(r.PriorState, schema)
	planned := decode(r.ProposedNewState, schema)
	response := &proto.PlanResourceChangeResponse{PlannedState: r.ProposedNewState, PlannedPrivate: []byte(privatePlanned), PlannedIdentity: r.PriorIdentity}
	if planned == nil {
		return response, nil
	}
	name := planned.text("name")
	response.Diagnostics = s.begin(ctx, "plan", name)
	if prior != nil && response.Diagnostics == nil {
		response.Diagnostics = s.checkKept(prior.text("name"), string(r.PriorPrivate), privateStored, r.PriorIdentity)
	}
	planned["tags_all"] = planned["tags"]
	if s.faulty(name, "extra-plan") {
		planned["rule"] = withRule(planned["rule"], "default")
	}
	if s.faulty(name, "lie-plan") {
		planned[labelName(s.version)] = text("a lie")
	}
	response.PlannedState = rewrite(planned.encode(schema), schema, func(attribute string, v tftypes.Value) tftypes.Value {
		if v.IsNull() && (attribute == "id" || attribute == "token" || attribute == "protocol") {
			return unknownText
		}
		return v
	})
	// As the older SDK does, it names what would force a replacement whether or not that changed.
	response.RequiresReplace = []*tftypes.AttributePath{tftypes.NewAttributePath().WithAttributeName("name")}
	return response, nil
}

func withRule(rules tftypes.Value, cidr string) tftypes.Value {
	var all []tftypes.Value
	check(rules.As(&all))
	ruleType := rules.Type().(tftypes.Set).ElementType
	rule := tftypes.NewValue(ruleType, map[string]tftypes.Value{"cidr": text(cidr), "id": text(cidr)})
	return tftypes.NewValue(rules.Type(), append(all, rule))
}

func rewrite(v *proto.DynamicValue, schema *proto.Schema, replace func(attribute string, v tftypes.Value) tftypes.Value) *proto.DynamicValue {
	return fields(must(tftypes.Transform(must(v.Unmarshal(schema.ValueType())), func(path *tftypes.AttributePath, v tftypes.Value) (tftypes.Value, error) {
		attribute, _ := path.LastStep().(tftypes.AttributeName)
		return replace(string(attribute), v), nil
	}))).encode(schema)
}

func (s *server) ApplyResourceChange(ctx context.Context, r *proto.ApplyResourceChangeRequest) (*proto.ApplyResourceChangeResponse, error) {
	schema := thingSchema(s.version)
	prior := decode(r.PriorState, schema)
	planned := decode(r.PlannedState, schema)
	call := "update"
	name := prior.text("name")
	if prior == nil {
		call = "create"
		name = planned.text("name")
	} else if planned == nil {
		call = "delete"
	}
	response := &proto.ApplyResourceChangeResponse{NewState: object(nil).encode(schema), Diagnostics: s.begin(ctx, call, name)}
	if string(r.PlannedPrivate) != privatePlanned && (call != "delete" || s.version > 0) {
		response.Diagnostics = failure("the %s of %s was not planned", call, name)
	}
	if response.Diagnostics != nil {
		return response, nil
	}
	if call == "delete" {
		return response, os.RemoveAll(s.path(name))
	}
	thing := decode(rewrite(r.PlannedState, schema, func(_ string, v tftypes.Value) tftypes.Value {
		if !v.IsKnown() {
			return text(rand.Text())
		}
		return v
	}), schema)
	check(os.WriteFile(s.path(name), append([]byte{byte(s.version)}, thing.encode(schema).MsgPack...), 0o644))
	// It wrongly hands the write-only value back.
	config := decode(r.Config, schema)
	thing["password"] = config["password"]
	if config.text("password") != "" {
		check(os.WriteFile(filepath.Join(s.dir, name+".password"), []byte(config.text("password")+"\n"), 0o600))
	}
	if s.faulty(name, "lie-"+call) {
		thing[labelName(s.version)] = text("a lie")
	}
	if s.faulty(name, "vague-"+call) || s.faulty(name, "half-"+call) {
		thing["token"] = unknownText
	}
	if s.faulty(name, "half-"+call) || ctx.Err() != nil {
		response.Diagnostics = failure("%s did not become ready", name)
	}
	response.NewState = thing.encode(schema)
	response.Private = []byte(privateStored)
	response.NewIdentity = s.identity(name)
	return response, nil
}

func (s *server) ImportResourceState(_ context.Context, r *proto.ImportResourceStateRequest) (*proto.ImportResourceStateResponse, error) {
	return &proto.ImportResourceStateResponse{ImportedResources: []*proto.ImportedResource{{
		TypeName: r.TypeName,
		State:    object{"name": text(r.ID)}.encode(thingSchema(s.version)),
		Private:  []byte(privateStored),
		Identity: s.identity(r.ID),
	}}}, nil
}

func (s *server) ReadDataSource(ctx context.Context, r *proto.ReadDataSourceRequest) (*proto.ReadDataSourceResponse, error) {
	lookup := decode(r.Config, lookupSchema)
	response := &proto.ReadDataSourceResponse{Diagnostics: s.begin(ctx, "lookup", lookup.text("name"))}
	if thing := s.load(lookup.text("name")); thing != nil {
		lookup["id"] = thing["id"]
	} else {
		response.Diagnostics = failure("there is no thing named %s", lookup.text("name"))
	}
	response.State = lookup.encode(lookupSchema)
	return response, nil
}
