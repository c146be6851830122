package sqlite_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/starprov/starprov/internal/testenv/need"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/sqlite"
)

// smallDisk returns a folder on a file system of its own, which even root can fill.
func smallDisk(t *testing.T) string {
	need.Sandbox(t)
	dir := t.TempDir()
	must(t, syscall.Mount("tmpfs", dir, "tmpfs", 0, "size=1m"))
	t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

func wantRecord(t *testing.T, store state.Store, want string) {
	t.Helper()
	snapshot, err := store.Load(t.Context())
	if must(t, err); string(snapshot.Records["a"]) != want {
		t.Fatalf("got %.20q, want %.20q", snapshot.Records["a"], want)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error that says %q", err, text)
	}
}

func TestFilesArePrivate(t *testing.T) {
	dir := filepath.Join(t.TempDir(), ".starprov")
	lock, err := sqlite.Open(filepath.Join(dir, "main.db")).Lock(t.Context(), state.Holder{}, 0)
	must(t, err)
	must(t, lock.Commit(t.Context(), state.Batch{"a": []byte("1")}))
	for _, name := range []string{".gitignore", "main.db", "main.db-wal", "main.db-shm", "main.db.lock"} {
		if info, err := os.Stat(filepath.Join(dir, name)); err != nil || info.Mode() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
	must(t, lock.Unlock(t.Context()))
}

func TestLinkSharesTheLock(t *testing.T) {
	dir := t.TempDir()
	must(t, os.Symlink("main.db", filepath.Join(dir, "link.db")))
	lock, err := sqlite.Open(filepath.Join(dir, "link.db")).Lock(t.Context(), state.Holder{}, 0)
	must(t, err)
	_, err = sqlite.Open(filepath.Join(dir, "main.db")).Lock(t.Context(), state.Holder{}, 0)
	if _, ok := errors.AsType[*state.LockedError](err); !ok {
		t.Errorf("got %v", err)
	}
	must(t, lock.Unlock(t.Context()))
}

func TestReadOnlyFolder(t *testing.T) {
	need.Sandbox(t) // before the lock is taken
	live := filepath.Join(t.TempDir(), "main.db")
	commit(t, live, state.Batch{"a": []byte("1")})
	lock, err := sqlite.Open(live).Lock(t.Context(), state.Holder{}, 0)
	must(t, err)
	must(t, lock.Commit(t.Context(), state.Batch{"a": []byte("2")}))
	// A copy of a live state is what a killed run leaves.
	for suffixes, want := range map[string]string{"": "1", ",-wal": "2", ",-wal,-shm,.lock": "2"} {
		dir := smallDisk(t)
		path := filepath.Join(dir, "main.db")
		for suffix := range strings.SplitSeq(suffixes, ",") {
			data, err := os.ReadFile(live + suffix)
			must(t, err)
			must(t, os.WriteFile(path+suffix, data, 0o600))
		}
		must(t, syscall.Mount("", dir, "", syscall.MS_REMOUNT|syscall.MS_RDONLY, ""))
		wantRecord(t, sqlite.Open(path), want)
		_, err = sqlite.Open(path).Lock(t.Context(), state.Holder{}, 0)
		wantError(t, err, "is read-only")
	}
	must(t, lock.Unlock(t.Context()))
}

func TestFullDisk(t *testing.T) {
	dir := smallDisk(t)
	path, filler := filepath.Join(dir, "main.db"), filepath.Join(dir, "filler")
	fill := func() { wantError(t, os.WriteFile(filler, make([]byte, 2<<20), 0o600), "no space") }
	store := state.New(sqlite.NewBackend(path), state.Options{RecoveryDir: dir})

	fill()
	_, err := store.Lock(t.Context(), state.Holder{}, 0)
	wantError(t, err, "the disk is full")
	wantRecord(t, store, "")
	must(t, os.Remove(filler))

	lock, err := store.Lock(t.Context(), state.Holder{}, 0)
	must(t, err)
	must(t, lock.Commit(t.Context(), state.Batch{"a": []byte("1")}))
	fill()
	result := bytes.Repeat([]byte("2"), 100_000)
	elsewhere := t.TempDir()
	t.Setenv("TMPDIR", dir)
	wantError(t, lock.Commit(t.Context(), state.Batch{"a": result}), "the disk is full; nor can the results be kept")
	t.Setenv("TMPDIR", elsewhere)
	wantError(t, lock.Commit(t.Context(), state.Batch{"b": nil}), "the disk is full; the results are kept in "+elsewhere)
	must(t, lock.Unlock(t.Context()))
	wantRecord(t, store, "1")

	must(t, os.Remove(filler))
	must(t, os.CopyFS(dir, os.DirFS(elsewhere)))
	wantRecord(t, store, string(result))
}
