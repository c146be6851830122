package starlarkapi_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"

	"go.starlark.net/starlark"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// inMemory returns the path of a script that is on no disk, and the options that supply its text.
func inMemory(text string) (string, starlarkapi.Options) {
	path, _ := filepath.Abs("main.star")
	return path, starlarkapi.Options{Overlay: map[string][]byte{path: []byte(text)}}
}

func ExampleEvaluate() {
	script, options := inMemory(`
for i in range(var("count", default = 1)):
    instance("web%d" % i, ssh("web%d.example.com" % i), provision = [remote_exec("uptime")])
`)
	options.Inputs = []starlarkapi.Input{{Name: "count", Value: runtime.Int(2)}}
	program, err := starlarkapi.Evaluate(context.Background(), script, options)
	if err != nil {
		log.Fatal(err)
	}
	for _, task := range program.Tasks {
		fmt.Println(task.Address(), "at line", task.Pos.Line)
	}
	// Output:
	// instance.web0:main at line 3
	// instance.web1:main at line 3
}

func ExampleBuiltin() {
	script, options := inMemory(`output("zone", company.zone("lisbon"))`)
	options.Builtins = []starlarkapi.Builtin{{
		Name:   "company.zone",
		Doc:    "Returns an office's DNS zone.",
		Params: []starlarkapi.Param{{Name: "office", Type: starlarkapi.TypeString, Required: true}},
		Run: func(call *starlarkapi.Call) (starlark.Value, error) {
			office, err := call.Known("office")
			return starlark.String(office.AsString() + ".example.com"), err
		},
	}}
	program, err := starlarkapi.Evaluate(context.Background(), script, options)
	if err != nil {
		log.Fatal(err)
	}
	zone, _ := program.Outputs[0].Value.Constant()
	fmt.Println(zone)
	// Output: "lisbon.example.com"
}
