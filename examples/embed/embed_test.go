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

	expect := func(commandLine string, wanted ...string) string {
		t.Helper()
		output := run("./embed", strings.Fields(commandLine)...)
		for _, want := range wanted {
			if !strings.Contains(output, want) {
				t.Fatalf("embed %s: want %q in:\n%s", commandLine, want, output)
			}
		}
		return output
	}
	expect("version", "embed-1.0")
	expect("check", "main.star is valid: 2 resources, 1 task.")
	expect("doc", "Added by this program\n  banner")
	expect("doc banner", "Writes the message of the day.")
	expect("__complete doc ban", "banner")
	expect("__complete why inst", "instance.web")
	expect("lock", "up to date")
	expect("test", "1 passed")
	expect("plan", "+ create tickets_ticket.change", "+ create instance.web", "* run instance.web:main")
	expect("doc stamp", "Records on the machine", "retries")
	expect("plan --out saved.json", `stamp "live"`)

	first := expect("apply --plan saved.json", "| the machine is live", "Applied: 2 created, 1 ran.")
	id := regexp.MustCompile(`T-[0-9a-f]+`).FindString(first)
	output := `ticket = "` + id + "\"\n"
	if !strings.Contains(first, "| Deployed under ticket "+id+"\n") || !strings.Contains(first, output) {
		t.Fatalf("the first apply printed:\n%s", first)
	}
	expect("apply --yes", "No changes.")
	expect("output", output)
	expect("state list", "tickets_ticket.change")
	expect("exec instance.web -- cat motd", id)

	must(os.Remove(filepath.Join(dir, ".starprov", "tickets", id)))
	if repaired := expect("apply --yes"); !strings.Contains(repaired, "Deployed under ticket T-") || strings.Contains(repaired, "Deployed under ticket "+id) {
		t.Fatalf("after the ticket was lost, the apply printed:\n%s", repaired)
	}

	// The step for destroy comes from state, as the script no longer has it.
	must(os.WriteFile(filepath.Join(dir, "main.star"), nil, 0o644))
	expect("destroy --yes", `stamp "retired"`, "1 deleted, 1 forgotten")
	stamped, err := os.ReadFile(filepath.Join(dir, ".starprov", "sites", "web", "stamp"))
	if string(stamped) != "retired\n" {
		t.Fatalf("after the destroy, the stamp is %q (%v)", stamped, err)
	}
}
