//go:build linux

package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

// TestLivePlanHolds draws scripts, edits of them and edits by hand, and checks on a real host that a live plan
//
//   - leaves every byte and time there and in state as it was;
//   - is right wherever it is sure, in the outcomes of steps and in its diffs;
//   - is empty after an apply, and only if running every task would change nothing.
//
// STARPROV_LIVE_SEEDS=FIRST-LAST chooses the seeds.
func TestLivePlanHolds(t *testing.T) {
	t.Parallel()
	first, last := 1, 6
	if need.IsFull() {
		last = 300
	}
	if seeds := os.Getenv("STARPROV_LIVE_SEEDS"); seeds != "" {
		if _, err := fmt.Sscanf(seeds, "%d-%d", &first, &last); err != nil {
			t.Fatalf("STARPROV_LIVE_SEEDS: %v", err)
		}
	}
	fleet := sshfleet.New(t)
	host := fleet.MustAdd(t, sshfleet.Options{})
	connection := fmt.Sprintf("ssh(%q, port = %d, user = %q, private_key_file = %q)", host.Address, host.Port, sshfleet.User, fleet.KeyFile)
	counts := map[string]int{}
	for seed := first; seed <= last; seed++ {
		t.Run(fmt.Sprint(seed), func(t *testing.T) {
			root := fmt.Sprint("/srv/seed", seed)
			c := &liveCase{T: t, dir: t.TempDir(), connection: connection, counts: counts}
			c.draw = &liveDraw{Rand: rand.New(rand.NewPCG(uint64(seed), 15)), root: root, disk: host.Path(root)}
			c.run()
		})
	}
	t.Log(counts)
	for _, what := range []string{"unchanged", "will_change", "may_change", "drift", "notified", "replayed", "empty"} {
		if counts[what] == 0 && last-first >= 5 {
			t.Errorf("no seed came to %q", what)
		}
	}
}

type livePlan struct {
	Changes []struct {
		Address, Action string
		Drift           bool
		Steps           []liveStep
	}
	Errors []json.RawMessage
}

type liveStep struct {
	Kind, Title, Role string
	Live              *struct {
		Answer, Cause string
		Differences   []liveDifference
		Commands      []string
	}
}

type liveDifference struct {
	Path, Action, Diff string
	Notes              []string
	HiddenRemoved      int `json:"hidden_removed"`
	HiddenAdded        int `json:"hidden_added"`
}

// liveCase is one seed's sequence.
type liveCase struct {
	*testing.T
	draw            *liveDraw
	dir, connection string
	tasks           [][]string
	counts          map[string]int
	history         strings.Builder
}

func (c *liveCase) check(err error) {
	c.Helper()
	if err != nil {
		c.Fatal(err)
	}
}

func (c *liveCase) run() {
	defer func() {
		if c.Failed() {
			c.Log(c.history.String())
		}
	}()
	for _, folder := range []string{".", "d", "e"} {
		c.check(os.Mkdir(filepath.Join(c.draw.disk, folder), 0o755))
		c.check(os.Chown(filepath.Join(c.draw.disk, folder), sshfleet.UserID, sshfleet.UserID))
	}
	c.check(replaceLink(filepath.Join(c.draw.disk, "l"), "d"))
	for name, text := range map[string]string{"tree1/one": "1\n", "tree1/in/two": "2\n", "tree2/one": "uno\n", "tree2/a": "x\n"} {
		c.check(os.MkdirAll(filepath.Dir(filepath.Join(c.dir, name)), 0o755))
		c.check(os.WriteFile(filepath.Join(c.dir, name), []byte(text), 0o644))
	}
	c.check(os.Symlink("one", filepath.Join(c.dir, "tree1/link")))
	c.tasks = c.draw.tasks()
	for round := range 4 {
		if round > 0 && c.draw.IntN(2) == 0 {
			task := pick(c.draw.Rand, c.tasks...)
			task[c.draw.IntN(len(task))] = c.draw.step()
		}
		c.writeScript()
		for range c.draw.IntN(4) {
			what, err := c.draw.editByHand(c.tree())
			c.check(err)
			fmt.Fprintln(&c.history, "by hand:", what)
		}
		if !c.planAndApply() {
			return
		}
		c.checkSettles()
	}
}

func (c *liveCase) writeScript() {
	script := fmt.Sprintf("h = instance(\"h\", %s)\n", c.connection)
	for i, steps := range c.tasks {
		script += fmt.Sprintf("h.provision(\"t%d\", [\n    %s,\n])\n", i, strings.Join(steps, ",\n    "))
	}
	c.history.WriteString(script)
	c.check(os.WriteFile(filepath.Join(c.dir, "main.star"), []byte(liveLibrary+script), 0o644))
}

func (c *liveCase) tree() liveTree {
	tree, err := readLiveTree(c.draw.disk)
	c.check(err)
	return tree
}

func (c *liveCase) starprov(args ...string) (stdout []byte, err error) {
	command := exec.CommandContext(c.Context(), realBinary(c), args...)
	command.Dir, command.Env = c.dir, hermeticEnv(filepath.Join(c.dir, "home"))
	var stderr bytes.Buffer
	command.Stderr = &stderr
	stdout, err = command.Output()
	fmt.Fprintf(&c.history, "$ starprov %s\n%s", strings.Join(args, " "), stderr.String())
	return stdout, err
}

// state returns the files that hold state. SQLite's index of its log is a cache, which any reader may make.
func (c *liveCase) state() liveTree {
	tree, _ := readLiveTree(filepath.Join(c.dir, ".starprov")) // at first there is none
	maps.DeleteFunc(tree, func(name string, entry liveEntry) bool {
		return entry.kind == "directory" || strings.HasSuffix(name, "-shm") || entry.text == ""
	})
	return tree
}

func (c *liveCase) plan() livePlan {
	host, state := c.tree(), c.state()
	output, err := c.starprov("plan", "--live", "--json", "--out", "saved")
	var plan livePlan
	c.check(json.Unmarshal(output, &plan))
	for _, change := range plan.Changes {
		for _, st := range change.Steps {
			fmt.Fprintf(&c.history, "  %s %s %s %s: %+v\n", change.Address, st.Role, st.Kind, st.Title, st.Live)
		}
	}
	if (err != nil) != (len(plan.Errors) > 0) {
		c.Fatalf("the plan ended with %v, and has %d errors", err, len(plan.Errors))
	}
	if !maps.Equal(host, c.tree()) || !maps.Equal(state, c.state()) {
		c.Fatal("the plan changed the host or the state")
	}
	return plan
}

// apply returns the outcomes of each task's own steps by "ADDRESS NUMBER", and of notified ones by "ADDRESS HEADING".
func (c *liveCase) apply(args ...string) (outcomes map[string]string, failed bool) {
	output, err := c.starprov(append([]string{"apply", "--json"}, args...)...)
	outcomes = map[string]string{}
	for line := range bytes.Lines(output) {
		var e struct {
			Event, Address, Role, Outcome, Text string
			Step, Depth                         int
		}
		c.check(json.Unmarshal(line, &e))
		switch {
		case e.Event == "failed", e.Event == "result" && err != nil:
			c.history.Write(line)
		case e.Event != "step_ended" || e.Depth > 0:
		case e.Role == "":
			outcomes[fmt.Sprint(e.Address, " ", e.Step)] = e.Outcome
		default:
			outcomes[e.Address+" "+e.Text] = e.Outcome
		}
	}
	fmt.Fprintln(&c.history, outcomes)
	return outcomes, err != nil
}

// planAndApply reports whether the apply succeeded. One may fail for what the script asks, such as a line in a missing folder.
func (c *liveCase) planAndApply() bool {
	foreseen := c.tree().withoutTimes()
	plan := c.plan()
	args := pick(c.draw.Rand, []string{"--plan", "saved"}, []string{"--live", "--yes"})
	if len(plan.Errors) > 0 { // apply --live would not even try
		args = []string{"--yes"}
		for _, change := range plan.Changes {
			if change.Action == "run" {
				args = append(args, "--replace", change.Address)
			}
		}
	}
	outcomes, failed := c.apply(args...)
	if len(plan.Errors) > 0 && !failed {
		c.Fatal("the plan said that a step would fail, and none did")
	}
	if failed && !slices.Contains(slices.Collect(maps.Values(outcomes)), "failed") {
		c.Fatal("the apply failed outside its steps")
	}
	isWhole := !failed
	var differences []liveDifference
	for _, change := range plan.Changes {
		if change.Drift {
			c.counts["drift"]++
		}
		for i, st := range change.Steps {
			key := fmt.Sprint(change.Address, " ", i+1)
			if st.Role != "" {
				key = change.Address + " " + st.Kind + " " + st.Title
			}
			if st.Live == nil {
				continue
			}
			outcome, wasReached := outcomes[key]
			delete(outcomes, key)
			if wasReached || !failed && change.Action == "run" {
				c.checkAnswer(key, st, outcome)
			}
			isWhole = isWhole && change.Action == "run" && foreseesAll(st)
			differences = append(differences, st.Live.Differences...)
		}
	}
	if len(outcomes) > 0 {
		c.Fatalf("steps ran that the plan did not show: %v", outcomes)
	}
	if isWhole {
		c.checkDifferences(foreseen, differences)
	}
	return !failed
}

// foreseesAll reports whether a step's differences are all that it does to files.
func foreseesAll(st liveStep) bool {
	writes := func(command string) bool {
		return strings.Contains(command, "touch") || strings.Contains(command, "echo")
	}
	return st.Live.Answer == "unchanged" || st.Live.Answer == "will_change" && st.Live.Cause == "" && !writes(st.Title) && !slices.ContainsFunc(st.Live.Commands, writes)
}

func (c *liveCase) checkAnswer(key string, st liveStep, outcome string) {
	c.counts[st.Live.Answer]++
	if st.Role != "" && outcome != "" {
		c.counts["notified"]++
	}
	allowed := map[string][]string{"unchanged": {"unchanged", "skipped", ""}, "will_change": {"changed"}}
	if wanted, isSure := allowed[st.Live.Answer]; isSure && !slices.Contains(wanted, outcome) {
		c.Fatalf("%s: the plan said %s, and it ended as %q", key, st.Live.Answer, outcome)
	}
}

func (c *liveCase) checkDifferences(foreseen liveTree, differences []liveDifference) {
	for _, d := range differences {
		c.check(foreseen.replay(c.draw.root, d))
	}
	if wrong := c.tree().differsFrom(foreseen); wrong != "" {
		c.Fatalf("the plan was sure of every step, but %s", wrong)
	}
	if len(differences) > 0 {
		c.counts["replayed"]++
	}
}

// checkSettles checks that a live plan after an apply is empty, if and only if another run of all tasks would
// leave the host as it is. It need not: a step may read what a later one writes.
func (c *liveCase) checkSettles() {
	before := c.tree().withoutTimes()
	isEmpty := len(c.plan().Changes) == 0
	_, failed := c.apply("--yes", "--replace", "instance.h:*")
	after := c.tree().withoutTimes()
	// What only a notified step writes is no drift.
	delete(before, "told")
	delete(after, "told")
	switch change := after.differsFrom(before); {
	case isEmpty && failed:
		c.Fatal("the plan was empty, but a step fails")
	case isEmpty && change != "":
		c.Fatalf("the plan was empty, but after a run of all tasks %s", change)
	case isEmpty:
		c.counts["empty"]++
	case change == "" && !failed:
		c.Fatal("the plan after an apply was not empty, though a run of all tasks changes nothing")
	default:
		c.counts["script does not settle"]++
	}
}
