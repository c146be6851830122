package statetest

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"

	"filippo.io/age"

	"github.com/starprov/starprov/runtime/state"
)

func (s *suite) newKey() *age.X25519Identity {
	key, err := age.GenerateX25519Identity()
	s.must(err)
	return key
}

// keys encrypts to the first key, and decrypts with all.
func (s *suite) keys(all ...*age.X25519Identity) *state.Keys {
	keys, err := state.NewKeys([]string{all[0].Recipient().String()}, "")
	s.must(err)
	for _, key := range all {
		s.must(keys.AddIdentities([]byte(key.String()), "key"))
	}
	return keys
}

func (s *suite) with(keys *state.Keys) *state.DB { return s.on(s.Open(), state.Options{Keys: keys}) }

func (s *suite) unreadable(stored []byte, texts ...string) {
	s.Helper()
	for _, text := range texts {
		if len(stored) == 0 || bytes.Contains(stored, []byte(text)) {
			s.Fatalf("%.60q is among the %d bytes stored", text, len(stored))
		}
	}
}

func (s *suite) recoveryFile(options state.Options, suffix string) []byte {
	s.Helper()
	files, err := os.ReadDir(options.RecoveryDir)
	if err != nil || len(files) != 1 || filepath.Ext(files[0].Name()) != suffix {
		s.Fatalf("want one %s file, got %v, %v", suffix, files, err)
	}
	data, err := os.ReadFile(filepath.Join(options.RecoveryDir, files[0].Name()))
	s.must(err)
	return data
}

func encryption(s *suite) {
	key := s.newKey()
	content := records("instance.payroll", "top-secret", "large", strings.Repeat("top-secret", 10_000))
	s.run(s.with(s.keys(key)), content, records("instance.payroll", "top-secret"))
	s.holds(s.with(s.keys(key)), content)
	before := s.Stored()
	s.unreadable(before, "payroll", "top-secret", "large")
	for keys, text := range map[*state.Keys]string{nil: "no age key was given", s.keys(s.newKey()): "the wrong one"} {
		_, err := s.with(keys).Load(s.Context())
		s.refuses(err, state.ErrNoKey, text)
		_, err = s.with(keys).Lock(s.Context(), grace, 0)
		s.refuses(err, state.ErrNoKey, text)
	}
	if !bytes.Equal(s.Stored(), before) {
		s.Error("a run with the wrong key wrote to the state")
	}
}

func rotation(s *suite) {
	first := s.newKey()
	second := s.newKey()
	content := records("instance.payroll", "top-secret")
	s.run(s.plain(), records("large", strings.Repeat("deleted-secret", 10_000)))
	s.run(s.plain(), records("large", ""), content)
	before := s.holds(s.plain(), content)
	if !bytes.Contains(s.Stored(), []byte("deleted-secret")) {
		s.Fatal("Stored does not show the history, so this test would prove nothing")
	}
	s.run(s.with(s.keys(first)))
	s.unreadable(s.Stored(), "payroll", "top-secret", "deleted-secret")

	backend := s.Open()
	defer backend.Close()
	head, err := backend.Head(s.Context())
	s.must(err)
	_, wrappedKey, _ := strings.Cut(string(head), `"key":"`)
	s.run(s.with(s.keys(second, first)))
	s.unreadable(s.Stored(), wrappedKey[:100])
	_, err = s.with(s.keys(first)).Load(s.Context())
	s.refuses(err, state.ErrNoKey, "the wrong one")

	db := s.with(s.keys(second))
	old, err := db.LoadVersion(s.Context(), 1)
	s.must(err)
	if len(old.Records["large"]) == 0 || s.holds(db, content).Serial != before.Serial {
		s.Error("changing keys lost the history or changed the serial")
	}
	s.must(db.Rekey(s.Context(), ada, 0, nil))
	s.holds(s.plain(), content)
}
