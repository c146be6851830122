package runtime_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
)

func TestInputOfALateModuleCanBeReplaced(t *testing.T) {
	const script = `
web = fake.box("web", label = "web", image = %d, lifecycle = {"create_before_destroy": %s})
module("m", lambda ip: {"id": fake.box("dns", label = "dns", links = ip).id}, late = True, ip = web.ip)`
	for createFirst, want := range map[string]string{
		"False": "delete web#1; create web#3; update dns#2",
		"True":  "create web#3; update dns#2; delete web#1",
	} {
		w := newWorld(t)
		w.apply(fmt.Sprintf(script, 1, createFirst))
		expect(t, w.apply(fmt.Sprintf(script, 2, createFirst)), want)
	}
}

func TestInputOfAProviderCanBeReplacedWhileItsResourcesGo(t *testing.T) {
	const script = `inner = provider("fake", alias = "inner", host = fake.box("web", label = "web", image = %d).ip)` + "\n"
	w := newWorld(t)
	w.apply(fmt.Sprintf(script, 1) + `inner.box("app", label = "app")`)
	_, err := w.tryApply(fmt.Sprintf(script, 2), runtime.Options{Approve: func(context.Context, *runtime.Plan) error { return nil }})
	expect(t, fmt.Sprint(err, w.log), "<nil> [delete web#1 create web#3 delete app#2]")
}

func TestOldLifeStaysForADeferredReader(t *testing.T) {
	const script = `
web = fake.box("web", label = "web", image = %d, lifecycle = {"create_before_destroy": True})
fake.box("dns", label = "dns", links = module("m", lambda ip: {"ip": ip}, late = True, ip = web.ip).ip)`
	w := newWorld(t)
	w.apply(fmt.Sprintf(script, 1))
	expect(t, w.apply(fmt.Sprintf(script, 2)), "create web#3; update dns#2; delete web#1")
}

func TestLateModuleThatMovesIntoItselfKeepsItsOwnResources(t *testing.T) {
	const script = `
def db():
    fake.box("db", label = "db")
def app(x):
    fake.box("own", label = "own")
    %s
module("app", app, late = True, x = null_resource("x").id)
`
	w := newWorld(t)
	w.apply(fmt.Sprintf(script, "db()"))
	expect(t, w.apply(fmt.Sprintf(script, `module("db", db)`)+`moved("app", "app/db")`), "")
}

func TestFailedBuildCostsNoMachineFurtherDown(t *testing.T) {
	const script = `
build = null_resource("build", connection = ssh("ci")).provision("make", [remote_exec("make %d")])
image = fake.box("image", label = "image", image = build.stdout)
fake.box("web", label = "web", image = image.id)`
	w := newWorld(t)
	w.apply(fmt.Sprintf(script, 1))
	w.failWhen = func(entry string) bool { return entry == "ci: make 2" }
	_, _ = w.tryApply(fmt.Sprintf(script, 2), runtime.Options{})
	expect(t, strings.Join(w.log, "; "), "ci: make 2")
	w.failWhen = nil
	expect(t, w.apply(fmt.Sprintf(script, 2)), "ci: make 2; delete web#2; delete image#1; create image#3; create web#4")
}

func TestDestroyStepsFollowAReplacedBastion(t *testing.T) {
	const script = `
bastion = fake.box("bastion", label = "bastion", image = %d)
instance("web", ssh("web", jump = ssh(bastion.ip)), provision = [remote_exec("up"), remote_exec("down", when = "destroy")])`
	w := newWorld(t)
	w.apply(fmt.Sprintf(script, 1))
	expect(t, w.apply(fmt.Sprintf(script, 2)), "delete bastion#1; create bastion#2")
	if stored := w.stored(); strings.Contains(stored, "bastion#1\"") || !strings.Contains(stored, `"host":"bastion#2"`) {
		t.Fatalf("the destroy step does not go through the new bastion:\n%s", stored)
	}
}

func TestExcludedResourceKeepsTheMachineOfItsDestroySteps(t *testing.T) {
	const script = `
web = fake.box("web", label = "web", connection = lambda self: ssh(self.ip))
null_resource("app", connection = web.connection, provision = [remote_exec("up"), remote_exec("down", when = "destroy")])`
	w := newWorld(t)
	w.apply(script)
	expect(t, w.plan(script, runtime.Options{Destroy: true, Excludes: []string{"null_resource.app"}}), "")
}

func (c *cloud) Import(_ context.Context, _, id string) (*runtime.Object, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	return &runtime.Object{Attributes: c.boxes[id]}, nil
}

func TestImportedObjectIsNotDeletedUnderItsOldName(t *testing.T) {
	const renamed = `fake.box("new", label = "db", lifecycle = {"import_id": "db#1"})`
	w := newWorld(t)
	w.apply(`fake.box("old", label = "db")`)
	_, err := w.tryPlan(renamed, runtime.Options{})
	expectError(t, err, "fake_box.new imports the object that would be deleted as fake_box.old", `moved("fake_box.old", "fake_box.new")`)
	expect(t, w.apply(renamed+"\n"+`moved("fake_box.old", "fake_box.new")`), "")
}

func TestTurnThatNeedsALaterMembersMachineIsRefused(t *testing.T) {
	const script = `
turns = rollout()
a = fake.box("a", label = "a", image = %d, connection = lambda self: ssh(self.ip))
b = fake.box("b", label = "b", image = a.id, connection = lambda self: ssh(self.ip))
a.provision("up", [remote_exec("up " + b.id)], rollout = turns)
b.provision("up", [remote_exec("up")], rollout = turns)`
	w := newWorld(t)
	w.apply(fmt.Sprintf(script, 1))
	_, err := w.tryPlan(fmt.Sprintf(script, 2), runtime.Options{})
	expectError(t, err, "this rollout cannot replace its machines")
}

func TestDeferredMembersAreReplacedInTurn(t *testing.T) {
	const script = `
turns = rollout()
release = null_resource("release", triggers = {"image": %[1]d})
for name in ["a", "b"]:
    node = fake.box(name, label = name, image = %[1]d, connection = lambda self: ssh(self.ip))
    m = module(name, lambda x: {"command": "up"}, late = True, x = %[2]s.id)
    node.provision("up", [remote_exec(m.command)], rollout = turns)`
	for _, input := range []string{"release", "node"} {
		w := newWorld(t)
		if _, err := w.tryApply(fmt.Sprintf(script, 1, input), runtime.Options{Parallelism: 1}); err != nil {
			t.Fatal(err)
		}
		expect(t, w.apply(fmt.Sprintf(script, 2, input)), "delete a#1; create a#3; a#3: up; delete b#2; create b#4; b#4: up")
	}
}

func TestLateModuleThatDeclaresNothingRunsNothingAgain(t *testing.T) {
	const script = `
found = null_resource("n", connection = ssh("h")).provision("list", [remote_exec("list")])
module("m", lambda names: {}, late = True, names = found.stdout)`
	w := newWorld(t)
	expect(t, w.apply(script), "h: list")
}

func TestLaterRoundLeavesAloneWhatAnEarlierOneSettled(t *testing.T) {
	const script = `
web = instance("web", ssh("h"), triggers = {"f": path("f")})
up = web.provision("up", [remote_exec("up %d"), download("log", "log")])
module("m", lambda x: {}, late = True, x = up.stdout)`
	w := newWorld(t)
	w.write("f", "one")
	w.apply(fmt.Sprintf(script, 1))
	w.during = func(string) { w.write("f", "another") }
	_, err := w.tryApply(fmt.Sprintf(script, 2), runtime.Options{Approve: func(context.Context, *runtime.Plan) error { return nil }})
	expect(t, fmt.Sprint(err, w.log), "<nil> [h: up 2 h: get log]")
	w.during = nil
	expect(t, w.apply(fmt.Sprintf(script, 2)), "h: up 2; h: get log")
}
