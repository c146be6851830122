package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"github.com/starprov/starprov/runtime/state/internal/fault"
)

// Options adjusts a [DB]. The zero value neither encrypts nor recovers.
type Options struct {
	// Keys decrypt the state. Taking the lock encrypts it anew, history included, if they name other
	// recipients than it has, or if they encrypt and it is not encrypted yet.
	Keys *Keys
	// RecoveryDir is a local folder for results that the Backend fails to take. It is made when
	// needed. Load includes what it holds, and Lock commits that.
	RecoveryDir string
	// Notify, if not nil, is told what a user should know although it is no error.
	Notify func(message string)
}

// DB is a [Store] on any [Backend], with encryption, earlier versions and recovery.
type DB struct {
	backend Backend
	options Options
}

// New returns the state that backend keeps. It reads and writes nothing yet.
func New(backend Backend, options Options) *DB { return &DB{backend, options} }

// Location returns the state's path or URL, without any password.
func (db *DB) Location() string { return db.backend.Location() }

// Close closes the Backend.
func (db *DB) Close() error { return db.backend.Close() }

func (db *DB) subject() string { return "state " + db.Location() }

func (db *DB) notify(message string) {
	if db.options.Notify != nil {
		db.options.Notify(message)
	}
}

// Load implements [Store].
func (db *DB) Load(ctx context.Context) (*Snapshot, error) {
	var snapshot *Snapshot
	err := db.readConsistently(ctx, func(h *head) (err error) {
		snapshot, err = db.snapshot(ctx, h, h.last())
		if err != nil {
			return err
		}
		return db.includeJournals(ctx, h, snapshot)
	})
	if err != nil {
		return nil, err
	}
	return snapshot, nil
}

// readConsistently calls read with the latest head. Readers take no lock, so a writer may delete that
// head's segments meanwhile, which looks like damage. The read is then tried again, and damage is reported
// only if the head has not changed.
func (db *DB) readConsistently(ctx context.Context, read func(*head) error) error {
	var previous []byte
	var err error
	for range 10 {
		if ctx.Err() != nil {
			return ctx.Err()
		}
		data, headErr := db.backend.Head(ctx)
		if headErr != nil {
			return headErr
		}
		if err != nil && bytes.Equal(data, previous) {
			break
		}
		h := &head{}
		if data != nil {
			if err := h.decode(headKind, data, db.options.Keys, db.subject()); err != nil {
				return err
			}
		}
		previous, err = data, read(h)
		if !errors.Is(err, ErrDamaged) {
			break
		}
	}
	return err
}

func (db *DB) head(ctx context.Context) (latest *head, err error) {
	err = db.readConsistently(ctx, func(h *head) error { latest = h; return nil })
	return latest, err
}

// snapshot returns version i of h.
func (db *DB) snapshot(ctx context.Context, h *head, i int) (*Snapshot, error) {
	if i < 0 {
		return &Snapshot{Records: Batch{}}, nil
	}
	chunks, err := db.segments(ctx, h, segmentsOf(h.chain(i)))
	if err != nil {
		return nil, err
	}
	if i == h.last() {
		chunks = append(chunks, h.records)
	}
	// Growing the map would be half the cost of loading.
	records := make(Batch, countRecords(chunks))
	for _, chunk := range chunks {
		if !decodeRecords(chunk, records.apply) {
			return nil, fault.Damaged(db.subject(), "a record is cut short")
		}
	}
	return &Snapshot{Lineage: h.meta.Lineage, Serial: h.meta.Versions[i].Serial, Records: records}, nil
}

// segments returns the content of segments of h, checked and decrypted.
func (db *DB) segments(ctx context.Context, h *head, names []string) ([][]byte, error) {
	if len(names) == 0 {
		return nil, nil
	}
	chunks, err := db.backend.Segments(ctx, names)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		if chunks[i] == nil {
			return nil, fault.Damaged(db.subject(), "segment "+name+" is missing")
		}
		var ok bool
		chunks[i], ok = h.envelope.open(name, chunks[i])
		if !ok {
			return nil, fault.Damaged(db.subject(), "segment "+name+" does not match its checksum")
		}
	}
	return chunks, nil
}

// Lock implements [Store].
func (db *DB) Lock(ctx context.Context, holder Holder, wait time.Duration) (Lock, error) {
	s, err := db.begin(ctx, holder, wait)
	if err != nil {
		return nil, err
	}
	if err := s.prepare(ctx); err != nil {
		_ = s.Unlock(ctx)
		return nil, err
	}
	if db.options.RecoveryDir == "" {
		return s, nil
	}
	return &journalingLock{session: s}, nil
}

// begin takes the lock and reads the head. It also reads the head before it waits, so that a state that is
// damaged or has other keys fails at once.
func (db *DB) begin(ctx context.Context, holder Holder, wait time.Duration) (*session, error) {
	if _, err := db.head(ctx); err != nil {
		return nil, err
	}
	writer, err := db.acquire(ctx, holder, wait)
	if err != nil {
		return nil, err
	}
	s := &session{db: db, writer: writer, holder: holder, run: randomName()}
	s.head, err = db.head(ctx)
	if err != nil {
		_ = s.Unlock(ctx)
		return nil, err
	}
	return s, nil
}

func (db *DB) acquire(ctx context.Context, holder Holder, wait time.Duration) (Writer, error) {
	const firstPause, longestPause = 20 * time.Millisecond, time.Second
	deadline := time.Now().Add(wait)
	for pause := firstPause; ; pause = min(2*pause, longestPause) {
		holder.Since = time.Now().UTC()
		writer, err := db.backend.TryLock(ctx, holder)
		if _, locked := errors.AsType[*LockedError](err); !locked || time.Until(deadline) <= 0 {
			return writer, err
		}
		if pause == firstPause {
			db.notify(fmt.Sprintf("%v; waiting up to %s", err, wait))
		}
		select {
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-time.After(min(pause/2+rand.N(pause/2), time.Until(deadline))):
		}
	}
}
