package sqlite

import (
	"encoding/json"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/gofrs/flock"

	"github.com/starprov/starprov/runtime/state"
)

// holderOffset skips the lock file's first byte, which Windows lets nobody else read while it is locked.
const holderOffset = 1

// fileLock is the system's lock on a file beside the state, which also says who holds it.
// The file is never removed: two processes could then each lock a file of that name.
type fileLock struct {
	lock *flock.Flock
	file *os.File
	info fs.FileInfo
}

func (b backend) lockFile(path string, holder state.Holder) (_ *fileLock, err error) {
	l := &fileLock{lock: flock.New(path, flock.SetFlag(os.O_RDWR))}
	l.file, err = os.OpenFile(path, os.O_RDWR|os.O_CREATE, 0o600)
	if err != nil {
		return nil, b.explain("write", err)
	}
	held, err := l.lock.TryLock()
	if err == nil && !held {
		defer l.file.Close()
		return nil, &state.LockedError{Location: b.path, Holder: l.holder()}
	}
	if err == nil {
		err = l.announce(holder)
	}
	if err != nil {
		_ = l.release()
		return nil, b.explain("write", err)
	}
	return l, nil
}

func (l *fileLock) announce(holder state.Holder) error {
	text, err := json.Marshal(holder)
	if err != nil {
		return err
	}
	if _, err := l.file.WriteAt(text, holderOffset); err != nil {
		return err
	}
	l.info, err = l.file.Stat()
	if err != nil {
		return err
	}
	return l.file.Truncate(holderOffset + int64(len(text)))
}

// holder reads who has the lock. It waits briefly, since a process writes its name only after it has taken
// the lock.
func (l *fileLock) holder() state.Holder {
	for range 10 {
		var holder state.Holder
		if json.NewDecoder(io.NewSectionReader(l.file, holderOffset, 1<<16)).Decode(&holder) == nil {
			return holder
		}
		time.Sleep(10 * time.Millisecond)
	}
	return state.Holder{}
}

func (l *fileLock) release() error {
	if l.lock.Locked() {
		_ = l.file.Truncate(holderOffset)
	}
	_ = l.file.Close()
	return l.lock.Unlock()
}
