package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/starprov/starprov/internal/hint"
)

// Rekey encrypts the state and its history with a fresh data key, for those whom to encrypts to, and
// erases the old copies. If to does not encrypt, the state is left unencrypted. The serial stays.
func (db *DB) Rekey(ctx context.Context, holder Holder, wait time.Duration, to *Keys) error {
	s, err := db.begin(ctx, holder, wait)
	if err != nil {
		return err
	}
	err = s.changeKeys(ctx, to)
	return errors.Join(err, s.Unlock(ctx))
}

func (s *session) changeKeys(ctx context.Context, to *Keys) error {
	if s.head.last() < 0 {
		return hint.With(fmt.Errorf("%s does not exist yet", s.db.subject()), "the first apply creates it with the keys given then")
	}
	if err := s.recoverJournals(ctx); err != nil {
		return err
	}
	target, err := newEnvelope(s.head.envelope.ID, to)
	if err != nil {
		return err
	}
	return s.rekey(ctx, target, to.recipientNames())
}

// Encrypts reports whether what is committed from now on is encrypted.
func (db *DB) Encrypts(ctx context.Context) (bool, error) {
	h, err := db.head(ctx)
	return err == nil && (db.options.Keys.Encrypts() || h.envelope != nil && h.envelope.aead != nil), err
}

// Seal protects data, such as a saved plan, as the state is protected. [Keys.Open] undoes it.
func (db *DB) Seal(ctx context.Context, data []byte) ([]byte, error) {
	keys := db.options.Keys
	if len(keys.recipientNames()) == 0 {
		h, err := db.head(ctx)
		if err == nil && len(h.meta.Recipients) > 0 {
			keys, err = NewKeys(h.meta.Recipients, "")
		}
		if err != nil {
			return nil, err
		}
	}
	return keys.Seal(data)
}

// updateEncryption runs when the lock is taken. It gives a new state its envelope, encrypts a state anew
// if the options ask for encryption or for other recipients, and finishes an interrupted purge. It never
// turns encryption off: only Rekey does.
func (s *session) updateEncryption(ctx context.Context) error {
	keys, h := s.db.options.Keys, s.head
	names := keys.recipientNames()
	switch {
	case h.last() < 0:
		target, err := s.readableEnvelope(randomName())
		h.envelope, h.meta = target, manifest{Lineage: randomName(), Recipients: names}
		return err
	case keys.Encrypts() && h.envelope.aead == nil, len(names) > 0 && !slices.Equal(names, h.meta.Recipients):
		target, err := s.readableEnvelope(h.envelope.ID)
		if err == nil {
			err = s.rekey(ctx, target, names)
		}
		if err == nil {
			s.db.notify(fmt.Sprintf("%s and its history are now %s", s.db.subject(), keys))
		}
		return err
	case h.meta.Unpurged:
		return s.purge(ctx)
	}
	return nil
}

// readableEnvelope returns a new envelope for the configured recipients. It fails if this run holds none
// of their secret keys, since it would then lock itself out of the state.
func (s *session) readableEnvelope(id string) (*envelope, error) {
	keys := s.db.options.Keys
	target, err := newEnvelope(id, keys)
	if err != nil || target.aead == nil {
		return target, err
	}
	if _, err := keys.unwrap(target.Key, s.db.subject()); err != nil {
		return nil, hint.With(fmt.Errorf("%s is to be %w, but no key of any of its recipients was given", s.db.subject(), ErrNoKey),
			"set STARPROV_AGE_KEY or STARPROV_AGE_KEY_FILE to a recipient's key; to hand a state over to other keys, run `starprov state rekey`")
	}
	return target, nil
}

// rekey seals every segment of every version anew in the target envelope, in one write, and then purges
// the old copies.
func (s *session) rekey(ctx context.Context, target *envelope, recipients []string) error {
	next := s.head.clone()
	update := Update{Add: map[string][]byte{}}
	next.envelope = target
	next.meta.Recipients = recipients
	next.meta.Unpurged = true
	for i := range next.meta.Versions {
		v := &next.meta.Versions[i]
		chunks, err := s.db.segments(ctx, s.head, v.Segments)
		if err != nil {
			return err
		}
		v.Segments = nil
		for _, chunk := range chunks {
			name := randomName()
			v.Segments, update.Add[name] = append(v.Segments, name), target.seal(name, chunk)
		}
	}
	if err := s.write(ctx, next, update); err != nil {
		return err
	}
	return s.purge(ctx)
}

// purge deletes the segments that were sealed with earlier keys, and reseals the local journals. The head
// stays marked Unpurged until then, so the next holder of the lock finishes an interrupted purge.
func (s *session) purge(ctx context.Context) error {
	if err := s.write(ctx, s.head, Update{Keep: segmentsOf(s.head.meta.Versions), Purge: true}); err != nil {
		return fmt.Errorf("the keys were changed, but old copies are still to be erased, which the next run tries again: %w", err)
	}
	if err := s.resealJournals(); err != nil {
		return err
	}
	next := s.head.clone()
	next.meta.Unpurged = false
	return s.write(ctx, next, Update{})
}
