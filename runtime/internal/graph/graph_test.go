package graph_test

import (
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/starlarkapi"
)

func build(t *testing.T, script string) *graph.Graph {
	t.Helper()
	path := filepath.Join(t.TempDir(), "main.star")
	prog, err := starlarkapi.Evaluate(t.Context(), path, starlarkapi.Options{Overlay: map[string][]byte{path: []byte(script)}})
	if err != nil {
		t.Fatal(err)
	}
	g, err := graph.Build(prog, nil, steps.NewTable(nil))
	if err != nil {
		t.Fatal(err)
	}
	return g
}

func resource(g *graph.Graph, name string) *graph.Resource {
	return g.Find(address.Address("null_resource." + name)).(*graph.Resource)
}

// waits reports whether one node waits for another, at any depth.
func waits(g *graph.Graph, waiter, awaited address.Address) bool {
	return g.Upstream([]dag.Vertex{g.Find(waiter).At().Vertex}, nil)[g.Find(awaited).At().Vertex]
}

func TestAReaderWaitsForAllOfAResourcesTasks(t *testing.T) {
	g := build(t, `
a = null_resource("a")
first = a.provision("first", [local_exec("echo " + a.id)])
a.provision("last", [local_exec("true")])
null_resource("reader", triggers = {"a": a.id})
null_resource("of_result", triggers = {"a": first.stdout})
`)
	if !waits(g, "null_resource.reader", "null_resource.a:last") {
		t.Error("a resource's reader does not wait for its last task")
	}
	if waits(g, "null_resource.of_result", "null_resource.a:last") || waits(g, "null_resource.a:first", "null_resource.a:last") {
		t.Error("a result's reader, or a task that reads its own resource, waits for a later task")
	}
	if reads := resource(g, "a").Tasks[0].Reads; !slices.Equal(reads, []program.TaskField{program.Stdout}) {
		t.Errorf("the script reads %v", reads)
	}
}

func TestOnlyARemoteStepWaitsForItsConnection(t *testing.T) {
	for step, want := range map[string]bool{"remote_exec": true, "local_exec": false} {
		g := build(t, `null_resource("a", connection = ssh(null_resource("host").id), provision = [`+step+`("true")])`)
		if waits(g, "null_resource.a:main", "null_resource.host") != want {
			t.Errorf("%s waits for its connection: %v", step, !want)
		}
	}
}

func TestTasksThatReadEachOthersResourcesRunInWaves(t *testing.T) {
	g := build(t, `
a, b = null_resource("a"), null_resource("b")
a.provision("join", [local_exec("echo " + b.id)])
b.provision("join", [local_exec("echo " + a.id)])
a.provision("check", [local_exec("true")])
null_resource("outside", triggers = {"b": b.id})
`)
	if len(g.Groups) != 1 || len(g.Order(nil)) != g.Len() {
		t.Fatalf("%d groups, or a cycle", len(g.Groups))
	}
	if got := fmt.Sprint(graph.DescribeGroup(g.Groups[0]).Waves); got != "[[null_resource.a:join null_resource.b:join] [null_resource.a:check]]" {
		t.Errorf("the waves are %s", got)
	}
	if !waits(g, "null_resource.a:check", "null_resource.b:join") || !waits(g, "null_resource.outside", "null_resource.a:check") {
		t.Error("a later wave, or a reader outside, does not wait for the whole of the group")
	}
}

func TestACycleNamesEachWait(t *testing.T) {
	a, b := &program.Resource{Type: program.TypeNull, Name: "a"}, &program.Resource{Type: program.TypeNull, Name: "b"}
	a.DependsOn = []program.Declaration{b}
	b.Triggers = program.Attribute(diag.Pos{}, a, "id")
	_, err := graph.Build(&program.Program{Declarations: program.Declarations{Resources: []*program.Resource{a, b}}}, nil, nil)
	for _, want := range []string{"null_resource.a waits for null_resource.b: it is in depends_on", "null_resource.b waits for null_resource.a: it reads null_resource.a.id"} {
		if err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestManyReadersOfManyCostTheirSum(t *testing.T) {
	g := build(t, `
ids = [null_resource("n%d" % i).id for i in range(100)]
joined = ",".join(ids)
[null_resource("r%d" % i, triggers = {"all": joined}) for i in range(100)]
`)
	if edges := len(g.Export(&g.Graph).Edges); edges > 300 || !waits(g, "null_resource.r0", "null_resource.n99") {
		t.Errorf("%d edges", edges)
	}
	shared := 0
	lister := graph.NewWaitLister(g, func(items []address.Address) address.Address {
		shared++
		return address.Address(fmt.Sprint("list of ", len(items)))
	})
	for _, name := range []string{"r0", "r1"} {
		if needs := lister.Needs(resource(g, name)); fmt.Sprint(needs) != "[list of 100]" || shared != 1 {
			t.Errorf("%s needs %v, after %d lists", name, needs, shared)
		}
	}
}

func TestAResourceRefersToLessThanItWaitsFor(t *testing.T) {
	g := build(t, `
a, b, c = null_resource("a"), null_resource("b"), null_resource("c")
result = b.provision("t", [local_exec("true")]).stdout
null_resource("x", triggers = {"a": a.id, "b": result}, provision = [local_exec("echo " + c.id)])
`)
	x, lister := resource(g, "x"), graph.NewWaitLister(g, nil)
	refers, complete := graph.NewReferences(g).Of(x)
	got := fmt.Sprint(refers, complete, lister.Needs(x), lister.Uses(x))
	if want := "[null_resource.a] true [null_resource.a null_resource.b] [null_resource.c]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestDestroyDepthsOrderResourcesThatWaitInTurns(t *testing.T) {
	g := build(t, `
a, b = null_resource("a"), null_resource("b")
undo = [local_exec("true", when = "destroy")]
one = a.provision("one", undo)
two = b.provision("two", undo, depends_on = [one])
a.provision("three", undo, depends_on = [two])
null_resource("apart", provision = undo)
`)
	got := map[string]int{}
	for task, depth := range g.DestroyDepths() {
		got[task.Spec.Name] = depth
	}
	if !maps.Equal(got, map[string]int{"one": 1, "two": 2, "three": 3}) {
		t.Errorf("got %v", got)
	}
}
