// Package remotetest holds the tests that the stores on a network share.
package remotetest

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/starprov/starprov/internal/testenv/faultproxy"
	"github.com/starprov/starprov/internal/testenv/patience"
	"github.com/starprov/starprov/internal/testenv/sshfleet"
	"github.com/starprov/starprov/internal/testenv/stateserver"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/statetest"
)

// Store is a running server, and the way to use it.
type Store struct {
	Server     *stateserver.Server
	URL        func(address, name string) string
	NewBackend func(location string) (state.Backend, error)
	Stored     func(t *testing.T, name string) []byte
}

// Must ends the test if err is not nil.
func Must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Refuses checks that err says text, and shows no password.
func Refuses(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v, want an error that says %q and shows no password", err, text)
	}
}

// Open returns the state at location, until the test ends.
func (s Store) Open(t *testing.T, location string, options state.Options) *state.DB {
	db := state.New(s.backend(t, location), options)
	t.Cleanup(func() { Must(t, db.Close()) })
	return db
}

// LockFormat1 checks what a store's fixture of format 1 holds, and that a commit adds to it.
func LockFormat1(t *testing.T, db *state.DB) state.Lock {
	lock, err := db.Lock(t.Context(), state.Holder{}, 0)
	Must(t, err)
	Must(t, lock.Commit(t.Context(), state.Batch{"later": []byte("4")}))
	snapshot, err := db.Load(t.Context())
	Must(t, err)
	if got := fmt.Sprintf("%d %s", snapshot.Serial, snapshot.Records); got != "3 map[changed:2 kept:1 later:4]" {
		t.Errorf("got %s", got)
	}
	return lock
}

func (s Store) backend(t *testing.T, location string) state.Backend {
	backend, err := s.NewBackend(location)
	Must(t, err)
	return backend
}

func (s Store) relay(t *testing.T) *sshfleet.Relay {
	relay, err := sshfleet.NewRelay("127.0.0.1:0", s.Server.Address, 0)
	Must(t, err)
	t.Cleanup(relay.Close)
	return relay
}

// Run runs statetest, and the tests of a failing network.
func (s Store) Run(t *testing.T) {
	statetest.Run(t, func(t *testing.T) statetest.Place {
		name := rand.Text()
		return statetest.Place{
			Open:   func() state.Backend { return s.backend(t, s.URL(s.Server.Address, name)) },
			Stored: func() []byte { return s.Stored(t, name) },
			OpenFragile: func() (state.Backend, func(), func()) {
				relay := s.relay(t)
				return s.backend(t, s.URL(relay.Addr().String(), name)+"&lease=2s"), relay.Stall, relay.Cut
			},
		}
	})
	for name, test := range map[string]func(*testing.T){"Stall": s.stall, "Renewal": s.renewal, "CutConnections": s.cutConnections} {
		t.Run(name, func(t *testing.T) { t.Parallel(); test(t) })
	}
}

func (s Store) stall(t *testing.T) {
	relay := s.relay(t)
	var options state.Options
	var name, noAnswer string
	var db *state.DB
	var lock state.Lock
	// Until the stall, the server must answer within the timeout.
	Must(t, patience.Escalate(3*time.Second, func(timeout time.Duration) (err error) {
		name, noAnswer = rand.Text(), fmt.Sprint("no answer within ", timeout)
		options.RecoveryDir = t.TempDir()
		db = s.Open(t, fmt.Sprint(s.URL(relay.Addr().String(), name), "&lease=2s&timeout=", timeout), options)
		lock, err = db.Lock(t.Context(), state.Holder{}, 0)
		if err != nil {
			return err
		}
		if err := lock.Commit(t.Context(), state.Batch{"a": []byte("1")}); err != nil {
			return errors.Join(err, lock.Unlock(t.Context()))
		}
		return nil
	}))

	relay.Stall()
	Refuses(t, lock.Commit(t.Context(), state.Batch{"a": []byte("2")}), noAnswer+"; the results are kept in")
	<-lock.Lost()
	_, err := db.Load(t.Context())
	Refuses(t, err, noAnswer)
	Must(t, lock.Unlock(t.Context()))

	lock, err = s.Open(t, s.URL(s.Server.Address, name), options).Lock(t.Context(), state.Holder{}, time.Minute)
	Must(t, err)
	Must(t, lock.Unlock(t.Context()))
	snapshot, err := s.Open(t, s.URL(s.Server.Address, name), state.Options{}).Load(t.Context())
	Must(t, err)
	if files, _ := os.ReadDir(options.RecoveryDir); string(snapshot.Records["a"]) != "2" || len(files) > 0 {
		t.Errorf("recovered %q, and left %v", snapshot.Records, files)
	}
}

// renewal checks that an idle holder outlasts its lease.
func (s Store) renewal(t *testing.T) {
	Must(t, patience.Escalate(4*time.Second, func(lease time.Duration) error { return s.outlast(t, lease) }))
}

// outlast returns an error if the lock is lost, as it rightly is when the machine stalls for a whole lease.
func (s Store) outlast(t *testing.T, lease time.Duration) error {
	location := fmt.Sprint(s.URL(s.Server.Address, rand.Text()), "&lease=", lease)
	lock, err := s.Open(t, location, state.Options{}).Lock(t.Context(), state.Holder{User: "ada"}, 0)
	Must(t, err)
	defer func() { Must(t, lock.Unlock(t.Context())) }()
	rival, err := s.Open(t, location, state.Options{}).Lock(t.Context(), state.Holder{}, lease+3*time.Second)
	if err == nil {
		return errors.Join(errors.New("another has taken the lock"), rival.Unlock(t.Context()))
	}
	Refuses(t, err, "locked by ada")
	select {
	case <-lock.Lost():
		return errors.New("the holder believes its lock lost")
	default:
		return nil
	}
}

// cutConnections loses requests and answers. No commit may fail, or take its own write for a rival's.
func (s Store) cutConnections(t *testing.T) {
	proxy, err := faultproxy.Start(s.Server.Address, 1, faultproxy.Odds{})
	Must(t, err)
	t.Cleanup(proxy.Close)
	db := s.Open(t, s.URL(proxy.Addr().String(), rand.Text())+"&timeout=5m", state.Options{})
	lock, err := db.Lock(t.Context(), state.Holder{}, 0)
	Must(t, err)
	proxy.Set(faultproxy.Odds{Cut: 0.03})
	commits := 0
	for ; proxy.Cuts.Load() < 8; commits++ {
		Must(t, lock.Commit(t.Context(), state.Batch{strconv.Itoa(commits): []byte(strings.Repeat("1", 5000))}))
	}
	proxy.Set(faultproxy.Odds{})
	Must(t, lock.Unlock(t.Context()))
	snapshot, err := db.Load(t.Context())
	Must(t, err)
	if len(snapshot.Records) != commits {
		t.Errorf("%d commits left %d records", commits, len(snapshot.Records))
	}
}
