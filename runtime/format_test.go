package runtime_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/starlarkapi"
)

// The files in testdata/format1 were written by the first release. They must never be written again:
// a new format gets a folder of its own.
func openFormat1(t *testing.T) (w *world, script string) {
	w = newWorld(t)
	if err := os.CopyFS(w.dir, os.DirFS(filepath.Join("testdata", "format1"))); err != nil {
		t.Fatal(err)
	}
	w.inputs = []starlarkapi.Input{{Name: "token", Value: runtime.String("format-one-token")}}
	var stored struct {
		Lineage string
		Serial  uint64
		Records map[string]json.RawMessage
	}
	if err := json.Unmarshal([]byte(w.read("records.json")), &stored); err != nil {
		t.Fatal(err)
	}
	snapshot := &state.Snapshot{Lineage: stored.Lineage, Serial: stored.Serial, Records: map[string][]byte{}}
	for key, record := range stored.Records {
		snapshot.Records[key] = record
	}
	store := state.NewMemory()
	if err := store.Import(t.Context(), state.ThisProcess("test"), 0, snapshot, false); err != nil {
		t.Fatal(err)
	}
	w.store = store
	inventory, err := runtime.Inspect(t.Context(), store, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, resource := range inventory.Resources {
		if resource.Type == "fake_box" {
			w.boxes[resource.Attributes.Get("id").AsString()] = resource.Attributes
		}
	}
	return w, w.read("script.star")
}

func (w *world) read(name string) string {
	w.t.Helper()
	text, err := os.ReadFile(filepath.Join(w.dir, name))
	if err != nil {
		w.t.Fatal(err)
	}
	return string(text)
}

func TestRecordsOfFormat1RerunNothingAndDestroyInOrder(t *testing.T) {
	w, script := openFormat1(t)
	expect(t, w.plan(script, runtime.Options{}), "")
	w.write("farewell.txt", "edited since")
	w.inputs = nil
	if _, err := w.tryApply("", runtime.Options{Parallelism: 1, Undeclared: func(string) (string, bool) { return "format-one-token", true }}); err != nil {
		t.Fatal(err)
	}
	expect(t, strings.Join(w.log[:4], "; "), "app#10: bye=farewell\n; app#10: leave format-one-token; app#10: leave FORMAT-ONE-TOKEN; delete app#10")
	expect(t, strings.TrimSpace(strings.Join(w.log[4:], " ")), "delete n0#1 delete n1#2 delete n2#3 delete n3#4 delete n4#5 delete n5#6 delete n6#7 delete n7#8 delete n8#9")
}

func TestSavedPlanOfFormat1Applies(t *testing.T) {
	w, script := openFormat1(t)
	saved, err := runtime.ParseSavedPlan([]byte(w.read("plan.json")))
	if err != nil {
		t.Fatal(err)
	}
	w.inputs = append(w.inputs, starlarkapi.Input{Name: saved.Variables[0].Key, Value: saved.Variables[0].Value})
	result, err := w.tryApply(script, runtime.Options{Saved: saved})
	if err != nil {
		t.Fatal(err, failuresOf(result))
	}
	slices.Sort(w.log)
	expect(t, strings.Join(w.log, "; "), "plain: release 2; update app#10")
}

func TestCorrectedScriptOfTheStandardLibraryRerunsNothing(t *testing.T) {
	const script = `load("@std//packages.star", "package")
instance("web", ssh("h"), provision = [package("curl")])`
	w := newWorld(t)
	w.apply(script)
	program := w.program(script)
	step := program.Tasks[0].Steps[0]
	arguments, _ := step.Arguments.Constant()
	var fields []runtime.Field
	for name, value := range arguments.Fields() {
		if name == "commands" {
			value = runtime.String("corrected")
		}
		fields = append(fields, runtime.Field{Key: name, Value: value})
	}
	step.Arguments = runtime.Const(runtime.Map(fields...))
	if plan, err := runtime.MakePlan(t.Context(), program, w.store, w.options(runtime.Options{})); err != nil || !plan.Empty() {
		t.Fatalf("got the plan %+v and the error %v", plan, err)
	}
}
