package faulttest

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

func TestMain(m *testing.M) { os.Exit(leak.Run(m)) }

func must(t *testing.T, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func evaluate(t *testing.T, script string) *runtime.Program {
	path := filepath.Join(t.TempDir(), "main.star")
	must(t, os.WriteFile(path, []byte(script), 0o644))
	program, err := starlarkapi.Evaluate(t.Context(), path, starlarkapi.Options{})
	if err != nil {
		t.Fatalf("%v\n%s", err, script)
	}
	return program
}
