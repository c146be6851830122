package declare

import (
	"slices"
	"testing"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
	"github.com/starprov/starprov/starlarkapi/internal/evaltest"
)

func newFixture(t *testing.T) *evaltest.Fixture {
	return evaltest.New(t, Resources{}, Tasks{}, Connections{}, Values{})
}

func TestDeclarationsReachTheProgram(t *testing.T) {
	program := newFixture(t).Evaluate(`
def app():
    web = instance("web", winrm("w", jump = ssh("bastion")))
    web.provision("setup", [None, [remote_exec("up"), reboot(when = "destroy")]])

module("blue", app)
loopback.instance("a")
loopback.instance("b")
`)
	if len(program.Resources) != 3 || len(program.Tasks) != 1 || len(program.Providers) != 1 {
		t.Fatalf("got %+v", program.Declarations)
	}
	task := program.Tasks[0]
	if task.Address() != "blue/instance.web:setup" || len(task.Steps) != 2 || task.Steps[0].Kind != runtime.RemoteExec || !task.Steps[1].OnDestroy {
		t.Errorf("got the task %s with %+v", task.Address(), task.Steps)
	}
	if connection := task.Resource.Connection; connection.Kind != "winrm" || connection.Jump.Kind != "ssh" {
		t.Errorf("got the connection %+v", connection)
	}
	if got := AttributesOf(task.Resource); !slices.Equal(got, []string{"id", "host", "facts"}) {
		t.Errorf("got the attributes %q", got)
	}
}

func TestLateModuleSharesProvidersAndLeavesTheProgramAlone(t *testing.T) {
	program := newFixture(t).Evaluate("loopback.instance('a')\nmodule('m', lambda: loopback.instance('b') and None, late = True)")
	for range 2 {
		expansion, err := program.Modules[0].Expand(t.Context(), runtime.List())
		if err != nil {
			t.Fatal(err)
		}
		if len(expansion.Providers) != 0 || expansion.Resources[0].Provider != program.Providers[0] || len(program.Resources) != 1 {
			t.Errorf("got %+v", expansion.Declarations)
		}
	}
}

func TestVariables(t *testing.T) {
	f := newFixture(t)
	f.Options.Inputs = []eval.Input{{Name: "PORTS", Value: runtime.String("80, 443"), Text: true}}
	f.Prints("print(var('ports', [1]), var('ports', [1]))", "[80, 443] [80, 443]")
	f.Fails("var('ports', [1])\nvar('ports', [2])", "ports is declared twice, in different ways")
	f.Fails("var('port', 1)", "the script has no variable PORTS")
}

func TestAFaultyStepCausesOneError(t *testing.T) {
	newFixture(t).Fails(`null_resource("a", provision = [file("x")])`, "source or content is needed")
}

func TestOnlyEqualStepsShareTheirArguments(t *testing.T) {
	steps := newFixture(t).Evaluate(`
lines = ["a"]
def step(*args, **options):
    return remote_exec(*args, **options)
steps = [step("a"), step("a"), step("b"), step(script = "b"), step("b", sudo = True), step("b", sudo = False), step(lines)]
lines.append("b")
null_resource("r", provision = steps + [step(lines)])
`).Tasks[0].Steps
	if steps[0].Arguments != steps[1].Arguments {
		t.Error("equal arguments were converted twice")
	}
	for i := 2; i < len(steps); i++ {
		before, _ := steps[i-1].Arguments.Constant()
		if own, _ := steps[i].Arguments.Constant(); own.Equal(before) {
			t.Errorf("step %d has the arguments of the one before: %v", i+1, own)
		}
	}
}
