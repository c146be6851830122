package faulttest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/runtime/state"
)

// A goal is what one run is asked to bring about.
type goal struct {
	name    string
	design  design
	program *runtime.Program
	destroy bool
}

// TestCrashAtEveryCommit takes random scripts from nothing, through an edit, to destruction. It stops
// each of those runs just before and just after each commit. Then someone runs it again, or goes back
// to the script before, or destroys everything.
func TestCrashAtEveryCommit(t *testing.T) {
	seeds := uint64(6)
	if need.IsFull() {
		seeds = 100
	}
	for seed := range seeds {
		t.Run(fmt.Sprint("seed", seed), func(t *testing.T) {
			t.Parallel()
			random := rand.New(rand.NewPCG(seed, 0))
			first := randomDesign(random)
			second := first.edited(random)
			create := goal{name: "create", design: first, program: evaluate(t, first.script())}
			edit := goal{name: "edit", design: second, program: evaluate(t, second.script())}
			destroy := goal{name: "destroy", program: edit.program, destroy: true}
			empty := goal{name: "empty script", program: evaluate(t, "")}
			defer func() {
				if t.Failed() {
					t.Logf("create:\n%s\nedit:\n%s", first.script(), second.script())
				}
			}()
			s := scene{T: t, world: &world{store: state.NewMemory(), things: map[string]*realThing{}, recovers: seed%2 == 0}, parallelism: []int{1, 1, 8}[seed%3]}
			s.crashEverywhere(create, create, edit, empty)
			s.crashEverywhere(edit, edit, create, destroy)
			s.crashEverywhere(destroy, destroy, edit)
		})
	}
}

// scene is a world, and the story of how it came about.
type scene struct {
	*testing.T
	*world
	parallelism int
	story       string
	warnings    []string
}

func (s *scene) failf(format string, args ...any) {
	s.Helper()
	s.Fatalf("%s: %s\nwarnings: %q", s.story, fmt.Sprintf(format, args...), s.warnings)
}

func (s *scene) branch(story string) *scene {
	twin, err := s.clone(s.Context())
	must(s.T, err)
	return &scene{T: s.T, world: twin, parallelism: s.parallelism, story: s.story + story}
}

func (s *scene) options(p *process, g goal) runtime.Options {
	return runtime.Options{
		Providers: map[string]runtime.ProviderFactory{"world": p.newProvider}, Communicators: map[string]runtime.Communicator{"ssh": p.connect},
		Destroy: g.destroy, Parallelism: s.parallelism,
		Approve: func(_ context.Context, plan *runtime.Plan) error {
			for _, warning := range plan.Warnings {
				s.warnings = append(s.warnings, warning.Address+" "+warning.Error())
			}
			return nil
		},
	}
}

// apply reports whether the run crashed.
func (s *scene) apply(g goal, commits int, lastLands bool) bool {
	ctx, end := context.WithCancel(s.Context())
	defer end()
	p := &process{world: s.world, commitsLeft: commits, lastLands: lastLands, end: end}
	result, err := runtime.Apply(ctx, g.program, mortalStore{s.store, p}, s.options(p, g))
	if err != nil && !p.dead {
		if result != nil && len(result.Failed) > 0 {
			err = fmt.Errorf("%s: %w", result.Failed[0].Address, result.Failed[0].Diagnostic)
		}
		s.failf("%v", err)
	}
	return p.dead
}

// crashEverywhere leaves the scene with g reached.
func (s *scene) crashEverywhere(g goal, afterwards ...goal) {
	point := 0
	for ; ; point++ {
		crashed := s.branch(fmt.Sprintf("%s crashed at commit %d (made: %t)", g.name, point/2, point%2 == 1))
		if !crashed.apply(g, point/2, point%2 == 1) {
			break
		}
		for _, next := range afterwards {
			crashed.branch(", then "+next.name).converge(next, next.name == g.name, s.world)
		}
	}
	if point == 0 {
		s.failf("%s made no commit", g.name)
	}
	s.converge(g, false, s.world)
}

func (s *scene) inventory() []runtime.StoredResource {
	inventory, err := runtime.Inspect(s.Context(), s.store, nil)
	if err != nil {
		s.failf("%v", err)
	}
	return inventory.Resources
}

// converge applies g, and checks every promise. Before is the world as the crashed run found it.
func (s *scene) converge(g goal, repeated bool, before *world) {
	finished := map[[2]string]int{} // the runs of each task recorded as finished, by machine and name
	for _, resource := range s.inventory() {
		id := resource.Attributes.Get("id").AsString()
		for _, task := range resource.Tasks {
			_, name, _ := strings.Cut(task.Address, ":")
			if t := s.things[id]; t != nil && task.Succeeded {
				if t.settings["guarded"] = "yes"; before.things[id] == nil || before.things[id].runs[name] < t.runs[name] {
					finished[[2]string{id, name}] = t.runs[name]
				}
			}
		}
	}
	s.apply(g, -1, false)
	plan, err := runtime.MakePlan(s.Context(), g.program, s.store, s.options(&process{world: s.world}, g))
	if err != nil {
		s.failf("%v", err)
	} else if !plan.Empty() {
		var changes []string
		for _, change := range plan.Changes {
			changes = append(changes, fmt.Sprintf("%s %s: %s", change.Action, change.Address, change.Reason))
		}
		s.failf("the plan after it has %q and the outputs %v", changes, plan.Outputs)
	}
	for key, runs := range finished {
		if t := s.things[key[0]]; repeated && t != nil && t.runs[key[1]] != runs {
			s.failf("%s:%s was recorded as finished, and ran again", t.get("label"), key[1])
		}
	}
	s.checkWorld(g.design)
	for _, t := range s.things {
		delete(t.settings, "guarded")
	}
}

func (s *scene) checkWorld(d design) {
	resources, ids, recorded := s.inventory(), map[string]string{}, map[string]bool{}
	for _, resource := range resources {
		id := resource.Attributes.Get("id").AsString()
		ids[strings.TrimPrefix(resource.Address, "world_thing.")], recorded[id] = id, true
	}
	if len(resources) != len(d) || len(s.wrongs) > 0 {
		s.failf("state has %d resources for %d, and %q", len(resources), len(d), s.wrongs)
	}
	for _, want := range d {
		t := s.things[ids[want.name]]
		if t == nil || t.get("size") != fmt.Sprint(want.size) || t.get("zone") != fmt.Sprint(want.zone) || t.get("parent") != ids[want.parent] {
			s.failf("%+v is really %+v", want, t)
		}
		for i, command := range want.commands {
			if got := t.settings[fmt.Sprint("p", i)]; got != command {
				s.failf("%s:p%d left %q, not %q", want.name, i, got, command)
			}
		}
	}
	for id, t := range s.things {
		told := slices.ContainsFunc(s.warnings, func(warning string) bool { return strings.Contains(warning, t.get("label")) })
		if !recorded[id] && (s.recovers || !told) {
			s.failf("%s was created and forgotten", t.get("label"))
		}
	}
}
