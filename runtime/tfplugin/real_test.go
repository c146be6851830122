package tfplugin_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
)

func openReal(t *testing.T, kind string) *client {
	t.Helper()
	name, _, _ := strings.Cut(kind, "_")
	c := open(t, t.TempDir(), "hashicorp/"+name, "")
	c.kind = kind
	check(t, c.Configure(t.Context(), runtime.Map()))
	return c
}

func TestRandom(t *testing.T) {
	t.Parallel()
	c := openReal(t, "random_password")
	password := c.apply(nil, `{"length": 20, "keepers": {"a": 1}}`)
	want(t, password.Attributes.Get("result"), "(secret)")
	want(t, len(password.Attributes.Get("result").AsString()), "20")
	c.wantSettled(password, `{"length": 20, "keepers": {"a": "1"}}`)
	want(t, c.plan(password, `{"length": 21, "keepers": {"a": 2}}`).Replace, "[keepers length]")
	wantError(t, c.Validate(t.Context(), runtime.ResourceType{Name: c.kind}, parse(`{"length": 0}`)), "length:", "at least 1")
	wantError(t, c.Validate(t.Context(), runtime.ResourceType{Name: c.kind}, parse(`{"length": 1, "count": 2}`)), "`for` loop")
	wantError(t, c.Validate(t.Context(), runtime.ResourceType{Name: "random_random_pet"}, parse(`{}`)), "write .pet")

	// As version 2 of the provider recorded it.
	c.kind = "random_string"
	old := &runtime.Object{SchemaVersion: 1, Attributes: parse(`{"id": "abc", "result": "abc", "length": 3, "lower": true, "upper": true,
		"number": true, "special": true, "min_lower": 0, "min_upper": 0, "min_numeric": 0, "min_special": 0}`)}
	c.wantSettled(old, `{"length": 3}`)
	want(t, c.read(old).Attributes.Get("numeric"), "True")
}

func TestTLS(t *testing.T) {
	t.Parallel()
	c := openReal(t, "tls_private_key")
	key := c.apply(nil, `{"algorithm": "ED25519"}`).Attributes.Get("private_key_pem")
	want(t, key, "(secret)")

	c.kind = "tls_self_signed_cert"
	declared := `{"private_key_pem": ` + key.Reveal().String() + `,
		"validity_period_hours": 24, "allowed_uses": ["server_auth"], "subject": {"common_name": "example.com"}}`
	certificate := c.apply(nil, declared)
	want(t, certificate.Attributes.Get("subject").Index(0).Get("common_name"), `"example.com"`)
	want(t, certificate.Attributes.Get("private_key_pem"), "(secret)")
	c.wantSettled(certificate, declared)
}

// A refresh that made more of an object secret would replace or rerun whatever reads it.
func TestSecrecyIsSettledAtCreation(t *testing.T) {
	t.Parallel()
	for _, test := range []struct{ kind, declared, attribute, want string }{
		{"local_sensitive_file", `{"filename": "postgres", "content": "postgres"}`, "filename", `"postgres"`},
		{"random_id", `{"byte_length": 2, "prefix": "!sesame"}`, "hex", "(secret)"},
		{"random_pet", `{"prefix": "not-abc", "keepers": {"short": "!abc"}}`, "prefix", `"not-abc"`},
		{"random_shuffle", `{"input": ["!hidden", "open"]}`, "input", "(secret)"},
	} {
		c := openReal(t, test.kind)
		created := c.apply(nil, test.declared)
		want(t, created.Attributes.Get(test.attribute), test.want)
		refreshed := c.read(created)
		want(t, refreshed.Attributes, created.Attributes.String())
		want(t, c.plan(refreshed, test.declared).Attributes, created.Attributes.String())
	}
}

func TestLocal(t *testing.T) {
	t.Parallel()
	c := openReal(t, "local_file")
	path := filepath.Join(c.dir, "out", "motd")
	request := runtime.PlanRequest{Type: c.kind, Arguments: runtime.Map(
		runtime.Field{Key: "filename", Value: runtime.Path(path)}, runtime.Field{Key: "content", Value: runtime.String("hello")})}
	proposal, err := c.Plan(t.Context(), request)
	check(t, err)
	file, err := c.Apply(t.Context(), runtime.ApplyRequest{PlanRequest: request, Proposal: proposal})
	check(t, err)
	want(t, file.Attributes.Get("filename"), `"out/motd"`)
	content, err := os.ReadFile(path)
	check(t, err)
	want(t, string(content), "hello")

	schema, err := c.Schema(t.Context(), runtime.ResourceType{Name: c.kind})
	check(t, err)
	want(t, schema.WritesFiles, "true")
	check(t, os.Remove(path))
	want(t, c.read(file), "<nil>")
}
