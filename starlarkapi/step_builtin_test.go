package starlarkapi_test

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

type placedRunner struct {
	runtime.StepRunner
	local bool
}

func (r placedRunner) Local() bool { return r.local }

func stepBuiltin(parameter string, local bool) starlarkapi.Builtin {
	own := starlarkapi.Param{Name: parameter, Type: starlarkapi.TypeString}
	return starlarkapi.StepBuiltin(starlarkapi.Builtin{Name: "chat.post", Params: []starlarkapi.Param{own}}, placedRunner{local: local})
}

func TestStepBuiltinHasTheParametersOfEveryStep(t *testing.T) {
	path := filepath.Join(t.TempDir(), "main.star")
	script := `null_resource("a", provision = [chat.post("hi", retries = 2, when = "destroy", connection = ssh("h"))])`
	evaluate := func(local bool) (*runtime.Program, error) {
		options := starlarkapi.Options{Overlay: map[string][]byte{path: []byte(script)}, Builtins: []starlarkapi.Builtin{stepBuiltin("text", local)}}
		return starlarkapi.Evaluate(t.Context(), path, options)
	}
	program, err := evaluate(false)
	if err != nil {
		t.Fatal(err)
	}
	step := program.Tasks[0].Steps[0]
	arguments, _ := step.Arguments.Constant()
	if step.Kind != "chat.post" || !step.OnDestroy || step.Connection == nil || arguments.String() != `{"text": "hi", "retries": 2}` {
		t.Errorf("got %+v with %s", step, arguments)
	}
	if _, err := evaluate(true); err == nil || !strings.Contains(err.Error(), "connection") {
		t.Errorf("a local step with a connection gave %v", err)
	}
}

// A step's name is not part of its fingerprint, so a change in it would run nothing.
func TestStepBuiltinRefusesAParameterOfEveryStep(t *testing.T) {
	defer func() {
		if got := fmt.Sprint(recover()); !strings.Contains(got, `cannot have a parameter "name"`) {
			t.Errorf("got %s", got)
		}
	}()
	stepBuiltin("name", false)
}
