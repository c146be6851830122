package runtime_test

import (
	"context"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
)

// notes is a kind of step that keeps the text of each of its steps.
type notes struct {
	local bool
	taken []string
}

func (n *notes) Local() bool                        { return n.local }
func (*notes) Check(runtime.Value) error            { return nil }
func (*notes) Title(arguments runtime.Value) string { return arguments.Get("text").String() }

func (n *notes) Run(_ context.Context, call runtime.StepCall) (bool, error) {
	n.taken = append(n.taken, call.Arguments.Get("text").AsString())
	return true, nil
}

func (n *notes) options() runtime.Options {
	return runtime.Options{Steps: map[runtime.StepKind]runtime.StepRunner{"note": n}}
}

// noting returns a program whose one task notes text, and notes "bye" on destroy.
func noting(t *testing.T, text string) *runtime.Program {
	note := func(text string, onDestroy bool) *runtime.Step {
		arguments := runtime.Map(runtime.Field{Key: "text", Value: runtime.String(text)})
		return &runtime.Step{Kind: "note", Arguments: runtime.Const(arguments), OnDestroy: onDestroy}
	}
	resource := &runtime.Resource{Type: runtime.TypeNull, Name: "a"}
	task := &runtime.Task{Resource: resource, Name: "t", Steps: []*runtime.Step{note(text, false), note("bye", true)}}
	return &runtime.Program{Dir: t.TempDir(), Declarations: runtime.Declarations{Resources: []*runtime.Resource{resource}, Tasks: []*runtime.Task{task}}}
}

func TestAddedKindOfStepRunsOnChangeAndFromStateAlone(t *testing.T) {
	kind, store := &notes{local: true}, state.NewMemory()
	for _, text := range []string{"one", "one", "two"} {
		if _, err := runtime.Apply(t.Context(), noting(t, text), store, kind.options()); err != nil {
			t.Fatal(err)
		}
	}
	empty := &runtime.Program{Dir: t.TempDir()}
	_, err := runtime.Apply(t.Context(), empty, store, runtime.Options{})
	expectError(t, err, `the destroy steps of null_resource.a:t cannot be read: there is no kind of step "note"`, "state rm null_resource.a:t")
	if _, err := runtime.Apply(t.Context(), empty, store, kind.options()); err != nil {
		t.Fatal(err)
	}
	expect(t, strings.Join(kind.taken, " "), "one two bye")
}

func TestSavedPlanIsBoundToAnAddedStep(t *testing.T) {
	kind, store := &notes{local: true}, state.NewMemory()
	options := kind.options()
	plan, err := runtime.MakePlan(t.Context(), noting(t, "one"), store, options)
	if err != nil {
		t.Fatal(err)
	}
	options.Saved = plan.Save()
	_, err = runtime.Apply(t.Context(), noting(t, "one"), store, runtime.Options{Saved: options.Saved})
	expectError(t, err, `there is no kind of step "note"`)
	_, err = runtime.Apply(t.Context(), noting(t, "other"), store, options)
	expectError(t, err, "the saved plan no longer holds")
	if _, err := runtime.Apply(t.Context(), noting(t, "one"), store, options); err != nil {
		t.Fatal(err)
	}
	expect(t, strings.Join(kind.taken, " "), "one")
}

func TestAddedStepNeedsAConnectionUnlessItIsLocal(t *testing.T) {
	expectError(t, runtime.Check(t.Context(), noting(t, "one"), new(notes).options()), "note needs a connection")
	kind := &notes{local: true}
	simulation, err := runtime.Simulate(t.Context(), noting(t, "one"), runtime.Mocks{Steps: kind.options().Steps})
	if err != nil || len(simulation.Tasks) != 1 || len(kind.taken) > 0 {
		t.Errorf("%+v, %v; it ran %q", simulation, err, kind.taken)
	}
}
