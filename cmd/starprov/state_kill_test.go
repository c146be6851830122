package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime"
)

const (
	killedHosts = 20
	// Each task notes its start in NAME.runs, and leaves NAME.txt only if it gets to its end.
	killedScript = `state(var("location"))
nodes = [loopback.instance("n%%d" %% i) for i in range(%d)]
peers = ",".join([node.id for node in nodes])
for node in nodes:
    node.provision("base", [remote_exec("echo run >> base.runs"), file("base.txt", content = node.id)])
    node.provision("join", [remote_exec("echo run >> join.runs"), file("join.txt", content = peers)])
`
)

// testKills sends SIGKILL to applies until enough of them have died of it, and checks every promise
// after each.
func testKills(t *testing.T, kind testStore, address string) {
	t.Parallel()
	wanted := 3
	if need.IsFull() {
		if wanted = 200; address != "" {
			wanted = 20
		}
	}
	random, pace := rand.New(rand.NewPCG(1, 2)), applyPace{}
	phases := map[string]int{}
	for run, kills := 0, 0; kills < wanted; run++ {
		if run > 10+3*wanted {
			t.Fatalf("only %d of %d applies were killed before they ended", kills, run)
		}
		name := fmt.Sprint("kill-", run)
		v := victim{T: t, dir: t.TempDir(), env: hermeticEnv(t.TempDir())}
		for name, value := range storeEnv(kind.location(address, name)) {
			v.env = append(v.env, name+"="+value)
		}
		writeFile(t, filepath.Join(v.dir, "main.star"), fmt.Sprintf(killedScript, killedHosts))
		reported, killed := v.apply(&pace, random)
		if killed {
			kills++
			phases[v.converge(reported)]++
		}
		if t.Failed() {
			t.Fatalf("that was run %d", run)
		}
	}
	t.Logf("the kills came %v", phases)
}

// applyPace is how a whole apply went. The moment of a kill is a count of events and then a pause,
// so that kills spread over the run however busy the machine is.
type applyPace struct {
	events       int
	startup, all time.Duration
}

func (p applyPace) moment(random *rand.Rand) (events int, pause time.Duration) {
	if random.IntN(8) == 0 {
		return 0, time.Duration(random.Float64() * float64(p.startup))
	}
	// Squaring favours the start, where all the machines are created within a few events.
	early := random.Float64()
	return 1 + int(early*early*float64(p.events)), time.Duration(random.Float64() * float64(p.all) / 50)
}

type victim struct {
	*testing.T
	dir string
	env []string
}

func (v victim) command(args ...string) *exec.Cmd {
	command := exec.CommandContext(v.Context(), realBinary(v), args...)
	command.Dir, command.Env = v.dir, v.env
	return command
}

func (v victim) succeed(args ...string) []byte {
	var stderr bytes.Buffer
	command := v.command(args...)
	command.Stderr = &stderr
	output, err := command.Output()
	if err != nil {
		v.Fatalf("starprov %v: %v\n%s%s", args, err, output, &stderr)
	}
	return output
}

// apply returns the addresses that the run reported as finished. The first run is spared, and sets pace.
func (v victim) apply(pace *applyPace, random *rand.Rand) (reported []string, killed bool) {
	command := v.command("apply", "--yes", "--json")
	output, err := command.StdoutPipe()
	if err == nil {
		err = command.Start()
	}
	if err != nil {
		v.Fatal(err)
	}
	start, spared, lines := time.Now(), pace.events == 0, bufio.NewReader(output)
	fatal, pause := pace.moment(random)
	for seen := 0; ; seen++ {
		if seen == fatal && !spared {
			defer time.AfterFunc(pause, func() { _ = command.Process.Kill() }).Stop() // it may have ended
		}
		line, err := lines.ReadBytes('\n')
		if err != nil {
			break
		}
		var event struct {
			Event   runtime.EventKind
			Address string
		}
		if json.Unmarshal(line, &event) == nil && event.Event == runtime.Finished {
			reported = append(reported, event.Address)
		}
		if spared {
			if pace.events, pace.all = seen+1, time.Since(start); seen == 0 {
				pace.startup = pace.all
			}
		}
	}
	if err := command.Wait(); err != nil && command.ProcessState.Exited() {
		v.Fatalf("the apply failed by itself: %v", err)
	}
	return reported, !command.ProcessState.Exited()
}

type shownResource struct {
	Address, Status string
	Attributes      struct{ ID, Dir string }
	Tasks           []struct {
		Address   string
		Succeeded bool
	}
}

func (v victim) resources() []shownResource {
	if len(v.succeed("state", "list")) == 0 {
		return nil
	}
	var shown struct{ Resources []shownResource }
	if err := json.Unmarshal(v.succeed("state", "show", "--json", "*"), &shown); err != nil {
		v.Fatal(err)
	}
	return shown.Resources
}

// converge applies again, and says in which phase the kill had come.
func (v victim) converge(reported []string) (phase string) {
	before := v.resources()
	var recorded, finishedRuns []string
	for _, resource := range before {
		if resource.Status == "" {
			recorded = append(recorded, resource.Address)
		}
		for _, task := range resource.Tasks {
			if _, name, _ := strings.Cut(task.Address, ":"); task.Succeeded {
				recorded, finishedRuns = append(recorded, task.Address), append(finishedRuns, filepath.Join(resource.Attributes.Dir, name+".runs"))
			}
		}
	}
	for _, address := range reported {
		if !slices.Contains(recorded, address) {
			v.Errorf("%s was reported as finished, but not recorded", address)
		}
	}
	v.succeed("apply", "--yes", "--lock-timeout", waitLimit.String())
	v.succeed("plan", "--detailed-exitcode")
	for _, path := range finishedRuns {
		if runs := readFile(v.T, path); runs != "run\n" {
			v.Errorf("a task recorded as finished left %q in %s", runs, path)
		}
	}
	v.checkMachines()
	switch {
	case len(before) == 0:
		return "before any record"
	case len(recorded)-len(finishedRuns) < killedHosts:
		return "among the creations"
	case len(finishedRuns) < 2*killedHosts:
		return "among the tasks"
	}
	return "after the last task"
}

func (v victim) checkMachines() {
	resources := v.resources()
	entries, err := os.ReadDir(filepath.Join(v.dir, ".starprov", "loopback"))
	entries = slices.DeleteFunc(entries, func(entry os.DirEntry) bool { return !entry.IsDir() })
	if err != nil || len(entries) != killedHosts || len(resources) != killedHosts {
		v.Fatalf("%d machines exist and %d are recorded (%v)", len(entries), len(resources), err)
	}
	var ids []string
	for _, resource := range resources {
		ids = append(ids, resource.Attributes.ID)
	}
	slices.Sort(ids)
	for _, resource := range resources {
		peers := strings.Split(readFile(v.T, filepath.Join(resource.Attributes.Dir, "join.txt")), ",")
		if slices.Sort(peers); !slices.Equal(peers, ids) || readFile(v.T, filepath.Join(resource.Attributes.Dir, "base.txt")) != resource.Attributes.ID {
			v.Errorf("%s is not provisioned as declared", resource.Address)
		}
	}
}
