//go:build unix

package fsutil

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestReplace(t *testing.T) {
	for options, mode := range map[ReplaceOptions]fs.FileMode{
		{}: 0o600, {NoSync: true}: 0o600, {Locked: true}: 0o600, {Public: true, Locked: true}: 0o640,
	} {
		dir := t.TempDir()
		path := filepath.Join(dir, "file")
		must(t, os.WriteFile(path, []byte("old and longer"), 0o600))
		must(t, os.Chmod(path, 0o640))
		must(t, os.WriteFile(path+".new", nil, 0o600))
		must(t, Replace(path, []byte("new"), options))

		content, err := os.ReadFile(path)
		must(t, err)
		info, err := os.Stat(path)
		must(t, err)
		if string(content) != "new" || info.Mode() != mode {
			t.Errorf("%+v: got %q with mode %v", options, content, info.Mode())
		}
		// Only under a lock is file.new ours to remove.
		want := map[bool]int{true: 1, false: 2}[options.Locked]
		if left, _ := os.ReadDir(dir); len(left) != want {
			t.Errorf("%+v left %v", options, left)
		}
	}
}

func TestFailedReplaceLeavesNoDraft(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "folder")
	must(t, os.Mkdir(path, 0o700))
	err := Replace(path, []byte("new"), ReplaceOptions{})
	if left, _ := os.ReadDir(dir); err == nil || len(left) != 1 {
		t.Errorf("got the error %v, and left %v", err, left)
	}
}

func TestResolve(t *testing.T) {
	t.Setenv("HOME", "/home/me")
	for path, want := range map[string]string{
		"~": "/home/me", "~/": "/home/me", "~/a/../b": "/home/me/b", "~you/a": "/dir/~you/a", "a/~": "/dir/a/~", "/a//b": "/a/b",
	} {
		if got := Resolve("/dir", path); got != want {
			t.Errorf("%s: got %s, want %s", path, got, want)
		}
	}
	t.Setenv("HOME", "")
	if _, err := ExpandHome("~/a"); err == nil || Resolve("/dir", "~/a") != "/dir/~/a" {
		t.Errorf("without a home: got %v and %s", err, Resolve("/dir", "~/a"))
	}
}

func TestGitIgnoresOnlyOurOwnFolder(t *testing.T) {
	dir := t.TempDir()
	must(t, MakePrivateFolder(filepath.Join(dir, OwnFolder, "logs", "main")))
	must(t, MakePrivateFolder(filepath.Join(dir, "other")))
	found, err := filepath.Glob(filepath.Join(dir, "*", ".gitignore"))
	must(t, err)
	if len(found) != 1 || found[0] != filepath.Join(dir, OwnFolder, ".gitignore") {
		t.Errorf("got %v", found)
	}
}
