package steps

import (
	"reflect"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/plan"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

func TestDescribe(t *testing.T) {
	for _, c := range []struct {
		kind                            program.StepKind
		arguments, title, options, text string
	}{
		{"remote_exec", `{"commands": ["a", "b"], "sudo": true}`, "a ...", `sudo = "root"`, "a\nb"},
		{"remote_exec", `{"commands": "login hunter22", "name": "in"}`, "in", "", "login (secret)"},
		{"remote_exec", `{"script": "~/up.sh"}`, "~/up.sh", `script = "~/up.sh"`, "(known after apply)"},
		{"file", `{"destination": "a/", "content": "x", "mode": "0644"}`, "a", "mode = 0o644", "x"},
		{"file", `{"destination": "a", "content": "x", "mode": "0600"}`, "a", "mode = 0o600", "(1 bytes, private)"},
		{"download", `{"source": "a", "destination": "~/b"}`, "~/b", `source = "a"`, ""},
		{"wait_for", `{"port": 80}`, "port 80", "port = 80", ""},
		{"reboot", `{"command": "kexec"}`, "kexec", "", "kexec"},
		{"added", `{"text": "is hunter22", "mode": 8}`, "is (secret)", "mode = 8; text = (secret)", ""},
	} {
		describer := newDescriber()
		describer.secrets.HideRoot(value.String("hunter22"))
		got := describer.Describe(decode(t, c.kind, c.arguments))
		if got.Title != c.title || strings.Join(got.Options, "; ") != c.options || got.Text.AsString() != c.text {
			t.Errorf("%s %s is described as %+v", c.kind, c.arguments, got)
		}
	}
}

func TestChangesPairStepsWithTheirLastRun(t *testing.T) {
	describer := newDescriber()
	kept, edited := decode(t, "remote_exec", `{"commands": "kept"}`), decode(t, "remote_exec", `{"commands": "new"}`)
	lastRun := []record.Step{
		{Kind: "reboot", Digest: "1"},
		{Kind: "remote_exec", Digest: "2", Title: "old", Text: describer.codec.Encode(value.String("old"))},
		{Kind: "remote_exec", Digest: kept.Digest, Title: "kept"},
	}
	want := []plan.StepChange{
		{Kind: "remote_exec", Title: "kept", Text: "kept"},
		{Kind: "remote_exec", Title: "new", Text: "new", Changed: true, Before: "old"},
		{Kind: "reboot", Changed: true, Removed: true},
	}
	if got := describer.Changes([]*Step{kept, edited}, lastRun); !reflect.DeepEqual(got, want) {
		t.Errorf("got %+v\nwant %+v", got, want)
	}
}
