// Package evaltest runs a script from memory, for the tests of a family of builtins.
package evaltest

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi/internal/eval"
)

// Fixture is a language, and a folder for its scripts.
type Fixture struct {
	Dir     string
	Options eval.Options

	t       *testing.T
	printed []string
}

// New returns a fixture whose language has only the given families.
func New(t *testing.T, families ...eval.Family) *Fixture {
	f := &Fixture{t: t, Dir: t.TempDir()}
	f.Options = eval.Options{
		Builtins: eval.Join(families...),
		Overlay:  map[string][]byte{},
		Print:    func(_ runtime.Pos, text string) { f.printed = append(f.printed, text) },
	}
	return f
}

// File puts a file in memory, and returns its path.
func (f *Fixture) File(name, content string) string {
	path := filepath.Join(f.Dir, name)
	f.Options.Overlay[path] = []byte(content)
	return path
}

// Evaluate runs a script that must have no error.
func (f *Fixture) Evaluate(script string) *runtime.Program {
	f.t.Helper()
	program, err := eval.Evaluate(f.t.Context(), f.File("main.star", script), f.Options)
	if err != nil {
		f.t.Fatal(err)
	}
	return program
}

// Prints checks the lines that a script prints.
func (f *Fixture) Prints(script string, want ...string) {
	f.t.Helper()
	f.printed = nil
	f.Evaluate(script)
	if strings.Join(f.printed, "\n") != strings.Join(want, "\n") {
		f.t.Errorf("%s\nprinted %q, want %q", script, f.printed, want)
	}
}

// Fails checks that a script has one error for each of want, in order, whose message holds that text.
func (f *Fixture) Fails(script string, want ...string) {
	f.t.Helper()
	_, err := eval.Evaluate(f.t.Context(), f.File("main.star", script), f.Options)
	problems := runtime.Diagnostics(err)
	if len(problems) != len(want) {
		f.t.Fatalf("%s\nwant %d errors, got: %v", script, len(want), err)
	}
	for i, problem := range problems {
		if !strings.Contains(problem.Error(), want[i]) {
			f.t.Errorf("%s\nwant %q in: %v", script, want[i], problem)
		}
	}
}
