package diff

import (
	"fmt"
	"strings"
	"testing"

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

func describe(before, after value.Value) string {
	var lines []string
	for _, change := range Values(before, after) {
		lines = append(lines, fmt.Sprintf("%s: %s > %s", change.Path, change.Before, change.After))
	}
	return strings.Join(lines, "; ")
}

func TestValues(t *testing.T) {
	for _, c := range []struct{ before, after, want string }{
		{`{"a": 1, "b": []}`, `{"a": 1, "c": {}}`, ""},
		{`{"b": {"x": 1}, "a": 1}`, `{"b": {"x": 2}}`, "a: 1 > None; b.x: 1 > 2"},
		{`["b", "c"]`, `["a", "b", "c"]`, `0: None > "a"`},
		{`["a", "b", "c"]`, `["a", "c"]`, `1: "b" > None`},
		{`[{"port": 1}, 0]`, `[{"port": 2}, 0]`, "0.port: 1 > 2"},
		{`{"a": "x"}`, `{"a": ["x"]}`, `a: "x" > ["x"]`},
	} {
		if got := describe(parse(t, c.before), parse(t, c.after)); got != c.want {
			t.Errorf("%s to %s: got %s, want %s", c.before, c.after, got, c.want)
		}
	}
}

func TestASecretsKeysAreNotShown(t *testing.T) {
	if got := describe(value.Value{}, parse(t, `{"key": 1}`).Secret()); got != ": None > (secret)" {
		t.Errorf("got %s", got)
	}
}

func TestAt(t *testing.T) {
	v := parse(t, `{"a": [{"b": 1}], "0": 2}`)
	for path, want := range map[string]string{"a.0.b": "1", "0": "2", "a.1.b": "None", "a.-1": "None"} {
		if got := At(v, path).String(); got != want {
			t.Errorf("%s is %s", path, got)
		}
	}
}
