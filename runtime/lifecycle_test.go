package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
)

const webScript = `
build = null_resource("build", connection = ssh("ci")).provision("make", [remote_exec("make %s")])
web = fake.box("web", label = "web", image = build.stdout[:6], connection = lambda self: ssh(self.ip), lifecycle = %s,
    provision = [remote_exec("start"), remote_exec("stop", when = "destroy")])
fake.box("dns", label = "dns", links = web.id)
`

func TestReplacementDeletesFirstAndRunsDestroyStepsOnTheOldMachine(t *testing.T) {
	w := newWorld(t)
	expect(t, w.apply(fmt.Sprintf(webScript, "1", "{}")), "ci: make 1; create web#1; web#1: start; create dns#2")
	expect(t, w.apply(fmt.Sprintf(webScript, "2", "{}")), "ci: make 2; web#1: stop; delete web#1; create web#3; web#3: start; update dns#2")
	expect(t, w.apply(""), "delete dns#2; web#3: stop; delete web#3")
}

func TestCreateBeforeDestroyKeepsTheOldLifeUntilNothingReadsIt(t *testing.T) {
	const first = `{"create_before_destroy": True}`
	w := newWorld(t)
	w.apply(fmt.Sprintf(webScript, "1", first))
	w.failWhen = func(entry string) bool { return entry == "web#3: start" }
	if _, err := w.tryApply(fmt.Sprintf(webScript, "2", first), runtime.Options{}); !errors.Is(err, runtime.ErrIncomplete) {
		t.Fatal(err)
	}
	expect(t, strings.Join(w.log, "; "), "ci: make 2; create web#3; web#3: start")
	w.failWhen = nil
	expect(t, w.apply(fmt.Sprintf(webScript, "2", first)), "web#3: start; update dns#2; web#1: stop; delete web#1")
}

func TestCreateBeforeDestroyKeepsTheOldLifeForWhatIsLeftOut(t *testing.T) {
	const first = `{"create_before_destroy": True}`
	w := newWorld(t)
	w.apply(fmt.Sprintf(webScript, "1", first))
	for _, step := range [][2]string{{"fake_box.web:main", "ci: make 2; create web#3"}, {"fake_box.dns", "web#3: start"}} {
		if _, err := w.tryApply(fmt.Sprintf(webScript, "2", first), runtime.Options{Excludes: step[:1]}); err != nil {
			t.Fatal(err)
		}
		expect(t, strings.Join(w.log, "; "), step[1])
	}
	expect(t, w.apply(fmt.Sprintf(webScript, "2", first)), "update dns#2; web#1: stop; delete web#1")
}

func TestLeftOverLifeIsNotMistakenForTheReplacement(t *testing.T) {
	const script = `fake.box("web", label = "web", image = "%s", lifecycle = {"create_before_destroy": %s})`
	w := newWorld(t)
	w.apply(fmt.Sprintf(script, "1", "True"))
	w.failWhen = func(entry string) bool { return entry == "delete web#1" }
	if _, err := w.tryApply(fmt.Sprintf(script, "2", "True"), runtime.Options{}); !errors.Is(err, runtime.ErrIncomplete) {
		t.Fatal(err)
	}
	w.failWhen = nil
	expect(t, w.apply(fmt.Sprintf(script, "1", "False")), "delete web#2; create web#3; delete web#1")
	expect(t, w.plan(fmt.Sprintf(script, "1", "False"), runtime.Options{}), "")
}

func TestReplacementThatTurnsOutNeedlessCostsNoMachine(t *testing.T) {
	w := newWorld(t)
	w.apply(fmt.Sprintf(webScript, "1", "{}"))
	script := fmt.Sprintf(webScript, "1 again", "{}")
	expect(t, w.plan(script, runtime.Options{}), "run null_resource.build:make; replace fake_box.web; may_run fake_box.web:main; update fake_box.dns")
	expect(t, w.apply(script), "ci: make 1 again")
}

func TestFailedBuildCostsNoMachine(t *testing.T) {
	w := newWorld(t)
	w.apply(fmt.Sprintf(webScript, "1", "{}"))
	w.failWhen = func(entry string) bool { return entry == "ci: make 2" }
	result, _ := w.tryApply(fmt.Sprintf(webScript, "2", "{}"), runtime.Options{})
	expect(t, strings.Join(w.log, "; "), "ci: make 2")
	expect(t, fmt.Sprint(result.Failed[0].HeldBack), "[fake_box.dns fake_box.web fake_box.web:main]")
}

func TestLostMachineSkipsItsRemoteDestroySteps(t *testing.T) {
	w := newWorld(t)
	w.apply(fmt.Sprintf(webScript, "1", "{}"))
	delete(w.boxes, "web#1")
	expect(t, w.apply(fmt.Sprintf(webScript, "1", `{"prevent_destroy": True}`)), "create web#3; web#3: start; update dns#2")
	if at := eventIndex(w.events, runtime.Warning, "fake_box.web"); at < 0 || !strings.Contains(w.events[at].Diagnostic.Summary, "machine is gone") {
		t.Fatal("no warning says that the step was skipped")
	}
}

func TestNoDestroyStepGoesToALostMachineWhoseProviderMustWait(t *testing.T) {
	const script = `
login = null_resource("login", connection = ssh("ci")).provision("get", [remote_exec("login %d")])
web = provider("fake", alias = "late", token = login.stdout).box("web", label = "web")
`
	const user = `null_resource("user", connection = ssh(web.ip), provision = [remote_exec("join"), remote_exec("leave", when = "destroy")])`
	for _, isLost := range []bool{false, true} {
		w := newWorld(t)
		w.apply(fmt.Sprintf(script, 1) + user)
		if isLost {
			clear(w.boxes)
		}
		if log := w.apply(fmt.Sprintf(script, 2)); strings.Contains(log, "leave") == isLost || strings.Contains(log, "create web") != isLost {
			t.Errorf("lost %t: %s", isLost, log)
		}
	}
}

func TestPreventDestroyOutlivesTheCode(t *testing.T) {
	w := newWorld(t)
	w.apply(`fake.box("db", label = "db")`)
	w.apply(`fake.box("db", label = "db", lifecycle = {"prevent_destroy": True})`)
	_, err := w.tryPlan("", runtime.Options{})
	expectError(t, err, "fake_box.db has prevent_destroy", "state rm")
}

func TestRenameWithoutMovedDeletesBeforeItCreates(t *testing.T) {
	w := newWorld(t)
	w.apply(`fake.box("old", label = "x")`)
	expect(t, w.apply(`fake.box("new", label = "x")`), "delete x#1; create x#2")
}

func TestMovedKeepsTheOrderOfDeletion(t *testing.T) {
	w := newWorld(t)
	w.apply(`fake.box("b", label = "b", links = fake.box("a", label = "a").id)`)
	if _, err := runtime.MoveInState(t.Context(), w.store, "fake_box.a", "m/fake_box.z", runtime.Options{}); err != nil {
		t.Fatal(err)
	}
	w.failWhen = func(entry string) bool { return entry == "delete b#2" }
	result, _ := w.tryApply("", runtime.Options{})
	expect(t, fmt.Sprint(w.log, result.Failed[0].HeldBack), "[delete b#2] [m/fake_box.z]")
}

func TestDetachesBeforeDeleting(t *testing.T) {
	w := newWorld(t)
	w.apply(`fake.box("web", label = "web", links = fake.box("group", label = "group").id)`)
	expect(t, w.apply(`fake.box("web", label = "web")`), "update web#2; delete group#1")
}

func TestDestroyTargetsAndExcludes(t *testing.T) {
	const script = `
a = fake.box("a", label = "a")
b = fake.box("b", label = "b", links = a.id)
fake.box("c", label = "c", links = b.id)`
	w := newWorld(t)
	w.apply(script)
	expect(t, w.plan(script, runtime.Options{Destroy: true, Targets: []string{"*.b"}}), "delete fake_box.c; delete fake_box.b")
	expect(t, w.plan(script, runtime.Options{Destroy: true, Excludes: []string{"*.b"}}), "delete fake_box.c")
	_, err := w.tryPlan(script, runtime.Options{Destroy: true, Excludes: []string{"fake_box.bb"}})
	expectError(t, err, "matches nothing", "did you mean fake_box.b?")
}

const rollingScript = `
turns = rollout()
nodes = [fake.box(n, label = n, image = %d, connection = lambda self: ssh(self.ip)) for n in ["a", "b"]]
for node in nodes:
    node.provision("up", [remote_exec("up" + %s)], rollout = turns)
for name, node in zip(["ra", "rb"], nodes):
    fake.box(name, label = name, image = node.id)
`

func TestTurnCoversReplacingTheMachineAndWhatHangsOnIt(t *testing.T) {
	w := newWorld(t)
	if _, err := w.tryApply(fmt.Sprintf(rollingScript, 1, `""`), runtime.Options{Parallelism: 1}); err != nil {
		t.Fatal(err)
	}
	w.failWhen = func(entry string) bool { return strings.HasSuffix(entry, ": up") }
	_, _ = w.tryApply(fmt.Sprintf(rollingScript, 2, `""`), runtime.Options{})
	expect(t, strings.Join(w.log, "; "), "delete ra#3; delete a#1; create a#5; a#5: up")
}

func TestRolloutOfMembersThatReadOneAnotherCannotReplaceThem(t *testing.T) {
	const peers = `" ".join([n.ip for n in nodes])`
	w := newWorld(t)
	w.apply(fmt.Sprintf(rollingScript, 1, peers))
	_, err := w.tryPlan(fmt.Sprintf(rollingScript, 2, peers), runtime.Options{})
	expectError(t, err, "main.star:3:", "this rollout cannot replace its machines")
}

const lateScript = `
names = null_resource("n", connection = ssh("h")).provision("list", [remote_exec(%q)])
def boxes(names):
    return {"ids": [fake.box(name, label = name).id for name in names.split(",")]}
output("ids", module("m", boxes, late = True, names = names.stdout).ids)
`

func TestDeferredWorkDeletesOnlyWhenApprovedAgain(t *testing.T) {
	w := newWorld(t)
	expect(t, w.plan(fmt.Sprintf(lateScript, "a"), runtime.Options{}), "create null_resource.n; run null_resource.n:list; deferred m; output ids")
	expect(t, w.apply(fmt.Sprintf(lateScript, "a")), "h: a; create a#1")

	result, err := w.tryApply(fmt.Sprintf(lateScript, "b"), runtime.Options{})
	if !errors.Is(err, runtime.ErrIncomplete) {
		t.Fatal(err)
	}
	expect(t, strings.Join(w.log, "; ")+"\n"+failuresOf(result), "h: b; create b#2\nleft over: delete m/fake_box.a\n")
	expect(t, w.apply(fmt.Sprintf(lateScript, "b")), "delete a#1")

	asked := 0
	_, err = w.tryApply(fmt.Sprintf(lateScript, "c"), runtime.Options{Approve: func(context.Context, *runtime.Plan) error { asked++; return nil }})
	expect(t, fmt.Sprint(err, asked, w.log), "<nil> 2 [h: c delete b#2 create c#3]")
}

func TestProviderThatPointsElsewhereLosesNoRecord(t *testing.T) {
	const script = `provider("fake", alias = %q, region = %q).box("a", label = "a")`
	w := newWorld(t)
	w.apply(fmt.Sprintf(script, "main", "east"))
	expect(t, w.apply(fmt.Sprintf(script, "renamed", "east")), "")
	expect(t, w.apply(fmt.Sprintf(script, "renamed", "west")), "delete a#1; create a#2")
	expect(t, w.apply(`provider("fake", alias = "renamed", region = "north")`), "delete a#2")
}

func TestMissingFileIsAnErrorUnlessSomethingLocalMayBuildIt(t *testing.T) {
	const script = `
web = instance("web", ssh("h"))
web.provision("first", [%s("true")])
web.provision("second", [file("x", source = "typo")])`
	w := newWorld(t)
	_, err := w.tryPlan(fmt.Sprintf(script, "remote_exec"), runtime.Options{})
	expectError(t, err, "main.star:5:", "typo does not exist")
	expect(t, w.plan(fmt.Sprintf(script, "local_exec"), runtime.Options{}), "create instance.web; run instance.web:first; run instance.web:second")
}

func TestFileEditedAfterThePlanIsNotSent(t *testing.T) {
	w := newWorld(t)
	w.write("config", "reviewed")
	result, _ := w.tryApply(`instance("web", ssh("h"), provision = [file("x", source = "config")])`, runtime.Options{
		Approve: func(context.Context, *runtime.Plan) error { w.write("config", "never reviewed"); return nil },
	})
	expectError(t, result.Failed[0].Diagnostic, "config has changed since the plan was made")
	expect(t, strings.Join(w.log, ""), "")
}

func TestFileBehindARemoteTaskIsShownAndBound(t *testing.T) {
	const script = `
web = instance("web", ssh("h"))
web.provision("install", [remote_exec(%q)])
web.provision("release", [file("x", source = "config")])`
	w := newWorld(t)
	w.write("config", "reviewed")
	plan, err := w.tryPlan(fmt.Sprintf(script, "one"), runtime.Options{})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, plan.Changes[2].Steps[0].Text, "reviewed")
	saved := plan.Save()
	w.write("config", "never reviewed")
	_, err = w.tryApply(fmt.Sprintf(script, "one"), runtime.Options{Saved: saved})
	expectError(t, err, "instance.web:release: its files or values have changed")

	w.apply(fmt.Sprintf(script, "one"))
	expect(t, w.plan(fmt.Sprintf(script, "two"), runtime.Options{}), "run instance.web:install; may_run instance.web:release")
	w.during = func(string) { w.write("config", "written by the task") }
	expect(t, w.apply(fmt.Sprintf(script, "two")), "h: two; h: x=written by the task")
}

func TestCrashWhileReadingStopsOnlyWhatWaitsForThatResource(t *testing.T) {
	const script = `
broken = fake.box("broken", label = "broken")
fake.box("reader", label = "reader", size = %[1]d, links = [broken.id])
fake.box("unrelated", label = "unrelated", size = %[1]d)`
	w := newWorld(t)
	if _, err := w.tryApply(fmt.Sprintf(script, 1), runtime.Options{Parallelism: 1}); err != nil {
		t.Fatal(err)
	}
	w.crashOver = "broken"
	for _, round := range []struct{ script, effects string }{{fmt.Sprintf(script, 2), "update unrelated#3"}, {"", "delete reader#2; delete unrelated#3"}} {
		result, err := w.tryApply(round.script, runtime.Options{Parallelism: 1})
		expect(t, fmt.Sprint(err, " ", len(result.Failed), " ", result.Failed[0].Address), "not everything was applied 1 fake_box.broken")
		expect(t, strings.Join(w.log, "; "), round.effects)
	}
}

func TestListDiffPassesOverItemsThatStay(t *testing.T) {
	const script = `fake.box("a", label = "a", links = %s)`
	for after, want := range map[string]string{
		`["new", "a", "b", "c"]`: `links.0: None -> "new"`,
		`["a", "c"]`:             `links.1: "b" -> None`,
		`["a", "x", "c"]`:        `links.1: "b" -> "x"`,
		`["b", "a", "c"]`:        `links.0: "a" -> None; links.1: None -> "a"`,
	} {
		w := newWorld(t)
		w.apply(fmt.Sprintf(script, `["a", "b", "c"]`))
		plan, err := w.tryPlan(fmt.Sprintf(script, after), runtime.Options{})
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, change := range plan.Changes[0].Attributes {
			got = append(got, fmt.Sprintf("%s: %s -> %s", change.Path, change.Before, change.After))
		}
		expect(t, strings.Join(got, "; "), want)
	}
}
