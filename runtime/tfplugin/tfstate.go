package tfplugin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/internal/text"
	"github.com/starprov/starprov/internal/tfaddress"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin/internal/install"
	"github.com/starprov/starprov/runtime/tfplugin/internal/schema"
)

const (
	tfstateVersion = 4
	// terraformData is the type that Terraform has built in for the job of null_resource.
	terraformData = "terraform_data"
)

type tfstateHeader struct {
	Version          int    `json:"version"`
	TerraformVersion string `json:"terraform_version"`
	Encryption       string `json:"encryption_version"`
}

type tfResource struct {
	Module    string       `json:"module"`
	Mode      string       `json:"mode"`
	Type      string       `json:"type"`
	Name      string       `json:"name"`
	Provider  string       `json:"provider"`
	Instances []tfInstance `json:"instances"`

	// newType and newName are those of its address in starprov.
	newType, newName string
}

type tfInstance struct {
	Key             runtime.Value   `json:"index_key"`
	Status          string          `json:"status"`
	Deposed         string          `json:"deposed"`
	Provider        string          `json:"provider"`
	SchemaVersion   int64           `json:"schema_version"`
	Attributes      runtime.Value   `json:"attributes"`
	Sensitive       [][]tfStep      `json:"sensitive_attributes"`
	Private         []byte          `json:"private"`
	Identity        json.RawMessage `json:"identity"`
	IdentityVersion int64           `json:"identity_schema_version"`
	Dependencies    []string        `json:"dependencies"`
	// SkipDestroy is OpenTofu's `destroy = false`: the object is to be forgotten, and never deleted.
	SkipDestroy bool `json:"skip_destroy"`
}

func (i tfInstance) tainted() bool { return i.Status == "tainted" }

// abandoned reports whether OpenTofu's next apply would forget the object, where ours would delete it.
func (i tfInstance) abandoned() bool { return i.SkipDestroy && (i.Deposed != "" || i.tainted()) }

// tfStep holds an attribute's name, or a key as {"value": ..., "type": ...}.
type tfStep struct {
	Value runtime.Value `json:"value"`
}

// IsState reports whether data is a state file of Terraform or OpenTofu, of any version.
func IsState(data []byte) bool {
	var header tfstateHeader
	data, err := text.Decode(data)
	return err == nil && json.Unmarshal(data, &header) == nil && (header.TerraformVersion != "" || header.Encryption != "")
}

// ReadState returns the resources of a terraform.tfstate, and warns of those that need care.
//
// module.m["k"].aws_instance.web[0] gets the address m-k/aws_instance.web-0. Data sources are left
// out silently, since they are read anew.
func ReadState(data []byte) (adoptions []runtime.Adoption, warnings []*runtime.Diagnostic, err error) {
	data, err = text.Decode(data)
	if err != nil {
		return nil, nil, fmt.Errorf("cannot read the state: %w", err)
	}
	resources, err := parseState(data)
	if err != nil {
		return nil, nil, err
	}
	resources = slices.DeleteFunc(resources, func(r tfResource) bool { return r.Mode != "managed" })
	chooseNames(resources)
	var book addressBook
	for _, resource := range resources {
		for i, instance := range resource.Instances {
			original := resource.originalAddress(instance)
			if instance.abandoned() {
				warnings = append(warnings, &runtime.Diagnostic{
					Summary: fmt.Sprintf("an old %s is left out, and goes on existing: it was to be replaced, and has destroy = false", original),
				})
				continue
			}
			adoption, err := resource.adopt(instance)
			if err == nil {
				err = book.add(resource, instance, adoption.Address)
			}
			if err != nil {
				return nil, nil, fmt.Errorf("%s: %w", original, err)
			}
			if warning := resource.warning(instance, adoption.Address, i == 0); warning != nil {
				warnings = append(warnings, warning)
			}
			adoptions = append(adoptions, adoption)
		}
	}
	for i := range adoptions {
		adoptions[i].DependsOn = book.dependencies(i)
	}
	return adoptions, warnings, nil
}

func parseState(data []byte) ([]tfResource, error) {
	var file struct {
		tfstateHeader
		Resources []tfResource `json:"resources"`
	}
	err := json.Unmarshal(data, &file)
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		return nil, fmt.Errorf("the state file is not JSON: line %d: %w", 1+bytes.Count(data[:syntax.Offset], []byte("\n")), err)
	}
	switch {
	case file.Encryption != "":
		return nil, hint.With(errors.New("the state file is encrypted"), "import what `tofu state pull` prints")
	case file.Version != tfstateVersion:
		return nil, hint.With(fmt.Errorf("the state file has version %d, and starprov reads version %d", file.Version, tfstateVersion),
			"import what `terraform state pull` prints, with Terraform 0.13 or later")
	case err != nil:
		return nil, errors.New("the state file is damaged: a value in it has the wrong type")
	}
	return file.Resources, nil
}

// warning says what the user must know of an instance that is adopted under address, if anything.
func (r tfResource) warning(instance tfInstance, address string, isFirst bool) *runtime.Diagnostic {
	original := r.originalAddress(instance)
	switch {
	case instance.Deposed != "":
		return &runtime.Diagnostic{
			Summary: fmt.Sprintf("an old %s was waiting to be deleted; it is adopted as %s, which the next apply deletes", original, address),
		}
	case instance.SkipDestroy:
		return &runtime.Diagnostic{
			Summary: fmt.Sprintf("%s has destroy = false; it is adopted as %s, with prevent_destroy", original, address),
			Hint:    `declare it with lifecycle = {"prevent_destroy": True}, or it loses that protection`,
		}
	case r.Type == terraformData && isFirst: // one stands for its block
		return &runtime.Diagnostic{
			Summary: fmt.Sprintf("%s is adopted as %s", original, address),
			Hint:    `terraform_module needs no change; to declare it in Starlark, give its triggers_replace as triggers: a map as it is, and anything else as {"replace": ...}`,
		}
	}
	return nil
}

func (r tfResource) adopt(instance tfInstance) (runtime.Adoption, error) {
	if instance.Attributes.Kind() != runtime.KindMap {
		return runtime.Adoption{}, hint.With(errors.New("it has no attributes in today's form"), "run `terraform apply -refresh-only` first")
	}
	keyed, err := r.keyedAddress(instance)
	if err != nil {
		return runtime.Adoption{}, err
	}
	source, alias, err := parseProvider(cmp.Or(instance.Provider, r.Provider))
	if err != nil {
		return runtime.Adoption{}, err
	}
	attributes := instance.Attributes
	for _, path := range instance.Sensitive {
		attributes = secretAt(attributes, path)
	}
	if r.Type == terraformData {
		attributes = asNullResource(attributes)
	}
	adoption := runtime.Adoption{
		Address:        tfaddress.Flat(keyed),
		Keyed:          keyed,
		Type:           r.newType,
		Object:         runtime.Object{Attributes: attributes},
		Failed:         instance.tainted(),
		PreventDestroy: instance.SkipDestroy,
	}
	if r.newType != runtime.TypeNull { // which is built in
		adoption.ProviderSource = source.Short().String()
		adoption.ProviderAlias = alias
		adoption.Object.SchemaVersion = instance.SchemaVersion
		adoption.Object.Private = envelope{Provider: instance.Private, Identity: instance.Identity, IdentityVersion: instance.IdentityVersion}.seal()
	}
	return adoption, nil
}

// asNullResource converts the attributes of a terraform_data.
func asNullResource(attributes runtime.Value) runtime.Value {
	triggers := attributes.Get("triggers_replace").Get("value") // it may have any type, which is stored beside it
	if !triggers.IsNull() && triggers.Kind() != runtime.KindMap {
		triggers = runtime.Map(runtime.Field{Key: "replace", Value: triggers})
	}
	fields := []runtime.Field{{Key: "id", Value: attributes.Get("id")}, {Key: "triggers", Value: triggers}}
	if input := attributes.Get("input").Get("value"); !input.IsNull() {
		fields = append(fields, runtime.Field{Key: "input", Value: input})
	}
	return runtime.Map(fields...)
}

// parseProvider reads `module.m.provider["HOST/NAMESPACE/TYPE"].alias`.
func parseProvider(text string) (source install.Source, alias string, err error) {
	_, rest, found := strings.Cut(text, `provider["`)
	name, rest, closed := strings.Cut(rest, `"]`)
	if !found || !closed {
		return source, "", hint.With(fmt.Errorf("its provider, %q, has no source", text), "apply once with Terraform 0.13 or later")
	}
	source, err = install.ParseSource(name)
	if err != nil || rest == "" {
		return source, "", err
	}
	parts, err := splitAddress(strings.TrimPrefix(rest, "."))
	if err != nil {
		return source, "", err
	}
	return source, parts[0].flat(), nil
}

// secretAt marks what a path leads to. Where the path cannot be followed, as into a set or a value
// of any type, all that is left is marked.
func secretAt(v runtime.Value, path []tfStep) runtime.Value {
	if v.IsNull() {
		return v
	}
	if len(path) == 0 {
		return v.Secret()
	}
	key := path[0].Value
	followed := false
	if key.Kind() == runtime.KindMap {
		key = key.Get("value")
	}
	marked := schema.MapParts(v, func(index int, name string, part runtime.Value) runtime.Value {
		if v.Kind() == runtime.KindList {
			name = strconv.Itoa(index)
		}
		if name != keyText(key) {
			return part
		}
		followed = true
		return secretAt(part, path[1:])
	})
	if !followed {
		return v.Secret()
	}
	return marked
}
