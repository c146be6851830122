package engine

import (
	"slices"
	"testing"

	"github.com/starprov/starprov/runtime/event"
	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/graph"
	"github.com/starprov/starprov/runtime/internal/localfs"
	"github.com/starprov/starprov/runtime/internal/report"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// The engine as a whole is tested by the model, in ../modeltest. These are the parts that need no round.

func TestAMarkKeepsTheFirstRealCause(t *testing.T) {
	first, second := &event.Failure{Address: "a"}, &event.Failure{Address: "b"}
	var m mark
	for _, from := range []mark{
		{failure: report.Interrupted, writers: localfs.LocalWork},
		{postponed: true},
		{failure: first, writers: localfs.RemoteWork},
		{failure: second},
	} {
		m.inherit(&from)
	}
	if m.failure != first || m.writers != localfs.LocalWork || !m.postponed || m.leftOut {
		t.Errorf("got %+v", m)
	}
}

func TestAModuleCoversItsTasksOnOtherMachines(t *testing.T) {
	const task, module address.Address = "instance.web:agent", "monitoring"
	for _, c := range []struct {
		options Options
		want    bool
	}{
		{Options{}, true},
		{Options{Targets: []string{"monitoring"}}, true},
		{Options{Targets: []string{"instance.db"}}, false},
		{Options{Excludes: []string{"monitoring"}}, false},
		{Options{Targets: []string{"instance.web"}, Excludes: []string{"monitoring"}}, false},
	} {
		if got := c.options.chooses(task, module); got != c.want {
			t.Errorf("targets %v, excludes %v: got %v", c.options.Targets, c.options.Excludes, got)
		}
	}
}

func TestANameIsFoundAtAnyDepthOfAValue(t *testing.T) {
	held := value.MapFrom([]string{"ids"}, []value.Value{value.List(value.Int(1), value.String("arn:subnet/s-1"))})
	for name, want := range map[string]bool{"s-1": true, "s-2": false, "ids": false} {
		if got := holdsText(held, name); got != want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestManyLateModulesAreWaitedForTogether(t *testing.T) {
	for modules, wantGroups := range map[int]int{3: 3, 200: 1} {
		machines := make([]*program.Resource, 100)
		r := &round{}
		for i := range modules {
			spec := &program.Module{Provisions: machines}
			r.late = append(r.late, &moduleNode{Module: &graph.Module{Spec: spec, TasksBefore: i}})
		}
		if got := len(lateProvisioners(r)); got != wantGroups {
			t.Errorf("%d modules: %d groups, want %d", modules, got, wantGroups)
		}
	}
}

func TestATaskWaitsForTheLateModulesWrittenBeforeIt(t *testing.T) {
	var group provisioners
	for _, tasksBefore := range []int{1, 1, 3} {
		group.modules = append(group.modules, &moduleNode{Module: &graph.Module{TasksBefore: tasksBefore}})
	}
	var got []int
	for order := range 4 {
		got = append(got, group.writtenBefore(&taskNode{Task: &graph.Task{Order: order}}))
	}
	if want := []int{0, 2, 2, 3}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
