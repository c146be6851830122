package sqlite_test

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/starprov/starprov/internal/testenv/leak"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/sqlite"
	"github.com/starprov/starprov/runtime/state/statetest"
)

func TestMain(m *testing.M) { os.Exit(leak.Run(m)) }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// folderContent returns the names and bytes of the files in dir, but for what changes under a reader or a lock.
func folderContent(dir string) (all []byte) {
	files, _ := os.ReadDir(dir)
	for _, file := range files {
		all = append(all, file.Name()...)
		if suffix := filepath.Ext(file.Name()); suffix != ".lock" && suffix != ".db-shm" {
			data, _ := os.ReadFile(filepath.Join(dir, file.Name()))
			all = append(all, data...)
		}
	}
	return all
}

func commit(t testing.TB, path string, batch state.Batch) {
	t.Helper()
	lock, err := sqlite.Open(path).Lock(t.Context(), state.Holder{}, 0)
	must(t, err)
	must(t, lock.Commit(t.Context(), batch))
	must(t, lock.Unlock(t.Context()))
}

func TestSuite(t *testing.T) {
	statetest.Run(t, func(t *testing.T) statetest.Place {
		dir := t.TempDir()
		path := filepath.Join(dir, "odd %41 #name.db")
		return statetest.Place{
			Open:   func() state.Backend { return sqlite.NewBackend(path) },
			Stored: func() []byte { return folderContent(dir) },
			OpenFragile: func() (state.Backend, func(), func()) {
				return sqlite.NewBackend(path), func() { must(t, os.Remove(path+".lock")) }, func() {}
			},
		}
	})
}

func TestDamagedFiles(t *testing.T) {
	path := filepath.Join(t.TempDir(), "main.db")
	commit(t, path, state.Batch{"a": bytes.Repeat([]byte("7"), 100_000)})
	whole, err := os.ReadFile(path)
	must(t, err)
	with := func(offset int, value byte) []byte {
		changed := bytes.Clone(whole)
		changed[offset] = value
		return changed
	}
	const userVersion, applicationID = 63, 71 // their last bytes, in SQLite's header
	for name, content := range map[string][]byte{
		"empty": {}, "one byte": whole[:1], "header only": whole[:100], "one page": whole[:8192],
		"last page gone": whole[:len(whole)-8192], "last byte gone": whole[:len(whole)-1], "zeros": make([]byte, len(whole)),
		"JSON": []byte(`{"version": 4, "resources": []}`), "foreign": with(applicationID, 0), "newer": with(userVersion, 2),
		"flipped bit": with(bytes.LastIndex(whole, []byte("7777")), '6'),
	} {
		t.Run(name, func(t *testing.T) {
			must(t, os.WriteFile(path, content, 0o600))
			kind, store := state.ErrDamaged, sqlite.Open(path)
			if name == "newer" {
				kind = state.ErrNewerFormat
			}
			// A damaged segment is found by the Load that follows every Lock.
			if lock, err := store.Lock(t.Context(), state.Holder{}, 0); err == nil {
				must(t, lock.Unlock(t.Context()))
			}
			if _, err := store.Load(t.Context()); !errors.Is(err, kind) || !strings.Contains(err.Error(), path) {
				t.Errorf("got %v", err)
			}
			if after, _ := os.ReadFile(path); !bytes.Equal(after, content) {
				t.Error("the file was changed")
			}
		})
	}
}

func manyRecords(count int) state.Batch {
	batch := state.Batch{}
	for i := range count {
		batch["resource/null_resource.n"+strconv.Itoa(i)] = bytes.Repeat([]byte("1"), 300)
	}
	return batch
}

// BenchmarkFirstApply does all that an apply asks of a new state: lock, load, commit, unlock.
func BenchmarkFirstApply(b *testing.B) {
	for _, count := range []int{1000, 10_000, 100_000} {
		b.Run(strconv.Itoa(count), func(b *testing.B) {
			batch := manyRecords(count)
			b.ReportAllocs()
			for b.Loop() {
				store := sqlite.Open(filepath.Join(b.TempDir(), "main.db"))
				lock, err := store.Lock(b.Context(), state.Holder{}, 0)
				must(b, err)
				_, err = store.Load(b.Context())
				must(b, errors.Join(err, lock.Commit(b.Context(), batch), lock.Unlock(b.Context())))
			}
		})
	}
}

func BenchmarkLoad(b *testing.B) {
	for name, batch := range map[string]state.Batch{"1": {"a": []byte("1")}, "100000": manyRecords(100_000)} {
		b.Run(name, func(b *testing.B) {
			path := filepath.Join(b.TempDir(), "main.db")
			commit(b, path, batch)
			for b.Loop() {
				_, err := sqlite.Open(path).Load(b.Context())
				must(b, err)
			}
		})
	}
}

func BenchmarkSmallCommit(b *testing.B) {
	lock, err := sqlite.Open(filepath.Join(b.TempDir(), "main.db")).Lock(b.Context(), state.Holder{}, 0)
	must(b, err)
	must(b, lock.Commit(b.Context(), manyRecords(100_000)))
	for b.Loop() {
		must(b, lock.Commit(b.Context(), state.Batch{"a": bytes.Repeat([]byte("1"), 300)}))
	}
	must(b, lock.Unlock(b.Context()))
}
