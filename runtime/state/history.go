package state

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/starprov/starprov/internal/hint"
)

// Version is the state as one run left it.
type Version struct {
	// Serial and Time are those of the run's last commit.
	Serial uint64    `json:"serial"`
	Time   time.Time `json:"time"`
	Holder Holder    `json:"holder"`
}

// History returns the versions that are kept, the present one first: at least 20 and fewer than 40,
// once there have been so many.
func (db *DB) History(ctx context.Context) ([]Version, error) {
	h, err := db.head(ctx)
	if err != nil {
		return nil, err
	}
	versions := []Version{}
	for _, v := range slices.Backward(h.meta.Versions) {
		versions = append(versions, Version{v.Serial, v.Time, v.Holder})
	}
	return versions, nil
}

// LoadVersion returns the version with the given serial.
func (db *DB) LoadVersion(ctx context.Context, serial uint64) (snapshot *Snapshot, err error) {
	err = db.readConsistently(ctx, func(h *head) error {
		i := slices.IndexFunc(h.meta.Versions, func(v version) bool { return v.Serial == serial })
		if i < 0 {
			return hint.With(fmt.Errorf("%s has no version %d", db.subject(), serial), "`starprov state history` lists those that are kept")
		}
		snapshot, err = db.snapshot(ctx, h, i)
		return err
	})
	return snapshot, err
}

// Import makes the state hold exactly snapshot's records, as a new version. A state that was never
// written takes its lineage and serial too. Unless force is set, it fails with ErrNotEmpty rather
// than replace other records. Importing what LoadVersion returned restores that version.
func (db *DB) Import(ctx context.Context, holder Holder, wait time.Duration, snapshot *Snapshot, force bool) error {
	s, err := db.begin(ctx, holder, wait)
	if err != nil {
		return err
	}
	err = s.prepare(ctx)
	if err == nil && !force {
		err = s.refuseToReplace(ctx)
	}
	if err == nil {
		if s.head.last() < 0 && snapshot.Lineage != "" {
			s.head.meta.Lineage = snapshot.Lineage
			s.serial = max(snapshot.Serial, 1) - 1
		}
		err = s.startVersion(ctx, snapshot.Records, true)
	}
	return errors.Join(err, s.Unlock(ctx))
}

func (s *session) refuseToReplace(ctx context.Context) error {
	current, err := s.db.snapshot(ctx, s.head, s.head.last())
	if err != nil || len(current.Records) == 0 {
		return err
	}
	return hint.With(fmt.Errorf("%s is %w, and an import would replace all of it", s.db.subject(), ErrNotEmpty),
		"check the location; to replace it, add --force (what it holds now stays in `starprov state history`)")
}
