package state

import (
	"bytes"
	"maps"
	"os"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/starprov/starprov/internal/testenv/leak"
)

func TestMain(m *testing.M) {
	scryptWorkFactor = 4
	os.Exit(leak.Run(m))
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want an error that says %q", err, text)
	}
}

func wantRecords(t *testing.T, db *DB, want Batch) {
	t.Helper()
	snapshot, err := db.Load(t.Context())
	if check(t, err); !maps.EqualFunc(snapshot.Records, want, bytes.Equal) {
		t.Fatalf("got %.20q, want %.20q", snapshot.Records, want)
	}
}

func commit(t *testing.T, db *DB, batch Batch) {
	t.Helper()
	lock := must(db.Lock(t.Context(), Holder{}, 0))
	check(t, lock.Commit(t.Context(), batch))
	check(t, lock.Unlock(t.Context()))
}

// keyPair returns a new recipient, and the text of its key file.
func keyPair() (recipient, keyFile string) {
	key := must(age.GenerateX25519Identity())
	return key.Recipient().String(), "# public key: " + key.Recipient().String() + "\n" + key.String() + "\n"
}

func newKeys(t *testing.T, keyFile string, recipients ...string) *Keys {
	keys := must(NewKeys(recipients, ""))
	check(t, keys.AddIdentities([]byte(keyFile), "key.txt"))
	return keys
}
