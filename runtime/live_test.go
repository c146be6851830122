//go:build unix

package runtime_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"testing"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/local"
	"github.com/starprov/starprov/runtime"
)

func TestLivePlanLeavesAloneAConnectionThatCannotLook(t *testing.T) {
	w := newWorld(t)
	plan, err := w.tryPlan(`instance("a", ssh("a")).provision("t", [
    file("/f", content = "x"),
    remote_exec("make", unless = "check"),
    operation(lambda host: host.ask("ask"))(),
])`, runtime.Options{Live: true})
	if err != nil || len(w.log) > 0 {
		t.Fatalf("got the error %v, and the effects %q", err, w.log)
	}
	for _, step := range plan.Changes[1].Steps {
		expect(t, string(step.Live.Answer), "may_change")
	}
	expect(t, plan.Warnings[0].Summary, "a is not looked at: its kind of connection cannot do that")
}

func TestLivePlanDoesNotDialAMachineThatIsStillToBeMade(t *testing.T) {
	w := newWorld(t)
	plan, err := w.tryPlan(`fake.box("web", label = "web", connection = lambda self: ssh(self.ip)).provision("t", [
    file("/f", content = "x"),
    remote_exec("make"),
])`, runtime.Options{Live: true})
	if err != nil || len(plan.Warnings) > 0 {
		t.Fatalf("got the error %v, and the plan %+v", err, plan)
	}
	steps := plan.Changes[1].Steps
	expect(t, fmt.Sprint(steps[0].Live.Answer, ", ", steps[0].Live.Cause, ", ", steps[1].Live.Answer), "may_change, its machine is not known until apply, will_change")
}

// countingConn is this machine, and lists its round trips.
type countingConn struct {
	comm.Conn
	trips *[]string
}

func (c countingConn) Dial(context.Context, func(string)) (comm.Conn, error) { return c, nil }
func (countingConn) Close() error                                            { return nil }

func (c countingConn) Look(ctx context.Context, look comm.Look) (comm.Sight, error) {
	*c.trips = append(*c.trips, "look")
	return c.Conn.(comm.Looker).Look(ctx, look)
}

func (c countingConn) Run(ctx context.Context, command comm.Command) (int, error) {
	*c.trips = append(*c.trips, "run")
	return c.Conn.Run(ctx, command)
}

func (c countingConn) RunBatch(ctx context.Context, commands []comm.Command) ([]int, error) {
	*c.trips = append(*c.trips, "batch")
	return c.Conn.(comm.BatchRunner).RunBatch(ctx, commands)
}

func TestLivePlanAsksForAllTasksAtOnce(t *testing.T) {
	w := newWorld(t)
	dir, _ := filepath.EvalSymlinks(t.TempDir())
	for i := range 20 {
		if err := os.WriteFile(fmt.Sprint(dir, "/", i), []byte("port = 80\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	program := w.program(fmt.Sprintf(`load("@std//files.star", "line_in_file")
a = instance("a", ssh("a"))
for i in range(10):
    a.provision("t%%d" %% i, [
        file("%[1]s/%%d" %% i, content = "port = 80\n"),
        line_in_file("%[1]s/%%d" %% (10 + i), "port = 80", match = "^port "),
        remote_exec("false", unless = "test %%d" %% i),
    ])`, dir))
	conn := countingConn{local.New(dir), new([]string)}
	defer conn.Conn.Close()
	dial := func(runtime.Value) (comm.Dialer, error) { return conn, nil }
	plan, err := runtime.MakePlan(t.Context(), program, w.store, runtime.Options{Live: true, Communicators: map[string]runtime.Communicator{"ssh": dial}})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, fmt.Sprint(*conn.trips), "[look batch look]")
	for _, change := range plan.Changes {
		for _, step := range change.Steps {
			expect(t, string(step.Live.Answer), "unchanged")
		}
	}
}

// dyingConn is lost as soon as it looks.
type dyingConn struct{ countingConn }

func (c dyingConn) Dial(context.Context, func(string)) (comm.Conn, error) { return c, nil }

func (dyingConn) Look(context.Context, comm.Look) (comm.Sight, error) {
	return comm.Sight{}, comm.ErrLost
}

func TestAHostThatIsLostDuringTheLookIsAnErrorAndNoDrift(t *testing.T) {
	const script = `instance("a", ssh("a")).provision("t", [remote_exec("make"), file("/f", content = "x")])`
	w := newWorld(t)
	w.apply(script)
	dial := func(runtime.Value) (comm.Dialer, error) { return dyingConn{countingConn{Conn: host{w, "a"}}}, nil }
	plan, err := runtime.MakePlan(t.Context(), w.program(script), w.store, runtime.Options{Live: true, Communicators: map[string]runtime.Communicator{"ssh": dial}})
	if !errors.Is(err, runtime.ErrIncomplete) || !plan.Empty() {
		t.Fatalf("got the error %v, and the plan %+v", err, plan)
	}
	expect(t, plan.Errors[0].Summary, "cannot look at a: connection lost")
}
