package state

import (
	"context"
	"time"
)

// session is a held lock. All that it commits becomes one version.
type session struct {
	db     *DB
	writer Writer
	holder Holder
	run    string
	// head is as last written. Its envelope is nil until prepare, in a state that was never written.
	head *head
	// serial is the highest that may have been written, by a commit that seemed to fail too.
	serial   uint64
	unlocked bool
}

// prepare makes the state ready for commits.
func (s *session) prepare(ctx context.Context) error {
	if err := s.updateEncryption(ctx); err != nil {
		return err
	}
	return s.recoverJournals(ctx)
}

func (s *session) Lost() <-chan struct{} { return s.writer.Lost() }

func (s *session) Unlock(ctx context.Context) error {
	if s.unlocked {
		return nil
	}
	s.unlocked = true
	return s.writer.Unlock(context.WithoutCancel(ctx))
}

func (s *session) hasWritten() bool {
	return s.head.last() >= 0 && s.head.meta.Versions[s.head.last()].Run == s.run
}

func (s *session) Commit(ctx context.Context, batch Batch) error {
	switch {
	case s.unlocked:
		return ErrLockLost
	case s.hasWritten():
		next := s.head.clone()
		update := Update{Add: map[string][]byte{}}
		next.extend(batch, update.Add)
		return s.advance(ctx, next, update)
	case !s.head.needsFullVersion():
		return s.startVersion(ctx, batch, false)
	case s.head.last() < 0:
		return s.startVersion(ctx, batch, true)
	}
	current, err := s.db.snapshot(ctx, s.head, s.head.last())
	if err != nil {
		return err
	}
	for key, record := range batch {
		Batch(current.Records).apply(key, record)
	}
	return s.startVersion(ctx, current.Records, true)
}

// startVersion commits batch as the start of a new version: of the whole state, if full.
func (s *session) startVersion(ctx context.Context, batch Batch, full bool) error {
	next := s.head.clone()
	update := Update{Add: map[string][]byte{}}
	if next.last() >= 0 {
		next.moveToSegments(nil, update.Add)
	}
	if full {
		next.features = nil
	}
	next.meta.Versions = append(next.meta.Versions, version{Run: s.run, Holder: s.holder, Full: full})
	next.extend(batch, update.Add)
	next.prune()
	if next.last() <= s.head.last() {
		update.Keep = segmentsOf(next.meta.Versions)
	}
	return s.advance(ctx, next, update)
}

// advance writes the head next under the next serial number.
func (s *session) advance(ctx context.Context, next *head, update Update) error {
	s.serial = max(s.serial, s.head.serial()) + 1
	latest := &next.meta.Versions[next.last()]
	latest.Serial, latest.Time = s.serial, time.Now().UTC().Truncate(time.Second)
	return s.write(ctx, next, update)
}

func (s *session) write(ctx context.Context, next *head, update Update) (err error) {
	update.Head, err = next.encode(headKind)
	if err != nil {
		return err
	}
	if err := s.writer.Write(ctx, update); err != nil {
		return err
	}
	s.head = next
	return nil
}
