package sqlite_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"

	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/sqlite"
)

// The files in testdata/format1 were written by the first release, and are never to be made again.
// Each state has three versions and a recovery file, and all come to export.json.
func TestFormat1(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS("testdata/format1")))
	read := func(name string) []byte {
		data, err := os.ReadFile(filepath.Join(dir, name))
		must(t, err)
		return data
	}
	for name, passphrase := range map[string]string{"plain": "", "recipient": "", "passphrase": "fixture"} {
		keys, err := state.NewKeys(nil, passphrase)
		must(t, err)
		must(t, keys.AddIdentities(read("key.txt"), "key.txt"))
		db := state.New(sqlite.NewBackend(filepath.Join(dir, name+".db")), state.Options{Keys: keys, RecoveryDir: dir})
		lock, err := db.Lock(t.Context(), state.Holder{}, 0)
		must(t, err)
		must(t, lock.Unlock(t.Context()))
		snapshot, err := db.Load(t.Context())
		must(t, err)
		exported, err := snapshot.Export()
		must(t, err)
		sealed, err := keys.Open(read("export.age"), "export.age")
		must(t, err)
		versions, err := db.History(t.Context())
		if must(t, err); !bytes.Equal(exported, read("export.json")) || !bytes.Equal(exported, sealed) || len(versions) != 4 {
			t.Errorf("%s has versions %v, and holds %s", name, versions, exported)
		}
	}
}
