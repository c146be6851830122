package starlarkapi_test

import (
	"slices"
	"testing"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

func TestCheckFindsTheRuntimesErrorsBesideTheScripts(t *testing.T) {
	for name, test := range map[string]struct {
		script string
		lines  []int
	}{
		"none":               {`null_resource("a", provision = [local_exec("true")])`, nil},
		"only the runtime's": {`null_resource("a", provision = [remote_exec("true")])`, []int{1}},
		"both": {`web = instance("web", ssh("web.invalid"))
task = web.provision("a", [
    remote_exec("true", sudoo = True),
    file("x", source = "missing.txt"),
])
null_resource("b", provision = [remote_exec("true")])
null_resource("b")
output("text", task.stdout)`, []int{3, 4, 6, 7}},
		"a faulty connection is not also a missing one": {`a = instance("a", lambda self: ssh(1), provision = [remote_exec("true")])
b = null_resource("b", connection = lambda self: "host", provision = [remote_exec("true")])
null_resource("c").provision("t", [remote_exec("true")], connection = lambda self: None)`, []int{1, 2, 3}},
		"a faulty step may have been the one to make a file": {`instance("a", ssh("a.invalid"), provision = [
    local_exec("make", cdw = "."),
    file("x", source = "dist"),
])`, []int{2}},
		"and so may a faulty resource": {`build = null_resource("build", provison = [local_exec("make")])
instance("a", ssh("a.invalid"), depends_on = [build], provision = [file("x", source = "dist")])
moved("null_resource.old", "null_resource.build")`, []int{1}},
	} {
		t.Run(name, func(t *testing.T) {
			program, err := evaluate(t, test.script, starlarkapi.Options{Check: func(program *runtime.Program) error {
				return runtime.Check(t.Context(), program, runtime.Options{})
			}})
			var lines []int
			for _, problem := range runtime.Diagnostics(err) {
				lines = append(lines, problem.Pos.Line)
			}
			if !slices.Equal(lines, test.lines) || (program == nil) != (err != nil) {
				t.Errorf("got errors on lines %v, want %v:\n%v", lines, test.lines, err)
			}
		})
	}
}
