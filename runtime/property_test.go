package runtime_test

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
)

// item is a resource or a task of a random script, with what the language says that it waits for.
type item struct {
	variable, address string
	resource          *item // nil for a resource
	tasks             []*item
	kind              string
	reads             []*item // resources
	dependsOn         []*item // resources and tasks
	results           []*item // tasks
	image, size       int
	createFirst       bool
	destroyStep       bool
	inRollout         bool
}

type randomScript struct {
	random *rand.Rand
	items  []*item
}

func newRandomScript(seed uint64) *randomScript {
	s := &randomScript{random: rand.New(rand.NewPCG(seed, 1))}
	for range 4 + s.random.IntN(22) {
		s.addItem()
	}
	return s
}

func (s *randomScript) pick(most int, keep func(*item) bool) []*item {
	pool := slices.DeleteFunc(slices.Clone(s.items), func(it *item) bool { return !keep(it) })
	s.random.Shuffle(len(pool), func(i, j int) { pool[i], pool[j] = pool[j], pool[i] })
	return pool[:min(len(pool), s.random.IntN(most+1))]
}

func isResource(it *item) bool { return it.resource == nil }
func isTask(it *item) bool     { return it.resource != nil }

func (s *randomScript) addItem() {
	it := &item{variable: fmt.Sprintf("v%d", len(s.items))}
	most := 2
	if s.random.IntN(8) == 0 {
		most = 12
	}
	it.reads = s.pick(most, isResource)
	if s.random.IntN(5) == 0 {
		it.dependsOn, it.results = s.pick(1, func(*item) bool { return true }), s.pick(1, isTask)
	}
	if owner := s.pick(3, isResource); len(owner) > 0 && s.random.IntN(4) > 0 {
		it.resource, it.address = owner[0], owner[0].address+":"+it.variable
		it.destroyStep, it.inRollout = s.random.IntN(3) == 0, s.random.IntN(6) == 0
		owner[0].tasks = append(owner[0].tasks, it)
	} else {
		it.kind = []string{"fake_box", "fake_box", "null_resource"}[s.random.IntN(3)]
		it.address, it.createFirst = it.kind+"."+it.variable, s.random.IntN(5) == 0
	}
	s.items = append(s.items, it)
}

// mutate changes some items, and drops the last few.
func (s *randomScript) mutate() {
	for _, it := range s.pick(3, func(*item) bool { return true }) {
		it.image += s.random.IntN(2)
		it.size += s.random.IntN(2)
	}
	for range min(s.random.IntN(4), len(s.items)-1) {
		last := s.items[len(s.items)-1]
		if s.items = s.items[:len(s.items)-1]; isTask(last) {
			last.resource.tasks = last.resource.tasks[:len(last.resource.tasks)-1]
		}
	}
	for range s.random.IntN(3) {
		s.addItem()
	}
}

func list(items []*item, suffix string) string {
	var parts []string
	for _, it := range items {
		parts = append(parts, it.variable+suffix)
	}
	return "[" + strings.Join(parts, ", ") + "]"
}

func (s *randomScript) String() string {
	text := "turns = rollout(batch = 1, max_failures = 99)\n"
	for _, it := range s.items {
		inputs := fmt.Sprintf(`" ".join(%s + %s)`, list(it.reads, ".id"), list(it.results, ".stdout[:8]"))
		common := "depends_on = " + list(it.dependsOn, "")
		lifecycle := fmt.Sprintf(`lifecycle = {"create_before_destroy": %s}`, map[bool]string{true: "True", false: "False"}[it.createFirst])
		switch {
		case isTask(it):
			steps := fmt.Sprintf(`remote_exec("%s %d " + %s)`, it.variable, it.size, inputs)
			if it.destroyStep {
				steps += fmt.Sprintf(`, remote_exec("undo %s", when = "destroy")`, it.variable)
			}
			if it.inRollout {
				common += ", rollout = turns"
			}
			text += fmt.Sprintf("%s = %s.provision(%q, [%s], %s)\n", it.variable, it.resource.variable, it.variable, steps, common)
		case it.kind == "null_resource":
			text += fmt.Sprintf("%s = null_resource(%q, triggers = {\"i\": %d, \"in\": %s}, connection = ssh(\"fixed\"), %s, %s)\n",
				it.variable, it.variable, it.image, inputs, common, lifecycle)
		default:
			place := []string{`image = "%d" + %s`, `image = %d, links = %s`}[it.variable[len(it.variable)-1]%2]
			text += fmt.Sprintf("%s = fake.box(%q, label = %q, size = %d, "+place+", connection = lambda self: ssh(self.ip), %s, %s)\n",
				it.variable, it.variable, it.variable, it.size, it.image, inputs, common, lifecycle)
		}
	}
	return text
}

// waits returns what an item waits for with no exception, and the tasks that it waits for by reading.
func (it *item) waits() (always, byReading []*item) {
	always = slices.Concat(it.reads, it.dependsOn, it.results)
	for _, other := range it.dependsOn {
		always = append(always, other.tasks...)
	}
	if isTask(it) {
		always = slices.Concat(always, []*item{it.resource}, it.resource.tasks[:slices.Index(it.resource.tasks, it)])
	}
	for _, other := range it.reads {
		if other != it.resource {
			byReading = append(byReading, other.tasks...)
		}
	}
	return always, byReading
}

func (it *item) upstream(found map[*item]bool, byReadingToo bool) map[*item]bool {
	always, byReading := it.waits()
	if byReadingToo {
		always = append(always, byReading...)
	}
	for _, other := range always {
		if !found[other] {
			found[other] = true
			other.upstream(found, byReadingToo)
		}
	}
	return found
}

func (s *randomScript) hasHardCycle() bool {
	return slices.ContainsFunc(s.items, func(it *item) bool { return it.upstream(map[*item]bool{}, false)[it] })
}

func eventIndex(events []runtime.Event, kind runtime.EventKind, address string) int {
	return slices.IndexFunc(events, func(event runtime.Event) bool { return event.Kind == kind && event.Address == address })
}

func seeds() uint64 {
	if os.Getenv("STARPROV_TEST_FULL") != "" {
		return 2000
	}
	return 60
}

func forRandomScripts(t *testing.T, test func(*testing.T, *world, *randomScript)) {
	for seed := range seeds() {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			w, script := newWorld(t), newRandomScript(seed)
			if !script.hasHardCycle() {
				test(t, w, script)
				return
			}
			_, err := w.tryApply(script.String(), runtime.Options{})
			expectError(t, err, "wait for each other")
			expect(t, strings.Join(w.log, ""), "")
		})
	}
}

func TestNothingStartsBeforeWhatItWaitsFor(t *testing.T) {
	forRandomScripts(t, func(t *testing.T, w *world, script *randomScript) {
		w.apply(script.String())
		for _, it := range script.items {
			always, byReading := it.waits()
			for _, task := range byReading {
				if !task.upstream(map[*item]bool{}, true)[it] { // else they are one group
					always = append(always, task)
				}
			}
			started := eventIndex(w.events, runtime.Started, it.address)
			for _, other := range always {
				if finished := eventIndex(w.events, runtime.Finished, other.address); finished < 0 || started < finished {
					t.Fatalf("%s started before %s finished\n%s", it.address, other.address, script)
				}
			}
		}
	})
}

func TestFailureStopsOnlyItsDependents(t *testing.T) {
	forRandomScripts(t, func(t *testing.T, w *world, script *randomScript) {
		tasks := slices.DeleteFunc(slices.Clone(script.items), isResource)
		if len(tasks) == 0 {
			return
		}
		victim := tasks[script.random.IntN(len(tasks))]
		w.failWhen = func(entry string) bool { return strings.Contains(entry, ": "+victim.variable+" ") }
		result, err := w.tryApply(script.String(), runtime.Options{})
		if !errors.Is(err, runtime.ErrIncomplete) || len(result.Failed) != 1 || result.Failed[0].Address != victim.address {
			t.Fatalf("want only %s to fail; got %v\n%s", victim.address, err, failuresOf(result))
		}
		for _, it := range script.items {
			ran := eventIndex(w.events, runtime.Started, it.address) >= 0
			if !ran && !it.upstream(map[*item]bool{}, true)[victim] || ran && it.upstream(map[*item]bool{}, false)[victim] {
				t.Fatalf("%s: ran = %v after %s failed\n%s", it.address, ran, victim.address, script)
			} else if ran == slices.Contains(result.Failed[0].HeldBack, it.address) {
				t.Fatalf("%s: ran = %v, and held back are %v", it.address, ran, result.Failed[0].HeldBack)
			}
		}
		w.failWhen = nil
		w.apply(script.String())
	})
}

func TestChangesConvergeAndDestroyLeavesNothing(t *testing.T) {
	forRandomScripts(t, func(t *testing.T, w *world, script *randomScript) {
		w.during = w.checkHostExists
		w.apply(script.String())
		for range 3 {
			if script.mutate(); script.hasHardCycle() {
				break
			}
			if _, err := w.tryPlan(script.String(), runtime.Options{}); err != nil && strings.Contains(err.Error(), "this rollout cannot") {
				break
			}
			// A replacement that is not certain yet may turn out to be one that the rollout refuses.
			if _, err := w.tryApply(script.String(), runtime.Options{}); err != nil {
				expectError(t, err, "this rollout cannot")
				break
			}
			expect(t, w.plan(script.String(), runtime.Options{}), "")
			boxes := slices.DeleteFunc(slices.Clone(script.items), func(it *item) bool { return it.kind != "fake_box" })
			if len(w.boxes) != len(boxes) {
				t.Fatalf("%d boxes exist, and %d are declared\n%s", len(w.boxes), len(boxes), script)
			}
		}
		w.during = func(entry string) {
			w.checkHostExists(entry)
			w.checkUnused(entry)
		}
		w.apply("")
		expect(t, fmt.Sprint(len(w.boxes), w.stored()), "0")
	})
}

// checkHostExists fails a command that goes to a box that is gone.
func (w *world) checkHostExists(entry string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	if name, _, isCommand := strings.Cut(entry, ": "); isCommand && name != "fixed" && w.boxes[name].IsNull() {
		w.t.Errorf("%q went to a host that does not exist", entry)
	}
}

// checkUnused fails the deletion of a box that another one still refers to.
func (w *world) checkUnused(entry string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	id, isDelete := strings.CutPrefix(entry, "delete ")
	for other, box := range w.boxes {
		refers := strings.Fields(box.Get("links").AsString() + " " + strings.TrimLeft(box.Get("image").AsString(), "0123456789"))
		if isDelete && slices.Contains(refers, id) {
			w.t.Errorf("%s was deleted while %s referred to it", id, other)
		}
	}
}
