// Package statetest is the suite that every state.Backend passes.
package statetest

import (
	"bytes"
	"context"
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/runtime/state"
)

// Place is where one state is kept. It starts out never written.
type Place struct {
	// Open returns a new Backend for the state, as another process would have. The suite closes it.
	Open func() state.Backend
	// Stored returns every byte that is kept of the state, and nothing if nothing was created.
	Stored func() []byte
	// OpenFragile is Open with two functions more. After pause, others can soon take a lock that the
	// Backend holds, without its knowing. After resume it reaches the state again.
	OpenFragile func() (backend state.Backend, pause, resume func())
}

// Run runs the suite, with a new Place for each test.
func Run(t *testing.T, newPlace func(t *testing.T) Place) {
	for name, test := range map[string]func(*suite){
		"MissingState":      missingState,
		"RandomCommits":     randomCommits,
		"LargeBatches":      largeBatches,
		"WholeCommitsOnly":  wholeCommitsOnly,
		"SeparateStates":    separateStates,
		"SecondHolder":      secondHolder,
		"Contention":        contention,
		"PausedHolder":      pausedHolder,
		"History":           history,
		"ExportAndImport":   exportAndImport,
		"Encryption":        encryption,
		"Rotation":          rotation,
		"DamageAndNewer":    damageAndNewer,
		"Recovery":          recovery,
		"OvertakenRecovery": overtakenRecovery,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(&suite{t, newPlace(t), newPlace})
		})
	}
}

// patience is how long the suite waits for what must happen.
const patience = 2 * time.Minute

var (
	ada   = state.Holder{User: "ada", Host: "laptop", PID: 4242, Command: "apply"}
	grace = state.Holder{User: "grace", Host: "ci", PID: 7, Command: "destroy"}
)

type suite struct {
	*testing.T
	Place
	newPlace func(*testing.T) Place
}

func (s *suite) another() *suite { return &suite{s.T, s.newPlace(s.T), s.newPlace} }

func (s *suite) must(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// refuses checks that err is of a kind, says text, and has a hint.
func (s *suite) refuses(err, kind error, text string) {
	s.Helper()
	var hinted interface{ Hint() string }
	if !errors.Is(err, kind) || !strings.Contains(err.Error(), text) || !errors.As(err, &hinted) {
		s.Fatalf("got error %v, want one of kind %q that says %q and has a hint", err, kind, text)
	}
}

func (s *suite) on(backend state.Backend, options state.Options) *state.DB {
	db := state.New(backend, options)
	s.Cleanup(func() { s.must(db.Close()) })
	return db
}

func (s *suite) plain() *state.DB { return s.on(s.Open(), state.Options{}) }

func (s *suite) lock(db *state.DB) state.Lock {
	s.Helper()
	lock, err := db.Lock(s.Context(), ada, patience)
	s.must(err)
	s.Cleanup(func() { _ = lock.Unlock(context.Background()) })
	return lock
}

// run commits batches under one lock.
func (s *suite) run(db *state.DB, batches ...state.Batch) {
	s.Helper()
	lock := s.lock(db)
	for _, batch := range batches {
		s.must(lock.Commit(s.Context(), batch))
	}
	s.must(lock.Unlock(s.Context()))
}

func (s *suite) holds(db *state.DB, want state.Batch) *state.Snapshot {
	s.Helper()
	snapshot, err := db.Load(s.Context())
	s.must(err)
	s.same(snapshot.Records, want)
	return snapshot
}

func (s *suite) same(got, want state.Batch) {
	s.Helper()
	if !maps.EqualFunc(got, want, bytes.Equal) {
		s.Fatalf("got %d records, want %d:\n%.40q\n%.40q", len(got), len(want), sample(got, want), sample(want, got))
	}
}

// sample returns a few records of batch that other lacks.
func sample(batch, other state.Batch) state.Batch {
	few := state.Batch{}
	for key, record := range batch {
		if len(few) < 5 && !bytes.Equal(record, other[key]) {
			few[key] = record
		}
	}
	return few
}

// records takes keys and texts in turn. An empty text is a deletion.
func records(pairs ...string) state.Batch {
	batch := state.Batch{}
	for i := 0; i < len(pairs); i += 2 {
		batch[pairs[i]] = nil
		if pairs[i+1] != "" {
			batch[pairs[i]] = []byte(`"` + pairs[i+1] + `"`)
		}
	}
	return batch
}
