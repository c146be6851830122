package runtime_test

import (
	"context"
	"fmt"
	"log"
	"path/filepath"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/local"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/starlarkapi"
)

func evaluate(script string) *runtime.Program {
	path, _ := filepath.Abs("main.star")
	program, err := starlarkapi.Evaluate(context.Background(), path, starlarkapi.Options{Overlay: map[string][]byte{path: []byte(script)}})
	if err != nil {
		log.Fatal(err)
	}
	return program
}

func ExampleApply() {
	ctx := context.Background()
	program, err := starlarkapi.Evaluate(ctx, "testdata/example/main.star", starlarkapi.Options{})
	if err != nil {
		log.Fatal(err)
	}
	store := state.NewMemory() // sqlite.Open(path) keeps it
	result, err := runtime.Apply(ctx, program, store, runtime.Options{Events: func(event runtime.Event) {
		if event.Kind == runtime.OutputLine {
			fmt.Println(event.Address, "said", event.Text)
		}
	}})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Println(result.Outputs[0].Key, "=", result.Outputs[0].Value)
	// Output:
	// null_resource.greeting:say said hello
	// shouted = "HELLO"
}

func ExampleMakePlan() {
	program := evaluate(`instance("web", ssh("web.example.com"), provision = [remote_exec("uptime")])`)
	plan, err := runtime.MakePlan(context.Background(), program, state.NewMemory(), runtime.Options{})
	if err != nil {
		log.Fatal(err)
	}
	for _, change := range plan.Changes {
		fmt.Printf("%s %s: %s\n", change.Action, change.Address, change.Reason)
	}
	// Output:
	// create instance.web: it is new
	// run instance.web:main: it is new
}

func ExampleCheck() {
	program := evaluate(`instance("web", ssh("web.example.com"), provision = [file("a", source = "no-such-file")])`)
	for _, problem := range runtime.Diagnostics(runtime.Check(context.Background(), program, runtime.Options{})) {
		fmt.Printf("line %d: %s\n", problem.Pos.Line, problem.Summary)
	}
	// Output: line 1: no-such-file does not exist
}

// here is a comm.Dialer that stays on this machine.
type here string

func (h here) Dial(context.Context, func(string)) (comm.Conn, error) {
	fmt.Println("dialled", h)
	return local.New("."), nil
}

// A communicator can add a kind of connection, as examples/embed does, or take the place of one.
func ExampleCommunicator() {
	program := evaluate(`instance("web", ssh("web.example.com"), provision = [remote_exec("exit 0")])`)
	result, err := runtime.Apply(context.Background(), program, state.NewMemory(), runtime.Options{
		Communicators: map[string]runtime.Communicator{"ssh": func(arguments runtime.Value) (comm.Dialer, error) {
			return here(arguments.Get("host").AsString()), nil
		}},
	})
	fmt.Println(result.Done, err)
	// Output:
	// dialled web.example.com
	// [{instance.web create} {instance.web:main run}] <nil>
}
