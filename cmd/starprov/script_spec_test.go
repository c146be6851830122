package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"
)

func init() {
	scriptCommands["plans"] = scriptPlans
	scriptCommands["ran"] = scriptRan
	scriptCommands["absent"] = scriptAbsent
	scriptCommands["capture"] = scriptCapture
	scriptCommands["marks"] = scriptMarks
}

// scriptPlans checks that `starprov plan`, given the arguments that start with a dash, lists exactly
// the others as its changes, each written ACTION=ADDRESS.
func scriptPlans(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, true, "plans [--FLAG=VALUE...] [ACTION=ADDRESS...]")
	command, want := []string{"plan", "--json"}, []string{}
	for _, arg := range args {
		if strings.HasPrefix(arg, "-") {
			command = append(command, arg)
		} else {
			want = append(want, arg)
		}
	}
	ts.Check(ts.Exec("starprov", command...))
	var plan struct {
		Changes []struct{ Address, Action string }
	}
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &plan))
	var got []string
	for _, change := range plan.Changes {
		got = append(got, change.Action+"="+change.Address)
	}
	if !sameSet(got, want) {
		ts.Fatalf("the plan is %v, want %v", got, want)
	}
}

func sameSet(a, b []string) bool {
	return slices.Equal(slices.Sorted(slices.Values(a)), slices.Sorted(slices.Values(b)))
}

// marksLibrary makes steps that leave their names in the file "ran".
const marksLibrary = `def mark(name, **options):
    return local_exec("echo %s >> ran" % name, **options)

def slow(name):
    """Leaves its mark late enough that whatever failed to wait for it would come first."""
    return local_exec(["sleep 0.2", "echo %s >> ran" % name])

def meet(name, others):
    """Ends only if the steps of the other names run at the same time."""
    lines = ["touch %s.here" % name] + ["until [ -e %s.here ]; do sleep 0.02; done" % other for other in others]
    return local_exec(lines, timeout = "2m")
`

func scriptMarks(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 0, "marks")
	ts.Check(os.WriteFile(ts.MkAbs("marks.star"), []byte(marksLibrary), 0o644))
}

// scriptRan checks the marks left since it was last used. `ran a b,c d` is a, then b and c in any
// order, then d, and nothing else.
func scriptRan(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, true, "ran [NAME[,NAME...]...]")
	content, err := os.ReadFile(ts.MkAbs("ran"))
	if !errors.Is(err, fs.ErrNotExist) {
		ts.Check(errors.Join(err, os.Remove(ts.MkAbs("ran"))))
	}
	rest := strings.Fields(string(content))
	for _, arg := range args {
		names := strings.Split(arg, ",")
		if len(rest) < len(names) || !sameSet(rest[:len(names)], names) {
			ts.Fatalf("what ran is %v, want %v", strings.Fields(string(content)), args)
		}
		rest = rest[len(names):]
	}
	if len(rest) > 0 {
		ts.Fatalf("%v ran too", rest)
	}
}

// scriptAbsent checks that a text is in neither the last command's output nor any file under the paths.
func scriptAbsent(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) >= 1, "absent TEXT [PATH...]")
	if strings.Contains(ts.ReadFile("stdout")+ts.ReadFile("stderr"), args[0]) {
		ts.Fatalf("the output holds %q", args[0])
	}
	for _, root := range args[1:] {
		ts.Check(filepath.WalkDir(ts.MkAbs(root), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() {
				return err
			}
			content, err := os.ReadFile(path)
			if bytes.Contains(content, []byte(args[0])) {
				return errors.New(path + " holds " + args[0])
			}
			return err
		}))
	}
}

// scriptCapture sets a variable to the last command's output.
func scriptCapture(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 1, "capture VARIABLE")
	ts.Setenv(args[0], strings.TrimSpace(ts.ReadFile("stdout")))
}
