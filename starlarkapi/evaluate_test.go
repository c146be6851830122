package starlarkapi_test

import (
	"path/filepath"
	"slices"
	"testing"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

// evaluate runs source as the main.star of an empty folder.
func evaluate(t testing.TB, source string, options starlarkapi.Options) (*runtime.Program, error) {
	t.Helper()
	script := filepath.Join(t.TempDir(), "main.star")
	options.Overlay = map[string][]byte{script: []byte(source)}
	return starlarkapi.Evaluate(t.Context(), script, options)
}

func mustEvaluate(t testing.TB, source string) *runtime.Program {
	t.Helper()
	program, err := evaluate(t, source, starlarkapi.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return program
}

func TestDeclarationsKeepTheirOrderAndPlaces(t *testing.T) {
	program := mustEvaluate(t, `nodes = [loopback.instance("zk%d" % i) for i in range(2)]
peers = ",".join([node.private_ip for node in nodes])
for i, node in enumerate(nodes):
    node.provision("cluster", [
        file("myid", content = "%d\n" % (i + 1), mode = None),
        [None, file("peers", content = peers + "\n")],
        remote_exec("cat myid peers", when = "destroy"),
    ])
output("peers", peers)
`)
	var got []string
	for _, task := range program.Tasks {
		got = append(got, task.Address()+" "+task.Pos.String())
	}
	if want := []string{"loopback_instance.zk0:cluster main.star:4:10", "loopback_instance.zk1:cluster main.star:4:10"}; !slices.Equal(got, want) {
		t.Errorf("tasks = %q, want %q", got, want)
	}
	steps := program.Tasks[1].Steps
	if arguments, _ := steps[0].Arguments.Constant(); arguments.String() != `{"destination": "myid", "content": "2\n"}` {
		t.Errorf("arguments = %s", arguments)
	}
	if len(steps) != 3 || steps[1].OnDestroy || !steps[2].OnDestroy {
		t.Errorf("got %d steps, or the wrong one runs on destroy", len(steps))
	}
	if len(program.Providers) != 1 || program.Resources[1].Provider != program.Providers[0] {
		t.Error("the instances do not share one provider")
	}
}

func TestStepsOfTheStandardLibraryStandAtTheLineThatAskedForThem(t *testing.T) {
	steps := mustEvaluate(t, `load("@std//packages.star", "package")
null_resource("a", provision = [
    package("curl"),
    remote_exec("true"),
])`).Tasks[0].Steps
	if first, last := steps[0], steps[len(steps)-1]; first.Standard != "@std//packages.star:package" || first.Pos.String() != "main.star:3:5" || last.Standard != "" {
		t.Errorf("got %+v and %+v", first, last)
	}
}
