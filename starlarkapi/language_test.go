package starlarkapi_test

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/runtime"
	"github.com/starprov/starprov/starlarkapi"
)

func TestMain(m *testing.M) { os.Exit(leak.Run(m)) }

// TestLanguage runs testdata/*_test.star, which test the language in the language, and the tests of @std.
func TestLanguage(t *testing.T) {
	for _, file := range append(globbed(t, "testdata/*_test.star"), globbed(t, "std/tests/*_test.star")...) {
		tests, err := starlarkapi.LoadTests(t.Context(), file, starlarkapi.Options{})
		if err != nil || len(tests) == 0 {
			t.Errorf("%s has %d tests: %v", file, len(tests), err)
		}
		for _, test := range tests {
			t.Run(filepath.Base(file)+"/"+test.Name, func(t *testing.T) {
				if err := test.Run(t.Context()); err != nil {
					t.Error(err)
				}
			})
		}
	}
}

func globbed(t *testing.T, pattern string) []string {
	files, err := filepath.Glob(pattern)
	if err != nil || len(files) == 0 {
		t.Fatalf("no files match %s: %v", pattern, err)
	}
	return files
}

// TestErrors evaluates each part of testdata/errors/*.star, between lines of "---", as the script
// testdata/main.star. A line that must fail ends in "### REGEXP" for each of its errors, which is
// matched against the summary, the hint and the notes. No other line may fail, and none may show
// the word hunter2.
func TestErrors(t *testing.T) {
	script, err := filepath.Abs("testdata/main.star")
	if err != nil {
		t.Fatal(err)
	}
	for _, file := range globbed(t, "testdata/errors/*.star") {
		content, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		skipped := 0
		for part := range strings.SplitSeq(string(content), "\n---\n") {
			source, wanted := expectations(strings.Repeat("\n", skipped) + part + "\n")
			t.Run(fmt.Sprintf("%s:%d", filepath.Base(file), skipped+1), func(t *testing.T) {
				_, err := starlarkapi.Evaluate(t.Context(), script, starlarkapi.Options{Overlay: map[string][]byte{script: []byte(source)}})
				compareErrors(t, runtime.Diagnostics(err), wanted)
			})
			skipped += strings.Count(part, "\n") + 2
		}
	}
}

func expectations(text string) (source string, wanted map[int][]string) {
	lines, wanted := strings.Split(text, "\n"), map[int][]string{}
	for i, line := range lines {
		parts := strings.Split(line, " ### ")
		lines[i], wanted[i+1] = parts[0], parts[1:]
	}
	return strings.Join(lines, "\n"), wanted
}

func compareErrors(t *testing.T, problems []*runtime.Diagnostic, wanted map[int][]string) {
	for _, problem := range problems {
		line, text := problem.Pos.Line, problem.Summary+" hint: "+strings.ReplaceAll(problem.Hint, "\n", " ")
		for _, note := range slices.Backward(problem.Notes) {
			if text += " note: " + note.Pos.String() + " " + note.Text; problem.Pos.File != "main.star" && note.Pos.File == "main.star" {
				line, text = note.Pos.Line, problem.Pos.String()+": "+text
			}
		}
		i := slices.IndexFunc(wanted[line], func(pattern string) bool { return regexp.MustCompile(pattern).MatchString(text) })
		if i < 0 || strings.Contains(problem.Error(), "hunter2") || problem.Source == "" {
			t.Errorf("unexpected error:\n%v", problem)
		} else {
			wanted[line] = slices.Delete(wanted[line], i, i+1)
		}
	}
	for line, patterns := range wanted {
		for _, pattern := range patterns {
			t.Errorf("line %d: no error matches %s", line, pattern)
		}
	}
}
