package main

import (
	"debug/elf"
	"os"
	"path/filepath"
	goruntime "runtime"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
)

// buildEnv lets a build use what the other tests have compiled, which -trimpath would not.
func buildEnv(more ...string) []string {
	return append(append(os.Environ(), "CGO_ENABLED=0", "GOFLAGS=-trimpath=false"), more...)
}

func runFirstExample(t *testing.T, binary, dir string) {
	t.Helper()
	env := hermeticEnv(t.TempDir())
	for _, want := range []string{"Applied: 3 created, 3 ran.", "No changes."} {
		if output := succeed(t, dir, env, binary, "apply", "--yes", "examples/cluster/main.star"); !strings.Contains(output, want) {
			t.Fatalf("want %q in:\n%s", want, output)
		}
	}
}

func TestInstallFromArchive(t *testing.T) {
	t.Parallel()
	need.That(t, goruntime.GOOS == "linux", "Linux")
	need.Program(t, "bash", "gzip", "sha256sum")
	realBinary(t) // or both would compile the same packages at once
	dir, name := t.TempDir(), "starprov_v9.8.7_linux_"+goruntime.GOARCH
	succeed(t, dir, buildEnv(), filepath.Join(checkout, ".ci", "release"), "--version", "v9.8.7", "--out", ".", "linux/"+goruntime.GOARCH)
	succeed(t, dir, nil, "sha256sum", "--check", "SHA256SUMS")
	succeed(t, dir, nil, "tar", "-xzf", name+".tar.gz")

	binary := filepath.Join(dir, name, "starprov")
	if got := succeed(t, dir, nil, binary, "version"); !strings.HasPrefix(got, "starprov v9.8.7 ") {
		t.Errorf("its version is %q", got)
	}
	file, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	if file.Section(".interp") != nil {
		t.Error("the binary is not static")
	}
	runFirstExample(t, binary, filepath.Dir(binary))
}

func TestInstallFromGit(t *testing.T) {
	t.Parallel()
	need.Full(t) // a clone has another path each time, so the whole module is compiled anew
	need.Program(t, "git")
	realBinary(t)
	dir, env := t.TempDir(), hermeticEnv(t.TempDir())
	// The repository holds the files as they are now, less those that git is told to ignore.
	origin := filepath.Join(dir, "origin.git")
	succeed(t, dir, env, "git", "init", "-q", "--bare", origin)
	git := []string{"--git-dir", origin, "--work-tree", checkout, "-c", "user.name=test", "-c", "user.email=test@example.com"}
	succeed(t, checkout, env, "git", append(git, "add", "-A")...)
	succeed(t, checkout, env, "git", append(git, "commit", "-qm", "Snapshot")...)

	succeed(t, dir, env, "git", "clone", "-q", "file://"+origin, "clone")
	succeed(t, filepath.Join(dir, "clone"), buildEnv("GOBIN="+dir), "go", "install", "-ldflags=-s -w", "./cmd/starprov")
	if err := os.Rename(filepath.Join(dir, "clone", "examples"), filepath.Join(dir, "examples")); err != nil {
		t.Fatal(err)
	}
	if err := os.RemoveAll(filepath.Join(dir, "clone")); err != nil {
		t.Fatal(err)
	}
	runFirstExample(t, filepath.Join(dir, "starprov"), dir)
}
