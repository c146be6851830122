package main

import (
	"path/filepath"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/starprov/starprov/internal/testenv/podman"
)

func init() { scriptCommands["containers"] = containersCommand }

// containersCommand, as `containers NAME...`, starts containers in a podman of the script's own. The home
// of each is $WORK/NAME.
func containersCommand(ts *testscript.TestScript, negated bool, names []string) {
	needArgs(ts, negated, len(names) > 0, "containers NAME...")
	engine, err := podman.New(testOf(ts))
	ts.Check(err)
	ts.Defer(func() {
		if err := engine.Close(); err != nil {
			ts.Logf("%v", err)
		}
	})
	for name, value := range engine.Env {
		ts.Setenv(name, value)
	}
	for _, name := range names {
		ts.Check(engine.Start(name, filepath.Join(ts.Getenv("WORK"), name)))
	}
}
