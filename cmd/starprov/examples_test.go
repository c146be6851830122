package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

// succeed runs a program in dir with exactly env, and returns what it printed.
func succeed(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	command := exec.CommandContext(t.Context(), program, args...)
	command.Dir, command.Env = dir, env
	output, err := command.CombinedOutput()
	if err != nil {
		t.Fatalf("%s %s: %v\n%s", program, strings.Join(args, " "), err, output)
	}
	return string(output)
}

func readFile(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func writeFile(t *testing.T, path, content string) {
	t.Helper()
	if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, []byte(content), 0o600)); err != nil {
		t.Fatal(err)
	}
}

func TestEveryFileAndCommandReachesItsOwnHost(t *testing.T) {
	t.Parallel()
	count, runs := 12, 2
	if need.IsFull() {
		count, runs = 50, 20
	}
	fleet := sshfleet.New(t)
	for range count {
		fleet.MustAdd(t, sshfleet.Options{})
	}
	hosts, logins := fleet.Hosts(), map[*sshfleet.Host]string{}
	for run := range runs {
		// Each run deals the hosts anew, so what an earlier one left cannot pass for its own work.
		addresses := make([]string, count)
		for i := range addresses {
			addresses[i] = hosts[(i+run)%count].Address
		}
		list, _ := json.Marshal(addresses)
		dir := t.TempDir()
		if err := copyExample("own-host", dir); err != nil {
			t.Fatal(err)
		}
		succeed(t, dir, hermeticEnv(t.TempDir()), realBinary(t), "apply", "--yes", "--var=hosts="+string(list),
			"--var=user="+sshfleet.User, fmt.Sprint("--var=port=", fleet.Port), "--var=key_file="+fleet.KeyFile)
		for i := range count {
			host := hosts[(i+run)%count]
			logins[host] += fmt.Sprintf("node%d found node%d\n", i, i)
			if got := readFile(t, host.Path("starprov-ran")); got != logins[host] {
				t.Fatalf("after run %d, %s holds\n%swant\n%s", run+1, host.Name, got, logins[host])
			}
		}
	}
}

func TestEveryExampleIsRunByATest(t *testing.T) {
	var tests strings.Builder
	for _, pattern := range []string{"*_test.go", "testdata/*/*.txtar"} {
		paths, _ := filepath.Glob(pattern)
		for _, path := range paths {
			tests.WriteString(readFile(t, path))
		}
	}
	examples, err := os.ReadDir(filepath.Join(checkout, "examples"))
	if err != nil {
		t.Fatal(err)
	}
	for _, example := range examples {
		ownTests, _ := filepath.Glob(filepath.Join(checkout, "examples", example.Name(), "*_test.go"))
		used := regexp.MustCompile(`(?m)(^example |copyExample\(")` + regexp.QuoteMeta(example.Name()) + `($|[ "/])`)
		if example.IsDir() && len(ownTests) == 0 && !used.MatchString(tests.String()) {
			t.Errorf("no test runs examples/%s", example.Name())
		}
	}
}
