package std_test

import (
	"io/fs"
	"slices"
	"strings"
	"testing"

	"go.starlark.net/resolve"
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/starlarkapi/internal/source"
	"github.com/starprov/starprov/starlarkapi/std"
)

// A step's fingerprint is read from the parameters of the function that the script called.
func TestPublicFunctionsLeaveTheirParametersAsGiven(t *testing.T) {
	t.Parallel()
	names, err := fs.Glob(std.Files, "*.star")
	if err != nil || len(names) == 0 {
		t.Fatal(names, err)
	}
	for _, name := range names {
		for _, statement := range resolved(t, name).Stmts {
			if function, ok := statement.(*syntax.DefStmt); ok && !strings.HasPrefix(function.Name.Name, "_") {
				checkParameters(t, function)
			}
		}
	}
}

func resolved(t *testing.T, name string) *syntax.File {
	t.Helper()
	text, err := std.Files.ReadFile(name)
	if err != nil {
		t.Fatal(err)
	}
	file, err := source.FileOptions().Parse(name, text, 0)
	if err != nil {
		t.Fatal(err)
	}
	isKnown := func(string) bool { return true }
	if err := resolve.File(file, isKnown, isKnown); err != nil {
		t.Fatal(err)
	}
	return file
}

func checkParameters(t *testing.T, function *syntax.DefStmt) {
	t.Helper()
	parameters := function.Function.(*resolve.Function).Locals[:len(function.Params)]
	for _, parameter := range parameters {
		if parameter.Scope == resolve.Cell {
			t.Errorf("%s: an inner function reads %s; pass it as an argument", parameter.First.NamePos, parameter.First.Name)
		}
	}
	checkTarget := func(n syntax.Node) bool {
		if name, ok := n.(*syntax.Ident); ok && slices.ContainsFunc(parameters, func(p *resolve.Binding) bool { return p == name.Binding }) {
			t.Errorf("%s: %s is assigned; give the new value another name", name.NamePos, name.Name)
		}
		return true
	}
	syntax.Walk(function, func(n syntax.Node) bool {
		if assignment, ok := n.(*syntax.AssignStmt); ok {
			syntax.Walk(assignment.LHS, checkTarget)
		}
		return true
	})
}
