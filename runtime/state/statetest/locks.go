package statetest

import (
	"context"
	"errors"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/runtime/state"
)

func secondHolder(s *suite) {
	start := time.Now()
	lock := s.lock(s.plain())
	for _, wait := range []time.Duration{0, 50 * time.Millisecond} {
		_, err := s.plain().Lock(s.Context(), grace, wait)
		locked, ok := errors.AsType[*state.LockedError](err)
		if !ok || locked.Holder.Since.Before(start) || !strings.Contains(err.Error(), "ada@laptop (apply, pid 4242) since") {
			s.Fatalf("the second holder got %v", err)
		}
	}
	ctx, cancel := context.WithCancel(s.Context())
	defer cancel()
	if _, err := s.on(s.Open(), state.Options{Notify: func(string) { cancel() }}).Lock(ctx, grace, time.Hour); !errors.Is(err, context.Canceled) {
		s.Fatalf("an interrupted wait gave %v", err)
	}
	waiter := s.on(s.Open(), state.Options{Notify: func(string) {
		s.must(lock.Commit(s.Context(), records("a", "1")))
		s.must(lock.Unlock(s.Context()))
	}})
	s.run(waiter, records("b", "2"))
	if err := lock.Commit(s.Context(), records("c", "3")); !errors.Is(err, state.ErrLockLost) {
		s.Errorf("a commit after Unlock gave %v", err)
	}
	s.holds(waiter, records("a", "1", "b", "2"))
}

// contention starts with no state, so its holders also race to create it.
func contention(s *suite) {
	const holders, turns = 4, 3
	var all sync.WaitGroup
	for range holders {
		db := s.plain()
		all.Go(func() {
			for range turns {
				if err := increment(s.Context(), db); err != nil {
					s.Error(err)
				}
			}
		})
	}
	all.Wait()
	s.holds(s.plain(), state.Batch{"count": []byte(strconv.Itoa(holders * turns))})
}

func increment(ctx context.Context, db *state.DB) error {
	lock, err := db.Lock(ctx, ada, patience)
	if err != nil {
		return err
	}
	snapshot, err := db.Load(ctx)
	if err == nil {
		count, _ := strconv.Atoi(string(snapshot.Records["count"]))
		err = lock.Commit(ctx, state.Batch{"count": []byte(strconv.Itoa(count + 1))})
	}
	return errors.Join(err, lock.Unlock(ctx))
}

func pausedHolder(s *suite) {
	backend, pause, resume := s.OpenFragile()
	paused := s.lock(s.on(backend, state.Options{}))
	s.must(paused.Commit(s.Context(), records("a", "first")))
	pause()
	db := s.plain()
	successor := s.lock(db)
	s.must(successor.Commit(s.Context(), records("a", "second")))
	resume()
	if err := paused.Commit(s.Context(), records("a", "stale", "b", strings.Repeat("x", 100_000))); !errors.Is(err, state.ErrLockLost) {
		s.Fatalf("the paused holder's commit gave %v", err)
	}
	select {
	case <-paused.Lost():
	default:
		s.Error("the paused holder is not told that its lock is lost")
	}
	s.must(paused.Unlock(s.Context()))
	if _, err := s.plain().Lock(s.Context(), grace, 0); err == nil {
		s.Fatal("the paused holder freed its successor's lock")
	}
	s.must(successor.Commit(s.Context(), records("c", "third")))
	s.holds(db, records("a", "second", "c", "third"))
}

// strand has a run commit an intent and lose the store, so that its results go to a recovery file.
// Meanwhile another run commits other.
func (s *suite) strand(options state.Options, other state.Batch) {
	backend, pause, resume := s.OpenFragile()
	lock := s.lock(s.on(backend, options))
	s.must(lock.Commit(s.Context(), records("machine", "creating", "old", "deleting")))
	pause()
	s.run(s.on(s.Open(), state.Options{Keys: options.Keys}), other)
	resume()
	for _, result := range []state.Batch{records("machine", "created"), records("old", "")} {
		s.refuses(lock.Commit(s.Context(), result), state.ErrLockLost, "results are kept in "+options.RecoveryDir)
	}
	s.must(lock.Unlock(s.Context()))
}

func recovery(s *suite) {
	options := state.Options{RecoveryDir: s.TempDir(), Keys: s.keys(s.newKey())}
	s.strand(options, nil)
	s.unreadable(s.recoveryFile(options, ".recovery"), "machine", "created")
	db := s.on(s.Open(), options)
	want := records("machine", "created")
	planned := s.holds(db, want)
	s.run(db)
	if stored := s.holds(s.on(s.Open(), state.Options{Keys: options.Keys}), want); stored.Serial != planned.Serial {
		s.Errorf("a plan saw serial %d, and recovery made it %d", planned.Serial, stored.Serial)
	}
	if files, _ := os.ReadDir(options.RecoveryDir); len(files) > 0 {
		s.Errorf("recovery left %v", files)
	}
}

func overtakenRecovery(s *suite) {
	var notes []string
	options := state.Options{RecoveryDir: s.TempDir(), Notify: func(note string) { notes = append(notes, note) }}
	s.strand(options, records("machine", "made by another"))
	want := records("machine", "made by another", "old", "deleting")
	s.holds(s.on(s.Open(), options), want)
	options.Keys = s.keys(s.newKey())
	db := s.on(s.Open(), options)
	s.run(db)
	notes = nil
	s.holds(db, want)
	s.unreadable(s.recoveryFile(options, ".unmerged"), "machine", "created")
	if len(notes) != 1 || !strings.Contains(notes[0], ".unmerged holds results that were not recovered") {
		s.Fatalf("the user was told %q", notes)
	}
	path, _, _ := strings.Cut(notes[0], " holds ")
	kept, err := state.ReadRecoveryFile(path, options.Keys)
	s.must(err)
	s.same(kept, records("machine", "created", "old", ""))
}
