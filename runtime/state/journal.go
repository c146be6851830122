package state

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime/state/internal/fault"
)

const (
	journalKind = "recovery"
	// A journal's file is named ID-RUN, and then one of these.
	pendingSuffix  = ".recovery"
	unmergedSuffix = ".unmerged"
)

// journal holds the results that a run could not commit.
type journal struct{ document[journalMeta] }

type journalMeta struct {
	// Run names the version that the records are changes to.
	Run    string `json:"run"`
	Holder Holder `json:"holder"`
}

func (j *journal) save(path string) error {
	data, err := j.encode(journalKind)
	if err != nil {
		return err
	}
	if err := fsutil.MakePrivateFolder(filepath.Dir(path)); err != nil {
		return err
	}
	return fsutil.Replace(path, data, fsutil.ReplaceOptions{Locked: true})
}

func readJournal(path string, keys *Keys) (*journal, Batch, error) {
	data, err := os.ReadFile(path)
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, nil, fmt.Errorf("cannot read recovery file %s: %w", path, failure.Err)
	} else if err != nil {
		return nil, nil, err
	}
	j := &journal{}
	batch := Batch{}
	subject := "recovery file " + path
	if err := j.decode(journalKind, data, keys, subject); err != nil {
		return nil, nil, err
	}
	if !decodeRecords(j.records, func(key string, record []byte) { batch[key] = record }) {
		return nil, nil, fault.Damaged(subject, "a record is cut short")
	}
	return j, batch, nil
}

// ReadRecoveryFile returns the changes that a recovery file holds.
func ReadRecoveryFile(path string, keys *Keys) (Batch, error) {
	_, batch, err := readJournal(path, keys)
	return batch, err
}

// journaled wraps a session so that, from the first commit that fails, results go to a local file.
type journaled struct {
	*session
	// pending is all that the store has not taken, and failure the reason.
	pending Batch
	failure error
	// keptIn is the last file that took pending, and stale says that pending has grown since.
	keptIn string
	stale  bool
}

func (j *journaled) Commit(ctx context.Context, batch Batch) error {
	if j.unlocked {
		return ErrLockLost
	}
	if j.failure == nil {
		// Every effect follows a commit of its intent, so a run that never wrote has nothing to lose.
		err := j.session.Commit(ctx, batch)
		if err == nil || !j.hasWritten() {
			return err
		}
		j.pending = Batch{}
		j.failure = err
	}
	for key, record := range batch {
		j.pending[key] = bytes.Clone(record)
	}
	if err := j.keep(); err != nil {
		return hint.With(fmt.Errorf("%w; nor can the results be kept in a local file: %w", j.failure, err),
			"make room, or mend the folder; the results are written once more when this run ends")
	}
	return hint.With(fmt.Errorf("%w; the results are kept in %s", j.failure, j.keptIn), j.advice())
}

func (j *journaled) path(dir string) string {
	return filepath.Join(dir, j.head.envelope.ID+"-"+j.run+pendingSuffix)
}

// keep writes pending to the recovery folder or, since that is often on the disk that has just
// filled, to the temporary one.
func (j *journaled) keep() error {
	features := j.pending.featuresAfter(j.head.features)
	file := journal{document[journalMeta]{j.head.envelope, journalMeta{j.run, j.holder}, j.pending.appendTo(nil), features}}
	path := j.path(j.db.options.RecoveryDir)
	err := file.save(path)
	if spare := j.path(os.TempDir()); err != nil && file.save(spare) == nil {
		path = spare
		err = nil
	}
	j.stale = err != nil
	if j.stale {
		return err
	}
	if j.keptIn != "" && j.keptIn != path {
		_ = os.Remove(j.keptIn) // it holds only a part of what path does
		defer func() { j.db.notify("this run's results are now kept in " + path + "; " + j.advice()) }()
	}
	j.keptIn = path
	return nil
}

func (j *journaled) advice() string {
	if dir := j.db.options.RecoveryDir; j.keptIn != j.path(dir) {
		return "make room, and move that file into " + dir + ": the next run then recovers them"
	}
	return "keep that file: the next run in this folder recovers them, or says why it cannot"
}

func (j *journaled) Unlock(ctx context.Context) error {
	if j.failure == nil || j.unlocked {
		return j.session.Unlock(ctx)
	}
	err := j.flush(context.WithoutCancel(ctx))
	// That a store which went away cannot be unlocked either is no news.
	_ = j.session.Unlock(ctx)
	return err
}

// flush gives the store a last chance, since others cannot see a local file.
func (j *journaled) flush(ctx context.Context) error {
	if j.session.Commit(ctx, j.pending) == nil {
		j.db.notify(j.db.subject() + " is back, and now holds all of this run's results")
		_ = os.Remove(j.keptIn) // if it stays, the next run finds nothing new in it
		return nil
	}
	if !j.stale {
		return nil
	}
	// The run has failed already, and its caller may show only that first error.
	if err := j.keep(); err != nil {
		err = fmt.Errorf("this run's last results could not be written anywhere: %w", err)
		j.db.notify(err.Error())
		return hint.With(err, "the next plan shows what was under way")
	}
	j.db.notify("this run's results are kept in " + j.keptIn + "; " + j.advice())
	return nil
}
