package starlarkapi_test

import (
	"testing"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/starlarkapi"
)

func TestAProgramKeepsANameThatOperationsBrought(t *testing.T) {
	var builtins []starlarkapi.Builtin
	for _, name := range []string{"operation", "md5.all", "re", "json.indent", "apply"} {
		builtins = append(builtins, starlarkapi.Builtin{Name: name, Run: func(*starlarkapi.Call) (starlark.Value, error) { return starlark.String(name), nil }})
	}
	program, err := evaluate(t, `load("@std//files.star", "line_in_file")
null_resource(operation() + apply() + md5.all() + re() + json.indent(), provision = [line_in_file("f", "x")])`, starlarkapi.Options{Builtins: builtins})
	if err != nil {
		t.Fatal(err)
	}
	if task := program.Tasks[0]; task.Resource.Name != "operationapplymd5.allrejson.indent" || task.Steps[0].Operation == nil {
		t.Errorf("got %s with %+v", task.Address(), task.Steps[0])
	}
}

func TestCodeThatMeansSomethingElseHasAnotherDigest(t *testing.T) {
	seen := map[string]string{}
	for _, body := range []string{
		"return x[1:]", "return x[:1]", "return x[::1]", "return (1 + 2) * 3", "return 1 + 2 * 3", "return 1", "return 1.0", `return "1"`, `return b"1"`,
		"return [1]", "return (1,)", "return -x", "return not x", "x += 1", "x -= 1", "return [[1], 2]", "return [[1, 2]]",
		"if x:\n        x = 1\n        x = 2", "if x:\n        x = 1\n    else:\n        x = 2", "if x:\n        x = 1\n    x = 2",
		"for _ in x:\n        break", "for _ in x:\n        continue", "return {y: y for y in x}", "return [y for y in x]",
	} {
		program := mustEvaluate(t, "def f(host, x):\n    "+body+"\nnull_resource('a', provision = [operation(f)(1)])")
		digest := program.Tasks[0].Steps[0].Operation.Digest
		if other, taken := seen[digest]; taken {
			t.Errorf("%q and %q have one digest", body, other)
		}
		seen[digest] = body
	}
}

func TestArgumentsThatAFunctionCanTellApartHaveAnotherDigest(t *testing.T) {
	digestOf := func(arguments string) string {
		program := mustEvaluate(t, "def f(host, a = 1, b = 2, **more):\n    pass\nnull_resource('a', provision = [operation(f)("+arguments+")])")
		return program.Tasks[0].Steps[0].Operation.Digest
	}
	for _, c := range []struct {
		old, edited string
		isSame      bool
	}{
		{`a = remote_exec("x"), b = local_exec("x")`, `b = remote_exec("x"), a = local_exec("x")`, false},
		{"a = lambda: 1, b = lambda: 2", "b = lambda: 1, a = lambda: 2", false},
		{"x = 1, y = 2", "y = 2, x = 1", false},
		{"[1, 2]", "(1, 2)", false},
		{"dict(k = 1)", "struct(k = 1)", false},
		{"dict(k = 1), dict(l = 2)", "b = dict(l = 2), a = dict(k = 1)", true},
	} {
		if isSame := digestOf(c.old) == digestOf(c.edited); isSame != c.isSame {
			t.Errorf("(%s) and (%s) have one digest: %t", c.old, c.edited, isSame)
		}
	}
}
