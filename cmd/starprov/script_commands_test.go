package main

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/patience"
)

// waitLimit bounds a wait for something that should happen at once, on a machine that may be busy.
const waitLimit = 2 * time.Minute

func init() {
	scriptCommands["status"] = scriptStatus
	scriptCommands["expires"] = scriptExpires
	scriptCommands["example"] = scriptExample
	scriptCommands["await"] = scriptAwait
	scriptCommands["signal"] = scriptSignal
	scriptCommands["realbinary"] = scriptRealBinary
}

func needArgs(ts *testscript.TestScript, negated, enough bool, usage string) {
	if negated || !enough {
		ts.Fatalf("usage: %s", usage)
	}
}

// scriptStatus runs a program and checks its exact exit status.
func scriptStatus(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) >= 2, "status N PROGRAM [ARG...]")
	got := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		got = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(got) != args[0] {
		ts.Fatalf("exit status %d, want %s", got, args[0])
	}
}

// scriptExpires runs a program that is to fail at a time limit, after it has got far enough for its stdout and
// then its stderr to match a pattern. {{LIMIT}} stands for the limit: a second, or more if that proves too short.
func scriptExpires(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) >= 2, "expires REGEXP PROGRAM [ARG...]")
	ts.Check(patience.Escalate(time.Second, func(limit time.Duration) error {
		filled := make([]string, len(args))
		for i, arg := range args {
			filled[i] = strings.ReplaceAll(arg, "{{LIMIT}}", limit.String())
		}
		pattern, err := regexp.Compile("(?m)" + filled[0])
		ts.Check(err)
		scriptStatus(ts, false, append([]string{"1"}, filled[1:]...))
		if !pattern.MatchString(ts.ReadFile("stdout") + ts.ReadFile("stderr")) {
			return fmt.Errorf("no match for %#q", filled[0])
		}
		return nil
	}))
}

// scriptExample copies a folder of examples/, less any state that a run in the checkout left.
func scriptExample(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 1 || len(args) == 2, "example NAME [DIR]")
	ts.Check(copyExample(args[0], ts.MkAbs(append(args, ".")[1])))
}

func copyExample(name, to string) error {
	if err := os.CopyFS(to, os.DirFS(filepath.Join(checkout, "examples", name))); err != nil {
		return err
	}
	return os.RemoveAll(filepath.Join(to, ".starprov"))
}

// scriptAwait waits until a file exists and, if a pattern is given, matches it.
func scriptAwait(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 1 || len(args) == 2, "await FILE [REGEXP]")
	pattern, err := regexp.Compile("(?m)" + append(args, "")[1])
	ts.Check(err)
	if !eventually(func() bool {
		content, err := os.ReadFile(ts.MkAbs(args[0]))
		return err == nil && pattern.Match(content)
	}) {
		ts.Fatalf("gave up waiting for %v", args)
	}
}

func eventually(holds func() bool) bool {
	for start := time.Now(); time.Since(start) < waitLimit; time.Sleep(10 * time.Millisecond) {
		if holds() {
			return true
		}
	}
	return false
}

// scriptSignal signals the command that was last started in the background.
func scriptSignal(ts *testscript.TestScript, negated bool, args []string) {
	signals := map[string]os.Signal{"INT": os.Interrupt, "TERM": syscall.SIGTERM, "HUP": syscall.SIGHUP, "KILL": os.Kill}
	running := ts.BackgroundCmds()
	needArgs(ts, negated, len(args) == 1 && signals[args[0]] != nil && len(running) > 0, "signal INT|TERM|HUP|KILL, after exec ... &")
	ts.Check(running[len(running)-1].Process.Signal(signals[args[0]]))
}

// scriptRealBinary makes starprov, for the rest of the script, the build without the race detector.
func scriptRealBinary(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) == 0, "realbinary")
	binary, err := buildBinary()
	ts.Check(err)
	ts.Setenv("PATH", filepath.Dir(binary)+string(os.PathListSeparator)+ts.Getenv("PATH"))
}
