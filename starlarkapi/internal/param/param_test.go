package param

import (
	"testing"

	"go.starlark.net/starlark"
)

func TestCheck(t *testing.T) {
	for _, c := range []struct {
		parameter Param
		argument  starlark.Value
		problem   string
	}{
		{Param{Type: Any}, starlark.None, ""},
		{Param{Type: Float}, starlark.MakeInt(1), ""},
		{Param{Type: Port}, starlark.String("22"), ""},
		{Param{Type: Port}, starlark.MakeInt(65536), "must be a port number, not 65536"},
		{Param{Type: Mode}, starlark.MakeInt(0o644), ""},
		{Param{Type: Mode}, starlark.MakeInt(644), "644 is decimal, and would give the mode 1204"},
		{Param{Type: String | Strings}, starlark.True, "must be a string or list of strings, not a bool"},
		{Param{Type: Strings}, starlark.Tuple{starlark.String("a"), starlark.None}, "has None at index 1, where a string is needed"},
		{Option("auth", String, "").WithChoices("a", "b"), starlark.String("c"), `must be "a" or "b", not "c"`},
	} {
		got := ""
		if problem := c.parameter.Check(c.argument); problem != nil {
			got = problem.Summary
		}
		if got != c.problem {
			t.Errorf("%s as %s: got %q, want %q", c.argument, c.parameter.Type, got, c.problem)
		}
	}
}
