package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime/state"
)

type writer struct {
	backend  backend
	real     string
	lock     *fileLock
	info     fs.FileInfo
	db       *sql.DB
	lost     chan struct{}
	markLost func()
}

func (b backend) TryLock(ctx context.Context, holder state.Holder) (state.Writer, error) {
	w := &writer{backend: b, real: b.realPath(), lost: make(chan struct{})}
	w.markLost = sync.OnceFunc(func() { close(w.lost) })
	if err := fsutil.MakePrivateFolder(filepath.Dir(w.real)); err != nil {
		return nil, b.explain("write", err)
	}
	var err error
	w.lock, err = b.lockFile(w.real+".lock", holder)
	if err != nil {
		return nil, err
	}
	if err := w.open(ctx); err != nil {
		_ = w.Unlock(ctx)
		return nil, b.explain("write", err)
	}
	return w, nil
}

func (w *writer) open(ctx context.Context) (err error) {
	w.info, err = os.Stat(w.real)
	if errors.Is(err, fs.ErrNotExist) {
		err = create(ctx, w.real)
		if err == nil {
			w.info, err = os.Stat(w.real)
		}
	}
	if err != nil {
		return err
	}
	w.db, err = connect(w.real, "mode=rw&_txlock=immediate&_pragma=journal_mode(wal)&_pragma=synchronous(full)&_pragma=fullfsync(1)")
	if err != nil {
		return err
	}
	// This changes nothing, but fails now if a commit would.
	_, err = w.db.ExecContext(ctx, `UPDATE head SET data = data WHERE 0`)
	if err != nil {
		return err
	}
	// On Windows the log, which holds what is written next, gets the folder's access list and not the file's.
	return fsutil.Restrict(w.real + "-wal")
}

// create makes the file whole before it gets its name, so that an empty or partial one is always
// damage. SQLite gives the log and its index the file's mode.
func create(ctx context.Context, path string) error {
	draft := path + ".new"
	for _, stale := range []string{draft, draft + "-wal", draft + "-shm", path + "-wal", path + "-shm"} {
		if err := os.Remove(stale); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	if err := os.WriteFile(draft, nil, 0o600); err != nil {
		return err
	}
	defer os.Remove(draft)
	if err := fsutil.Restrict(draft); err != nil {
		return err
	}
	db, err := connect(draft, "mode=rw")
	if err != nil {
		return err
	}
	_, err = db.ExecContext(ctx, fmt.Sprintf(`
		PRAGMA page_size = %d; PRAGMA journal_mode = off; PRAGMA synchronous = off;
		PRAGMA application_id = %d; PRAGMA user_version = %d;
		CREATE TABLE head (data BLOB);
		CREATE TABLE segments (name TEXT PRIMARY KEY, data BLOB NOT NULL);
		INSERT INTO head VALUES (NULL);
		PRAGMA synchronous = full; PRAGMA journal_mode = wal`, pageSize, applicationID, state.Format))
	if closeErr := db.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	return fsutil.Rename(draft, path)
}

func (w *writer) Lost() <-chan struct{} { return w.lost }

func (w *writer) Write(ctx context.Context, update state.Update) error {
	// A local write is brief, and better finished than interrupted.
	ctx = context.WithoutCancel(ctx)
	err := w.transact(ctx, update)
	if err == nil && update.Purge {
		err = w.purge(ctx)
	}
	return w.backend.explain("write", err)
}

func (w *writer) transact(ctx context.Context, update state.Update) error {
	tx, err := w.db.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	defer tx.Rollback() //nolint:errcheck // a no-op after Commit
	if err := w.fence(); err != nil {
		return err
	}
	if update.Keep != nil {
		keep, _ := json.Marshal(update.Keep)
		if _, err := tx.ExecContext(ctx, `DELETE FROM segments WHERE name NOT IN (SELECT value FROM json_each(?))`, string(keep)); err != nil {
			return err
		}
	}
	for name, data := range update.Add {
		if _, err := tx.ExecContext(ctx, `INSERT INTO segments VALUES (?, ?)`, name, data); err != nil {
			return err
		}
	}
	if _, err := tx.ExecContext(ctx, `UPDATE head SET data = ?`, update.Head); err != nil {
		return err
	}
	return tx.Commit()
}

// fence fails if the lock was lost. That happens only when the lock file or the state file is removed or
// replaced, after which another process can lock the new one.
func (w *writer) fence() error {
	for path, held := range map[string]fs.FileInfo{w.real: w.info, w.real + ".lock": w.lock.info} {
		if now, err := os.Stat(path); err != nil || !os.SameFile(now, held) {
			w.markLost()
			return fmt.Errorf("%w: %s was removed or replaced during the run", state.ErrLockLost, path)
		}
	}
	return nil
}

// purge rebuilds the file without its free pages, and empties the log.
func (w *writer) purge(ctx context.Context) error {
	if _, err := w.db.ExecContext(ctx, `PRAGMA secure_delete = on; PRAGMA temp_store = memory; VACUUM`); err != nil {
		return err
	}
	var busy, logged, moved int
	err := w.db.QueryRowContext(ctx, `PRAGMA wal_checkpoint(truncate)`).Scan(&busy, &logged, &moved)
	if err == nil && busy != 0 {
		return errors.New("another program keeps reading it")
	}
	return err
}

func (w *writer) Unlock(context.Context) error {
	var err error
	if w.db != nil {
		err = w.db.Close()
	}
	return w.backend.explain("write", errors.Join(err, w.lock.release()))
}
