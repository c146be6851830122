package tfplugin_test

import (
	"fmt"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/starprov/starprov/runtime/tfplugin"
)

func tfstate(resources ...string) []byte {
	return []byte(`{"version": 4, "terraform_version": "1.11.5", "resources": [` + strings.Join(resources, ",\n") + `]}`)
}

func tfResource(module, kind, name, instances string) string {
	return fmt.Sprintf(`{"module": %q, "mode": "managed", "type": %q, "name": %q, "instances": [%s],
		"provider": "provider[\"registry.terraform.io/example/fake\"].west"}`, module, kind, name, instances)
}

func TestReadState(t *testing.T) {
	t.Parallel()
	data := tfstate(
		tfResource("", "fake_thing", "net", `{"index_key": 0, "attributes": {}}, {"index_key": 1, "status": "tainted", "attributes": {}},
			{"index_key": 1, "deposed": "00ab", "attributes": {}}`),
		tfResource(`module.site["a.b\"]"].module.db[0]`, "fake_thing", "disk", `{"attributes": {}}`),
		tfResource(`module.site["c"].module.db[0]`, "fake_thing", "disk", `{"attributes": {}}`),
		tfResource(`module.site["c"]`, "fake_thing", "host", `{"index_key": "10.0.0.0/8",
			"attributes": {"key": "k", "none": null, "list": [1, {"a": 2, "b": 3}], "any": {"value": {"a": 1}, "type": ["map", "number"]}},
			"sensitive_attributes": [[{"value": "key"}], [{"value": "none"}], [{"value": "any"}, {"value": {"value": "a"}}],
				[{"value": "list"}, {"value": {"value": 1, "type": "number"}}, {"value": "b"}]],
			"dependencies": ["fake_thing.net", "module.site.module.db.fake_thing.disk", "data.fake_lookup.x"]}`),
		tfResource("", "null_resource", "n", `{"attributes": {"id": "1"}}`),
		tfResource("", "terraform_data", "d", `{"attributes": {}}`),
		`{"mode": "data", "type": "fake_lookup", "name": "x", "instances": [{"attributes": {}}]}`)
	fromPowerShell, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(data)
	check(t, err)
	for _, data := range [][]byte{data, fromPowerShell} {
		want(t, tfplugin.IsState(data), "true")
		adoptions, warnings, err := tfplugin.ReadState(data)
		check(t, err)
		var lines []string
		for _, a := range adoptions {
			lines = append(lines, fmt.Sprintln(a.Address, a.ProviderSource, a.ProviderAlias, a.Failed, a.DependsOn, a.Object.Attributes))
		}
		want(t, strings.Join(lines, ""), `fake_thing.net-0 example/fake west false [] {}
fake_thing.net-1 example/fake west true [] {}
fake_thing.net-1-deposed-00ab example/fake west false [] {}
site-a.b"]/db-0/fake_thing.disk example/fake west false [] {}
site-c/db-0/fake_thing.disk example/fake west false [] {}
site-c/fake_thing.host-10.0.0.0_8 example/fake west false [fake_thing.net-0 fake_thing.net-1 site-c/db-0/fake_thing.disk] `+
			`{"key": (secret), "none": None, "list": [1, {"a": 2, "b": (secret)}], "any": (secret)}
null_resource.n   false [] {"id": "1"}
null_resource.d   false [] {"id": None, "triggers": None}
`)
		want(t, len(warnings), "2")
	}
}

func TestTerraformDataBecomesANullResource(t *testing.T) {
	t.Parallel()
	adoptions, _, err := tfplugin.ReadState(tfstate(
		tfResource("", "terraform_data", "map", `{"attributes": {"id": "1", "triggers_replace": {"value": {"a": 1}, "type": ["map", "number"]}}}`),
		tfResource("", "terraform_data", "n", `{"attributes": {"id": "2", "triggers_replace": {"value": ["x"], "type": ["list", "string"]}},
			"sensitive_attributes": [[{"value": "triggers_replace"}, {"value": {"value": 0}}]]}`),
		tfResource("", "null_resource", "n", `{"attributes": {"id": "3"}, "dependencies": ["terraform_data.n"]}`)))
	check(t, err)
	var lines []string
	for _, a := range adoptions {
		lines = append(lines, fmt.Sprintln(a.Address, a.Type, a.DependsOn, a.Object.Attributes))
	}
	want(t, strings.Join(lines, ""), `null_resource.map null_resource [] {"id": "1", "triggers": {"a": 1}}
null_resource.n-data null_resource [] {"id": "2", "triggers": {"replace": (secret)}}
null_resource.n null_resource [null_resource.n-data] {"id": "3"}
`)
}

func TestWhatOpenTofuWouldNeverDeleteIsProtectedOrLeftOut(t *testing.T) {
	t.Parallel()
	adoptions, warnings, err := tfplugin.ReadState(tfstate(tfResource("", "fake_thing", "db", `{"index_key": 0, "skip_destroy": true, "attributes": {}},
		{"index_key": 0, "skip_destroy": true, "deposed": "00ab", "attributes": {}},
		{"index_key": 1, "skip_destroy": true, "status": "tainted", "attributes": {}}`)))
	check(t, err)
	if len(adoptions) != 1 || !adoptions[0].PreventDestroy || len(warnings) != 3 {
		t.Fatalf("got %v and %v", adoptions, warnings)
	}
	wantError(t, warnings[0], "fake_thing.db-0, with prevent_destroy")
	wantError(t, warnings[1], "fake_thing.db[0] is left out")
	wantError(t, warnings[2], "fake_thing.db[1] is left out")
}

func TestUnreadableState(t *testing.T) {
	t.Parallel()
	want(t, tfplugin.IsState([]byte(`{"format": 1}`)), "false")
	for text, data := range map[string][]byte{
		"not JSON: line 2":           []byte("{\n]"),
		"has version 3":              []byte(`{"version": 3, "terraform_version": "0.11.0"}`),
		"tofu state pull":            []byte(`{"encryption_version": "v0"}`),
		"wrong type":                 tfstate(`7`),
		"is not an address":          tfstate(tfResource(`module.a["`, "t", "n", `{"attributes": {}}`)),
		"no attributes":              tfstate(tfResource("", "t", "n", `{"attributes_flat": {}}`)),
		"t.n[0] would both be t.n-0": tfstate(tfResource("", "t", "n", `{"index_key": 0, "attributes": {}}`), tfResource("", "t", "n-0", `{"attributes": {}}`)),
	} {
		_, _, err := tfplugin.ReadState(data)
		wantError(t, err, text)
	}
}
