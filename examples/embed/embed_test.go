package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// The example is built as a module of its own, which can use only what starprov exports.
func TestExampleBuildsOutsideTheCheckoutAndApplies(t *testing.T) {
	dir := t.TempDir()
	must := func(err error) {
		if t.Helper(); err != nil {
			t.Fatal(err)
		}
	}
	run := func(program string, args ...string) string {
		t.Helper()
		cmd := exec.CommandContext(t.Context(), program, args...)
		cmd.Dir, cmd.Env = dir, append(os.Environ(), "CGO_ENABLED=0", "GOWORK=off")
		output, err := cmd.CombinedOutput()
		if err != nil {
			t.Fatalf("%s %s: %v\n%s", program, args, err, output)
		}
		return string(output)
	}
	checkout, err := filepath.Abs(filepath.Join("..", ".."))
	must(err)
	must(os.CopyFS(dir, os.DirFS(".")))
	must(os.RemoveAll(filepath.Join(dir, ".starprov")))
	// With starprov's own requirements, the build needs no network.
	for _, name := range []string{"go.mod", "go.sum"} {
		text, err := os.ReadFile(filepath.Join(checkout, name))
		must(err)
		must(os.WriteFile(filepath.Join(dir, name), text, 0o644))
	}
	const starprov = "github.com/starprov/starprov"
	run("go", "mod", "edit", "-module", "example.com/outside", "-require", starprov+"@v0.0.0", "-replace", starprov+"="+checkout)
	run("go", "build", "-buildvcs=false", "-ldflags=-s -w", "-o", "embed", ".")

	first := run("./embed", "main.star")
	id := regexp.MustCompile(`T-[0-9a-f]+`).FindString(first)
	outputs := `ticket = "` + id + "\"\n"
	want := "plan: create tickets_ticket.change\nplan: create instance.web\nplan: run instance.web:main\n" +
		"instance.web:main | Deployed under ticket " + id + "\n" + outputs
	if first != want {
		t.Fatalf("got:\n%swant:\n%s", first, want)
	}
	if again := run("./embed", "main.star"); again != outputs {
		t.Fatalf("the second apply printed:\n%s", again)
	}
	must(os.Remove(filepath.Join(dir, ".starprov", "tickets", id)))
	if repaired := run("./embed", "main.star"); !strings.Contains(repaired, "Deployed under ticket T-") || strings.Contains(repaired, id) {
		t.Fatalf("after the ticket was lost, the apply printed:\n%s", repaired)
	}
}
