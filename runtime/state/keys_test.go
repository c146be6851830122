package state

import (
	"bytes"
	"errors"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// asSaved returns text in the forms that editors and shells give it.
func asSaved(text string) []string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return []string{text, crlf, "\ufeff" + text, strings.TrimSpace(text),
		must(unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(crlf)),
		must(unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(crlf))}
}

func TestSealAndOpen(t *testing.T) {
	recipient, keyFile := keyPair()
	sealed := must(newKeys(t, "", recipient).Seal([]byte("a plan")))
	for i, saved := range asSaved(string(sealed)) {
		if got := must(newKeys(t, asSaved(keyFile)[i]).Open([]byte(saved), "plan p")); string(got) != "a plan" {
			t.Errorf("form %d opened as %q", i, got)
		}
	}
	_, otherKey := keyPair()
	_, err := newKeys(t, otherKey).Open(sealed, "plan p")
	wantError(t, err, "plan p is encrypted, and the age key given is the wrong one")
	_, err = newKeys(t, keyFile).Open(sealed[:len(sealed)-50], "plan p")
	wantError(t, err, "plan p is damaged")
}

func TestKeysAreNeverQuoted(t *testing.T) {
	_, keyFile := keyPair()
	secret := strings.Split(keyFile, "\n")[1]
	_, asRecipient := NewKeys([]string{secret}, "")
	for _, err := range []error{asRecipient, new(Keys).AddIdentities([]byte(secret[:60]), "key.txt")} {
		if err == nil || strings.Contains(err.Error(), secret[20:40]) {
			t.Errorf("got %v", err)
		}
	}
}

func TestPassphrase(t *testing.T) {
	stored, content := &memory{}, Batch{"a": []byte(`"secret"`)}
	with := func(passphrase string) *DB { return New(stored, Options{Keys: must(NewKeys(nil, passphrase))}) }
	commit(t, with("first"), content)
	check(t, with("first").Rekey(t.Context(), Holder{}, 0, must(NewKeys(nil, "second"))))
	wantRecords(t, with("second"), content)
	for passphrase, text := range map[string]string{"": "no passphrase was given", "first": "the passphrase given is the wrong one"} {
		_, err := with(passphrase).Load(t.Context())
		wantError(t, err, text)
	}
}

func TestNoLockOutByMistake(t *testing.T) {
	mine, myKey := keyPair()
	theirs, _ := keyPair()
	stored, content := &memory{}, Batch{"a": []byte("1")}
	for range 2 {
		if _, err := New(stored, Options{Keys: newKeys(t, myKey, theirs)}).Lock(t.Context(), Holder{}, 0); !errors.Is(err, ErrNoKey) {
			t.Fatalf("got %v", err)
		}
		commit(t, New(stored, Options{Keys: newKeys(t, myKey, mine)}), content)
	}
}

// A run that knows only a key, as with --state and no script, must not weaken anything.
func TestRecipientsAreRemembered(t *testing.T) {
	mine, myKey := keyPair()
	theirs, theirKey := keyPair()
	stored := &memory{}
	commit(t, New(stored, Options{Keys: newKeys(t, myKey, mine, theirs)}), Batch{"a": []byte("1")})
	db := New(stored, Options{Keys: newKeys(t, myKey)})
	commit(t, db, Batch{"a": []byte("2")})
	wantRecords(t, New(stored, Options{Keys: newKeys(t, theirKey)}), Batch{"a": []byte("2")})
	sealed := must(db.Seal(t.Context(), []byte("a plan")))
	if bytes.Contains(sealed, []byte("a plan")) || string(must(newKeys(t, theirKey).Open(sealed, "plan"))) != "a plan" {
		t.Errorf("the plan was sealed as %q", sealed)
	}
}
