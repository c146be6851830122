package main

import (
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/need"
)

func init() {
	scriptCommands["need"] = scriptNeed
	scriptSetups = append(scriptSetups, func(env *testscript.Env) error {
		env.Values[testKey{}] = env.T()
		return nil
	})
}

type testKey struct{}

// testOf returns the test that runs a script, for a fixture to skip.
func testOf(ts *testscript.TestScript) testing.TB { return ts.Value(testKey{}).(testing.TB) }

// scriptNeed skips the rest of a script unless it has each of these:
//
//	PROGRAM     a program, by its path or on the PATH that the tests began with
//	tool:PATH   something below $STARPROV_TEST_TOOLS
//	sandbox     root, in the private network of .ci/test
//	linux
func scriptNeed(ts *testscript.TestScript, negated bool, args []string) {
	needArgs(ts, negated, len(args) > 0, "need PROGRAM|tool:PATH|sandbox|linux...")
	t := testOf(ts)
	for _, what := range args {
		switch path, isTool := strings.CutPrefix(what, "tool:"); {
		case isTool:
			need.Tool(t, path)
		case what == "sandbox":
			need.Sandbox(t)
		case what == "linux":
			need.That(t, goruntime.GOOS == "linux", "Linux")
		default:
			need.Program(t, what)
		}
	}
}
