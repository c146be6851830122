package lockfile

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/fsutil"
)

const (
	maxSize = 4 << 20
	// A writer holds the write lock for one small write, so a longer wait means that it is stuck.
	writeLockTimeout = time.Minute
)

func read(path string) (Contents, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return Contents{}, nil
	} else if err != nil {
		return Contents{}, err
	}
	defer file.Close()
	data, err := io.ReadAll(io.LimitReader(file, maxSize+1))
	if err != nil {
		return Contents{}, err
	}
	if len(data) > maxSize {
		return Contents{}, damaged(0, 0, "it is larger than 4 MiB")
	}
	return parse(data)
}

// update edits the file as it is now, which another run may have changed, and replaces it atomically.
func update(ctx context.Context, path string, edit func(*Contents)) (Contents, error) {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		path = target
	}
	release, err := lockForWriting(ctx, path+".busy")
	if err != nil {
		return Contents{}, comm.WithHint(err, "run `starprov lock` where the folder is writable, and commit "+Name)
	}
	defer release()
	current, err := read(path)
	if err != nil {
		return Contents{}, err
	}
	updated, changed := current.edited(edit)
	if !changed {
		return updated, nil
	}
	data, err := updated.marshal()
	if err != nil {
		return Contents{}, err
	}
	return updated, fsutil.Replace(path, data, fsutil.ReplaceOptions{Public: true, Locked: true})
}

// lockForWriting keeps other processes from writing the lock file until release is called. It locks a
// second file beside it, which exists only meanwhile.
func lockForWriting(ctx context.Context, path string) (release func(), err error) {
	ctx, cancel := context.WithTimeoutCause(ctx, writeLockTimeout, fmt.Errorf("another starprov has held %s for a minute", path))
	defer cancel()
	for {
		lock := flock.New(path, flock.SetFlag(os.O_CREATE|os.O_RDWR), flock.SetPermissions(0o666))
		if _, err := lock.TryLockContext(ctx, 5*time.Millisecond); ctx.Err() != nil {
			_ = lock.Unlock()
			return nil, context.Cause(ctx)
		} else if err != nil {
			return nil, err
		}
		// The last holder may have removed the file that was just locked.
		held, _ := lock.Stat()
		if current, _ := os.Stat(path); os.SameFile(held, current) {
			return func() {
				stillThere := os.Remove(path) != nil // Windows keeps an open file
				_ = lock.Unlock()
				if stillThere {
					_ = os.Remove(path)
				}
			}, nil
		}
		_ = lock.Unlock()
	}
}
