package main

import (
	"bytes"
	"encoding/json"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() { scriptCommands["stdsuite"] = stdSuiteCommand }

// suiteScript has a task for each case of cases.star.
const suiteScript = `load("cases.star", "CASES", "CONNECTION")

h = instance("h", CONNECTION)
if var("keep", default = True):
    for name, step in CASES.items():
        h.provision(name, step, prune = True)
`

// stdSuiteCommand puts the operations of cases.star through what each of @std must do: the live plan foretells
// the apply and touches nothing, each changes the host, a second run changes nothing, and pruning undoes it.
//
//	stdsuite apply   all but the last
//	stdsuite sure    the same, and the plan may have no doubt
//	stdsuite prune   the last; DESCRIBE, a command for root, must print what it did at first
func stdSuiteCommand(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 1, "stdsuite apply|sure|prune")
	if args[0] == "prune" {
		starprovOutput(ts, "apply", "--yes", "suite.star", "--var", "keep=false")
		expectDescription(ts, "pruning has not undone everything")
		return
	}
	ts.Check(os.WriteFile(ts.MkAbs("suite.star"), []byte(suiteScript), 0o644))
	ts.Check(os.WriteFile(ts.MkAbs("described"), []byte(describeHost(ts)), 0o644))
	foretold := liveAnswers(ts)
	expectDescription(ts, "the live plan has touched the host")
	outcomes := stepOutcomes(ts)
	if len(outcomes) == 0 || len(outcomes) != len(foretold) {
		ts.Fatalf("the plan has %d tasks, and %d ran", len(foretold), len(outcomes))
	}
	for task, ended := range outcomes {
		if !slices.Contains(ended, "changed") {
			ts.Fatalf("%s has changed nothing", task)
		}
		for i, answer := range foretold[task] {
			if want := strings.Replace(answer, "will_change", "changed", 1); (answer != "may_change" || args[0] == "sure") && want != ended[i] {
				ts.Fatalf("step %d of %s was foretold as %s, and ended %s", i+1, task, answer, ended[i])
			}
		}
	}
	ts.Logf("foretold: %v", foretold)
	for task, ended := range stepOutcomes(ts, "--replace", "*:*") {
		if slices.Contains(ended, "changed") {
			ts.Fatalf("a second run of %s has changed something", task)
		}
	}
	for task, answers := range liveAnswers(ts, "--replace", "*:*") {
		if slices.ContainsFunc(answers, func(answer string) bool { return answer != "unchanged" }) {
			ts.Fatalf("%s is in order, but its live plan says %v", task, answers)
		}
	}
}

func starprovOutput(ts *testscript.TestScript, args ...string) string {
	ts.Check(ts.Exec("starprov", args...))
	return ts.ReadFile("stdout")
}

func describeHost(ts *testscript.TestScript) string {
	const script = `load("cases.star", "CONNECTION", "DESCRIBE")
instance("h", CONNECTION).provision("look", [remote_exec(DESCRIBE, sudo = True)], run = "always")
`
	ts.Check(os.WriteFile(ts.MkAbs("describe.star"), []byte(script), 0o644))
	lines := regexp.MustCompile(`(?m)\| .*$`).FindAllString(starprovOutput(ts, "apply", "--yes", "describe.star"), -1)
	if len(lines) == 0 {
		ts.Fatalf("DESCRIBE has printed nothing")
	}
	return strings.Join(lines, "\n")
}

func expectDescription(ts *testscript.TestScript, complaint string) {
	before, now := strings.Split(ts.ReadFile("described"), "\n"), strings.Split(describeHost(ts), "\n")
	without := func(lines, others []string) string {
		return strings.Join(slices.DeleteFunc(slices.Clone(lines), func(line string) bool { return slices.Contains(others, line) }), "\n")
	}
	if !slices.Equal(before, now) {
		ts.Fatalf("%s\ngone:\n%s\nnew:\n%s", complaint, without(before, now), without(now, before))
	}
}

// liveAnswers returns what a live plan says of each step, by task.
func liveAnswers(ts *testscript.TestScript, flags ...string) map[string][]string {
	var plan struct {
		Changes []struct {
			Address string
			Steps   []struct{ Live struct{ Answer string } }
		}
	}
	ts.Check(json.Unmarshal([]byte(starprovOutput(ts, append([]string{"plan", "--live", "--json", "--connect-timeout", "10m", "suite.star"}, flags...)...)), &plan))
	answers := map[string][]string{}
	for _, change := range plan.Changes {
		for _, step := range change.Steps {
			answers[change.Address] = append(answers[change.Address], step.Live.Answer)
		}
	}
	return answers
}

// stepOutcomes applies, and returns how each step ended, by task.
func stepOutcomes(ts *testscript.TestScript, flags ...string) map[string][]string {
	outcomes := map[string][]string{}
	for line := range bytes.Lines([]byte(starprovOutput(ts, append([]string{"apply", "--yes", "--json", "suite.star"}, flags...)...))) {
		var event struct {
			Event, Address, Outcome string
			Depth                   int
		}
		ts.Check(json.Unmarshal(line, &event))
		if event.Event == "step_ended" && event.Depth == 0 {
			outcomes[event.Address] = append(outcomes[event.Address], event.Outcome)
		}
	}
	return outcomes
}
