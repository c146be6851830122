package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/internal/hint"
)

// journalFiles returns the paths of the journals that end in suffix: h's own, and those of other states.
func (db *DB) journalFiles(h *head, suffix string) (own, others []string, err error) {
	if db.options.RecoveryDir == "" {
		return nil, nil, nil
	}
	entries, err := os.ReadDir(db.options.RecoveryDir)
	if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, syscall.ENOTDIR) {
		return nil, nil, fmt.Errorf("cannot look for results to recover: %w", err)
	}
	for _, entry := range entries {
		switch path := filepath.Join(db.options.RecoveryDir, entry.Name()); {
		case !strings.HasSuffix(path, suffix):
		case h.last() >= 0 && strings.HasPrefix(entry.Name(), h.envelope.ID+"-"):
			own = append(own, path)
		default:
			others = append(others, path)
		}
	}
	return own, others, nil
}

// recovery is the outcome of merging journals: the records to commit, and the paths of the journals that
// were taken and left out.
type recovery struct {
	changes          Batch
	merged, unmerged []string
}

// mergeJournals applies the journals at paths to current, the latest version of h. Records refer to one
// another, so a journal is left out whole if another run has changed any record since.
func (db *DB) mergeJournals(ctx context.Context, h *head, current Batch, paths []string) (recovery, error) {
	r := recovery{changes: Batch{}}
	for _, path := range paths {
		j, batch, err := readJournal(path, db.options.Keys)
		if errors.Is(err, fs.ErrNotExist) {
			continue // another process has just recovered it
		} else if err != nil {
			return r, hint.With(err, "it holds results that the state lacks; give the keys and the release that wrote it, or move it away to go on without them")
		}
		changed := maps.Clone(batch)
		maps.DeleteFunc(changed, func(key string, record []byte) bool { return bytes.Equal(record, current[key]) })
		i := slices.IndexFunc(h.meta.Versions, func(v version) bool { return v.Run == j.meta.Run })
		base, err := db.snapshot(ctx, h, i)
		if err != nil {
			return r, err
		}
		if len(changed) > 0 && (i < 0 || !accountsForChanges(batch, base.Records, current)) {
			r.unmerged = append(r.unmerged, path)
			continue
		}
		r.merged = append(r.merged, path)
		for key, record := range changed {
			r.changes[key] = record
			current.apply(key, record)
		}
	}
	return r, nil
}

// accountsForChanges reports whether batch itself makes every difference between base and current. If not,
// another run has changed the state since the journal was written.
func accountsForChanges(batch, base, current Batch) bool {
	for _, records := range []Batch{base, current} {
		for key := range records {
			if record, ok := batch[key]; !bytes.Equal(base[key], current[key]) && (!ok || !bytes.Equal(record, current[key])) {
				return false
			}
		}
	}
	return true
}

const lookAndDelete = "look in it for what may be left behind, with `starprov state export --recovery FILE`, and then delete it"

// includeJournals adds the pending journals to a snapshot without committing them, so that a plan sees the
// state that the next apply will start from.
func (db *DB) includeJournals(ctx context.Context, h *head, snapshot *Snapshot) error {
	paths, foreign, err := db.journalFiles(h, pendingSuffix)
	if err != nil {
		return err
	}
	r, err := db.mergeJournals(ctx, h, snapshot.Records, paths)
	if err != nil {
		return err
	}
	if len(r.changes) > 0 {
		snapshot.Serial++
		db.notify(fmt.Sprintf("including results that %s lacks, from %s; the next apply stores them", db.subject(), strings.Join(r.merged, ", ")))
	}
	for _, path := range foreign {
		db.notify(fmt.Sprintf("%s holds results for another state than %s; if that one is gone, "+lookAndDelete, path, db.Location()))
	}
	setAside, _, err := db.journalFiles(h, unmergedSuffix)
	for _, path := range append(setAside, r.unmerged...) {
		db.notify(fmt.Sprintf("%s holds results that were not recovered, since another run has changed the state since; "+lookAndDelete, path))
	}
	return err
}

// recoverJournals commits the pending journals, as a version of their own, and removes them.
func (s *session) recoverJournals(ctx context.Context) error {
	paths, _, err := s.db.journalFiles(s.head, pendingSuffix)
	if err != nil || len(paths) == 0 {
		return err
	}
	current, err := s.db.snapshot(ctx, s.head, s.head.last())
	if err != nil {
		return err
	}
	r, err := s.db.mergeJournals(ctx, s.head, current.Records, paths)
	if err != nil {
		return err
	}
	if len(r.changes) > 0 {
		recoverer := *s
		recoverer.run = randomName()
		recoverer.holder.Command = "recovery"
		if err := recoverer.Commit(ctx, r.changes); err != nil {
			return err
		}
		s.head = recoverer.head
		s.db.notify("recovered the results of an earlier run from " + strings.Join(r.merged, ", "))
	}
	for _, path := range r.merged {
		err = errors.Join(err, os.Remove(path))
	}
	for _, path := range r.unmerged {
		err = errors.Join(err, fsutil.Rename(path, strings.TrimSuffix(path, pendingSuffix)+unmergedSuffix))
	}
	return err
}

// resealJournals encrypts the local journals with the state's present data key, after a change of keys.
func (s *session) resealJournals() error {
	paths, _, err := s.db.journalFiles(s.head, "")
	if err != nil {
		return err
	}
	for _, path := range paths {
		if !strings.HasSuffix(path, pendingSuffix) && !strings.HasSuffix(path, unmergedSuffix) {
			continue
		}
		j, _, err := readJournal(path, s.db.options.Keys)
		if err != nil {
			s.db.notify(fmt.Sprintf("%v; it keeps its old protection", err))
			continue
		}
		j.envelope = s.head.envelope
		if err := j.save(path); err != nil {
			return err
		}
	}
	return nil
}
