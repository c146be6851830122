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

// journalingLock is a session that loses no result when the store fails: from the first failed commit on,
// it writes all results to a local journal, which the next run commits.
type journalingLock struct {
	session *session
	// pending is all that the store has not taken, and failure the reason.
	pending Batch
	failure error
	// savedPath is the last file that took pending, and unsaved says that pending has grown since.
	savedPath string
	unsaved   bool
}

func (j *journalingLock) Lost() <-chan struct{} { return j.session.Lost() }

func (j *journalingLock) Commit(ctx context.Context, batch Batch) error {
	if j.session.unlocked {
		return ErrLockLost
	}
	if j.failure == nil {
		// A run commits its intent before it changes anything. So if its very first commit fails, there is
		// no result to save.
		err := j.session.Commit(ctx, batch)
		if err == nil || !j.session.hasWritten() {
			return err
		}
		j.pending = Batch{}
		j.failure = err
	}
	for key, record := range batch {
		j.pending[key] = bytes.Clone(record)
	}
	if err := j.saveLocally(); err != nil {
		return hint.With(fmt.Errorf("%w; nor can the results be kept in a local file: %w", j.failure, err),
			"make room, or mend the folder; the results are written once more when this run ends")
	}
	return hint.With(fmt.Errorf("%w; the results are kept in %s", j.failure, j.savedPath), j.advice())
}

func (j *journalingLock) path(dir string) string {
	return filepath.Join(dir, j.session.head.envelope.ID+"-"+j.session.run+pendingSuffix)
}

// saveLocally writes the pending results to the recovery folder. If that fails it uses the system's
// temporary folder, since the recovery folder is often on the disk that has just filled.
func (j *journalingLock) saveLocally() error {
	features := j.pending.featuresAfter(j.session.head.features)
	file := journal{document[journalMeta]{j.session.head.envelope, journalMeta{j.session.run, j.session.holder}, j.pending.appendTo(nil), features}}
	path := j.path(j.session.db.options.RecoveryDir)
	err := file.save(path)
	if spare := j.path(os.TempDir()); err != nil && file.save(spare) == nil {
		path = spare
		err = nil
	}
	j.unsaved = err != nil
	if j.unsaved {
		return err
	}
	if j.savedPath != "" && j.savedPath != path {
		_ = os.Remove(j.savedPath) // it holds only a part of what path does
		defer func() { j.session.db.notify("this run's results are now kept in " + path + "; " + j.advice()) }()
	}
	j.savedPath = path
	return nil
}

func (j *journalingLock) advice() string {
	if dir := j.session.db.options.RecoveryDir; j.savedPath != j.path(dir) {
		return "make room, and move that file into " + dir + ": the next run then recovers them"
	}
	return "keep that file: the next run in this folder recovers them, or says why it cannot"
}

func (j *journalingLock) Unlock(ctx context.Context) error {
	if j.failure == nil || j.session.unlocked {
		return j.session.Unlock(ctx)
	}
	err := j.flush(context.WithoutCancel(ctx))
	// A store that failed a commit will often fail this too, and the user has been told of it.
	_ = j.session.Unlock(ctx)
	return err
}

// flush tries once more to commit the pending results, since other people cannot see a local journal. If
// the store still fails, it makes sure that the journal is up to date.
func (j *journalingLock) flush(ctx context.Context) error {
	if j.session.Commit(ctx, j.pending) == nil {
		j.session.db.notify(j.session.db.subject() + " is back, and now holds all of this run's results")
		_ = os.Remove(j.savedPath) // if it stays, the next run finds nothing new in it
		return nil
	}
	if !j.unsaved {
		return nil
	}
	// The run has failed already, and its caller may show only that first error.
	if err := j.saveLocally(); err != nil {
		err = fmt.Errorf("this run's last results could not be written anywhere: %w", err)
		j.session.db.notify(err.Error())
		return hint.With(err, "the next plan shows what was under way")
	}
	j.session.db.notify("this run's results are kept in " + j.savedPath + "; " + j.advice())
	return nil
}
