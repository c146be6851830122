package tfplugin_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/providertest"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/tfplugin"
)

func TestLifeOfAResource(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	const declared = `{"name": "a", "label": 7, "ports": [{"number": "80"}, {"number": 53, "protocol": "udp"}], "rule": [{"cidr": "y"}, {"cidr": "x"}]}`
	proposal := c.plan(nil, declared)
	want(t, proposal.Attributes.Get("ports"), `[{"number": 80, "protocol": (known after apply)}, {"number": 53, "protocol": "udp"}]`)
	want(t, proposal.Replace, "[]")
	created := c.apply(nil, declared)
	want(t, created.Attributes.Get("label"), `"7"`)
	c.wantSettled(created, declared)

	const changed = `{"name": "a", "ports": {"number": 80}, "rule": [{"cidr": "x"}, {"cidr": "z"}]}`
	want(t, c.plan(created, changed).Replace, "[]")
	updated := c.apply(created, changed)
	if before, after := created.Attributes, updated.Attributes; !before.Get("id").Equal(after.Get("id")) || !before.Get("rule").Index(0).Equal(after.Get("rule").Index(0)) {
		t.Errorf("computed values were lost\nfrom %s\n  to %s", before, after)
	}
	c.wantSettled(updated, changed)
	want(t, c.plan(updated, `{"name": "b"}`).Replace, "[name]")
	want(t, c.plan(updated, `{"name": "?"}`).Replace, "[name]")

	left, err := c.delete(updated)
	check(t, err)
	if left != nil || c.read(updated) != nil {
		t.Error("the thing is still there")
	}
}

func TestValuesSurviveState(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	for _, field := range []string{
		`"extra": {"type": "string", "value": [1, "two", null, {"three": [true]}], "empty": {}}`,
		`"extra": []`,
		`"extra": "text"`,
		`"size": 0.1`,
		`"size": 123456789012345678901234567890123`,
		`"size": "3.14159265358979323846264338327950288"`,
		`"tags": {"a.b": "\"\u0000\n€", "": ""}`,
	} {
		arguments := `{"name": "a", ` + field + `}`
		object := c.apply(nil, arguments)
		c.wantSettled(object, arguments)
		for name, given := range parse(arguments).Fields() {
			if got := object.Attributes.Get(name); !got.Equal(given) && got.Kind() == given.Kind() {
				t.Errorf("%s came back as %s", given, got)
			}
		}
	}
	want(t, c.warnings, "[fake_thing: size: sizes are going away]")
}

// This is an object as the first release recorded it, and is never to be made again.
func TestObjectOfFormat1(t *testing.T) {
	t.Parallel()
	stored := &runtime.Object{
		SchemaVersion: 1,
		Attributes: parse(`{"extra": {"n": [1, "two"]}, "id": "KLAEICZKGM4OIRKMUSVF5MQWT4", "label": null, "name": "a", "password": null, "ports": null,
			"rule": [], "size": 3.141592653589793, "tags": null, "tags_all": null, "token": "!7IUFW2LCISJQC7ITL2BI6ZGXPA"}`),
		Private: []byte(`{"format":1,"provider":"c3RvcmVk","identity":{"name":"label:a"},"identity_version":1,"shape":"18e3eab79e18804d",
			"types":{"\"extra\"":["object",{"n":["tuple",["number","string"]]}]},"numbers":{"\"size\"":3.14159265358979323846264338327950288}}`),
	}
	const declared = `{"name": "a", "size": "3.14159265358979323846264338327950288", "extra": {"n": [1, "two"]}}`
	want(t, openFake(t, t.TempDir(), "2.0.0").plan(stored, declared).Changed, "false")
}

func TestSecretsAndWriteOnly(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	const declared = `{"name": "a", "password": "hunter2", "tags": {"open": "x", "key": "!sesame"}, "rule": {"cidr": "!10.0.0.0/8"}}`
	proposal := c.plan(nil, declared)
	created := c.apply(nil, declared)
	want(t, c.cloudFile("a.password"), "hunter2\n")
	for _, object := range []*runtime.Object{&proposal.Object, created, c.read(created), &c.plan(created, declared).Object} {
		attributes := object.Attributes
		want(t, attributes.Get("tags_all"), `{"key": (secret), "open": "x"}`)
		want(t, attributes.Get("rule").Index(0).Get("cidr"), "(secret)")
		want(t, attributes.Get("token"), "(secret)")
		want(t, attributes.Get("name"), `"a"`)
		if all := attributes.Reveal().String() + string(object.Private); strings.Contains(all, "hunter2") {
			t.Errorf("the write-only value is in %s", all)
		}
	}
	c.wantSettled(created, strings.Replace(declared, "hunter2", "another", 1))
}

func TestIgnoreChanges(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	created := c.apply(nil, `{"name": "a", "label": "old", "tags": {"example.com/role": "web"}}`, "*")
	c.wantSettled(created, `{"name": "b", "label": "?"}`, "*")
	updated := c.apply(created, `{"name": "a", "label": "new", "tags": {"n": "1"}}`, "label", "tags.example.com/role")
	want(t, updated.Attributes.Get("label"), `"old"`)
	want(t, updated.Attributes.Get("tags"), `{"example.com/role": "web", "n": "1"}`)
	_, err := c.Plan(t.Context(), c.request(nil, `{"name": "a"}`, "lable", "rule.cidr", "", "tags.k8s*", "all", `tags["n"]`))
	wantError(t, err, "did you mean label?", "ignore the whole set", "that is no argument", "no wildcard", "every argument", "with dots")
}

func TestUpgrade(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	first := openFake(t, dir, "~> 1")
	old := first.apply(nil, `{"name": "a", "title": "!kept", "extra": [1]}`)
	second := openFake(t, dir, "~> 2")
	second.wantSettled(old, `{"name": "a", "label": "kept", "extra": [1]}`)
	current := second.read(old)
	want(t, current.SchemaVersion, "1")
	want(t, current.Attributes.Get("label"), "(secret)")

	_, err := first.Plan(t.Context(), first.request(current, `{"name": "a"}`))
	wantError(t, err, "recorded by a newer provider", "lock --upgrade")
	_, err = second.delete(old)
	check(t, err)
}

// What one release stored, every later one must read.
func TestStoredFormat(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	stored := &runtime.Object{
		Attributes: parse(`{"name": "a", "id": "1", "token": "t", "title": "x", "extra": [1], "size": 0.1, "rule": []}`),
		Private: []byte(`{"format":1,"provider":"c3RvcmVk","identity":{"name":"title:a"},"shape":"0",` +
			`"types":{"\"extra\"":["tuple",["number"]]},"numbers":{"\"size\"":0.100000000000000000000000001}}`),
	}
	want(t, c.plan(stored, `{"name": "a", "label": "x", "extra": [1], "size": "0.100000000000000000000000001"}`).Changed, "false")
	stored.Private = []byte(`{"format": 2, "provider": {}}`)
	_, err := c.Read(t.Context(), c.kind, stored)
	wantError(t, err, "upgrade starprov")
}

func TestImportAndData(t *testing.T) {
	t.Parallel()
	c := openFake(t, t.TempDir(), "2.0.0")
	created := c.apply(nil, `{"name": "a", "label": "x"}`)
	imported, err := c.Provider.(runtime.Importer).Import(t.Context(), c.kind, "a")
	check(t, err)
	want(t, imported.Attributes, created.Attributes.String())
	c.wantSettled(imported, `{"name": "a", "label": "x"}`)
	_, err = c.Provider.(runtime.Importer).Import(t.Context(), c.kind, "b")
	wantError(t, err, `there is no fake_thing with the id "b"`)

	found, err := c.Provider.(runtime.DataProvider).ReadData(t.Context(), "fake_lookup", parse(`{"name": "!a"}`))
	check(t, err)
	want(t, found, `{"id": `+created.Attributes.Get("id").String()+`, "name": (secret)}`)
}

func TestMistakesNeedNoConfiguration(t *testing.T) {
	t.Parallel()
	c := open(t, t.TempDir(), providertest.Fake, "")
	thing := runtime.ResourceType{Name: "fake_thing"}
	check(t, c.Validate(t.Context(), thing, parse(`{"name": "?", "rule": ["?"], "ports": "?"}`)))
	err := c.Validate(t.Context(), thing, parse(`{"name": "reserved"}`))
	wantError(t, err, "name: that name is taken")
	want(t, runtime.Diagnostics(err)[0].Argument, "name")

	for of, hint := range map[runtime.ResourceType]string{
		{Name: "fake_thin"}: "did you mean fake_thing?", {Name: "fake_lookup"}: "it is a data source", {Name: "fake_thing", Data: true}: "leave out `.data`",
	} {
		_, err := c.Schema(t.Context(), of)
		wantError(t, err, "example/fake 2.0.0 has no", hint)
	}
	validator := c.Provider.(runtime.ConfigValidator)
	check(t, validator.ValidateConfig(t.Context(), parse(`{"dir": "?"}`)))
	wantError(t, validator.ValidateConfig(t.Context(), parse(`{"dri": "x"}`)), "example/fake has no argument dri", "did you mean dir?")
	for range 2 { // a failure is not cached as a success
		wantError(t, validator.ValidateConfig(t.Context(), parse(`{"dir": ""}`)), "dir is empty")
	}
	wantError(t, c.Configure(t.Context(), parse(`{"dir": "cloud", "key": "wrong"}`)), "the key was refused")
	check(t, c.Validate(t.Context(), thing, parse(`{"name": "a"}`)))
}

func TestDescribe(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	options := tfplugin.Options{PluginDirs: []string{sharedMirror}, CacheDir: sharedCache, Offline: true}
	catalog, err := tfplugin.Describe(t.Context(), runtime.ProviderRequest{Source: providertest.Fake, Dir: dir}, options)
	check(t, err)
	want(t, catalog.Types(), "[{fake_thing false} {fake_lookup true}]")
	want(t, catalog.Config().Fields[1].Sensitive, "true")
	thing, err := catalog.Type(catalog.Types()[0])
	check(t, err)
	var types []string
	for _, field := range thing.Fields {
		types = append(types, field.Name+": "+field.Type)
	}
	want(t, strings.Join(types[:7], ", "), "extra: any, id: string, label: string, name: string, password: string, ports: list of dict, rule: set of dict")
	want(t, thing.Fields[3].Doc, "Changing it makes a new thing.")
	want(t, thing.Fields[4].WriteOnly, "true")
	want(t, thing.Fields[5].Fields[0].Name, "number")
	if _, err := os.Stat(filepath.Join(dir, "starprov.lock")); err == nil {
		t.Error("an offline look wrote the lock file")
	}
}

func TestOneVersionAtATime(t *testing.T) {
	t.Parallel()
	factory := tfplugin.Factory(tfplugin.Options{PluginDirs: []string{sharedMirror}, CacheDir: sharedCache})
	request := runtime.ProviderRequest{Source: providertest.Fake, Version: "2.0.0", Dir: t.TempDir()}
	first, err := factory(t.Context(), request)
	check(t, err)
	request.Version = "1.0.0"
	_, err = factory(t.Context(), request)
	wantError(t, err, "already used at version 2.0.0")
	check(t, first.Close())
	second, err := factory(t.Context(), request)
	check(t, err)
	check(t, second.Close())
}
