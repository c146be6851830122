package sqlite

import (
	"errors"
	"fmt"
	"io/fs"
	"syscall"

	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/starprov/starprov/internal/hint"
	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/internal/fault"
)

// resultCode returns SQLite's primary result code, or zero if err is not SQLite's.
func resultCode(err error) int {
	if failure, ok := errors.AsType[*sqlite.Error](err); ok {
		return failure.Code() & 0xff
	}
	return 0
}

func cannotOpen(err error) bool {
	return resultCode(err) == sqlite3.SQLITE_CANTOPEN || resultCode(err) == sqlite3.SQLITE_READONLY
}

// explain turns an error of SQLite into a message for the user. The operation that failed was "read" or
// "write".
func (b backend) explain(verb string, err error) error {
	if err == nil || errors.Is(err, state.ErrDamaged) || errors.Is(err, state.ErrNewerFormat) || errors.Is(err, state.ErrLockLost) {
		return err
	}
	failed := fmt.Sprintf("cannot %s %s", verb, b.subject())
	switch code := resultCode(err); {
	case code == sqlite3.SQLITE_NOTADB:
		return fault.Damaged(b.subject(), "it is not a SQLite file")
	case code == sqlite3.SQLITE_CORRUPT:
		return fault.Damaged(b.subject(), "the file is cut short or has been changed")
	case code == sqlite3.SQLITE_ERROR:
		return fault.Damaged(b.subject(), err.Error())
	case code == sqlite3.SQLITE_FULL, errors.Is(err, syscall.ENOSPC), errors.Is(err, syscall.EDQUOT):
		return hint.With(fmt.Errorf("%s: the disk is full", failed), "what it held is unharmed; make room, and run again")
	case code == sqlite3.SQLITE_IOERR:
		return hint.With(fmt.Errorf("%s: %w", failed, err), "check whether the disk is full or failing")
	case cannotOpen(err), errors.Is(err, fs.ErrPermission), errors.Is(err, syscall.EROFS):
		why := "permission denied"
		if verb == "write" {
			why = "the file or its folder is read-only"
		}
		return hint.With(fmt.Errorf("%s: %s", failed, why), "check the owner and mode of the file and its folder, or choose another place with --state")
	}
	return fmt.Errorf("%s: %w", failed, err)
}
