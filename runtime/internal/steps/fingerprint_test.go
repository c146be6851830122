package steps

import (
	"maps"
	"path/filepath"
	"slices"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/internal/folders"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/vault"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

func parse(t *testing.T, text string) value.Value {
	t.Helper()
	var v value.Value
	if err := v.UnmarshalJSON([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return v
}

func newDescriber() *Describer {
	table := record.NewTable()
	secrets, _ := vault.New(table, nil)
	return NewDescriber(secrets, codec.New(table, secrets, "/project"))
}

// decodeIn returns a fingerprinted step of the script in dir. The kind "added" is an [echoRunner].
func decodeIn(dir string, name program.StepKind, arguments value.Value) (*Step, error) {
	kind, err := NewTable(map[program.StepKind]provider.StepRunner{"added": echoRunner{}}).Find(name, diag.Pos{})
	if err != nil {
		return nil, err
	}
	st, err := kind.Decode(diag.Pos{}, arguments, folders.Of(&program.Program{Dir: dir}))
	st.Fingerprint(newDescriber().secrets)
	return st, err
}

func decode(t *testing.T, name program.StepKind, arguments string) *Step {
	t.Helper()
	st, err := decodeIn("/project", name, parse(t, arguments))
	if err != nil {
		t.Fatal(err)
	}
	return st
}

// These digests are in users' states. If one changes, an upgrade runs their tasks again.
func TestFingerprintsAreThoseOfTheFirstRelease(t *testing.T) {
	need.That(t, filepath.Separator == '/', "the paths of Unix")
	pinned := map[program.StepKind]bool{}
	for _, c := range []struct {
		digest    string
		kind      program.StepKind
		arguments string
	}{
		{"e7d0da3bf1cd6bca460e404fc16ad392", "remote_exec", `{"commands": "echo a"}`},
		{"fa778b5f3d4aec4aad35cfcfc74104eb", "remote_exec", `{"commands": ["a", ["b"]], "env": {"A": 1, "B": null}, "ok_codes": [0, 3], "sudo": true, "interpreter": "bash"}`},
		{"a75b5e0d29693ac57c6bfc7df0c60e1a", "remote_exec", `{"argv": ["ls", "/project/x"], "cwd": "/srv", "stdin": "y", "pty": true, "creates": "/done", "unless": "true"}`},
		{"6b712c1355e2ae6e72314a8c82f64fa5", "local_exec", `{"commands": "cat /project/a /project2", "cwd": "/project/sub", "env": {"P": "/project"}}`},
		{"7c29b80f32d0ba85306e9724128d0e0b", "file", `{"destination": "/etc/motd/", "content": "x", "mode": "0640", "owner": 0, "group": "adm", "sudo": "app"}`},
		{"aed0623f853e8ba6c19206cf144dd0ad", "download", `{"source": "/etc/hosts/", "destination": "/project/out/hosts", "exclude": "*.log", "mode": 420}`},
		{"a8700e152a0a26f93ba3f928d677e11b", "download", `{"source": "a", "destination": "~/a"}`},
		{"59ceef869cf1322ca21ee06e95bbf18a", "wait_for", `{"port": 80}`},
		{"e795aba523c50d87b6362879cf083996", "wait_for", `{"command": "true", "sudo": true}`},
		{"e53876045092e02d08c16828a8ef50bf", "ansible_module", `{"module": "ansible.builtin.file", "arguments": {"state": "absent", "path": "/x", "force": false, "mode": null}, "sudo": true}`},
		{"e53876045092e02d08c16828a8ef50bf", "ansible_module", `{"module": "file", "arguments": {"force": false, "path": "/x", "state": "absent"}, "sudo": "root"}`},
		{"ff0ea65fb69c851e4fc63b55c2582bab", "reboot", `{}`},
		{"53ce29663601c79fc8288f873eb9bad4", "reboot", `{"command": "kexec -e"}`},
	} {
		pinned[c.kind] = true
		if got := decode(t, c.kind, c.arguments).Digest; got != c.digest {
			t.Errorf("%s %s has the digest %s, want %s", c.kind, c.arguments, got, c.digest)
		}
	}
	for _, kind := range builtIn {
		if !pinned[kind.Name] {
			t.Errorf("no fingerprint of %s is pinned here", kind.Name)
		}
	}
}

func TestFingerprintChangesOnlyWithWhatAStepDoes(t *testing.T) {
	for _, c := range []struct {
		kind program.StepKind
		a, b string
		same bool
	}{
		{"remote_exec", `{"commands": "a"}`, `{"commands": [["a"]], "ok_codes": 0, "pty": false, "env": {"A": null}}`, true},
		{"remote_exec", `{"commands": "a"}`, `{"commands": "a", "name": "n", "timeout": 1, "retries": 2, "on_failure": "continue"}`, true},
		{"remote_exec", `{"commands": "a", "sudo": true}`, `{"commands": "a", "sudo": "root"}`, true},
		{"remote_exec", `{"commands": "a"}`, `{"commands": "a", "creates": "b"}`, false},
		{"file", `{"destination": "a/", "content": "", "mode": "0644"}`, `{"destination": "a", "content": "", "mode": 420}`, true},
		{"added", `{"x": 1}`, `{"x": 1, "y": null, "sudo": false, "name": "n"}`, true},
		// The runtime knows no default of an added kind, and no meaning of its names.
		{"added", `{}`, `{"verify": false}`, false},
		{"added", `{}`, `{"only": []}`, false},
		{"added", `{"mode": "fast"}`, `{"mode": "slow"}`, false},
		{"added", `{"destination": "a"}`, `{"destination": "a/"}`, false},
		{"added", `{"kind": "a"}`, `{"kind": "b"}`, false},
	} {
		if same := decode(t, c.kind, c.a).Digest == decode(t, c.kind, c.b).Digest; same != c.same {
			t.Errorf("%s: %s and %s: same is %v", c.kind, c.a, c.b, same)
		}
	}
}

func TestFingerprintIsTheSameInEveryCheckout(t *testing.T) {
	for _, kind := range []program.StepKind{"local_exec", "added"} {
		digests := map[string]bool{}
		for _, dir := range []string{t.TempDir(), t.TempDir()} {
			st, err := decodeIn(dir, kind, value.Map(value.Field{Key: "argv", Value: value.List(value.Path(filepath.Join(dir, "tool")))}))
			if err != nil || st.Digest == "" {
				t.Fatalf("%s: %q, %v", kind, st.Digest, err)
			}
			digests[st.Digest] = true
		}
		if len(digests) != 1 {
			t.Errorf("%s has the digests %v", kind, digests)
		}
	}
}

func TestEveryKindTakesUnknownArguments(t *testing.T) {
	for _, kind := range append(slices.Collect(maps.Keys(NewTable(nil))), "added") {
		st, err := decodeIn("/project", kind, value.Unknown())
		if err != nil || st.Digest != "" || st.Known() || st.Heading(newDescriber().secrets) == "" {
			t.Errorf("%s: %+v, %v", kind, st, err)
		}
	}
}
