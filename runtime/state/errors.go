package state

import (
	"errors"
	"fmt"
	"time"

	"github.com/starprov/starprov/runtime/state/internal/fault"
)

// The kinds of failure that a caller may want to tell apart, with errors.Is.
var (
	// ErrLockLost is wrapped by the error of a commit whose lock has passed to another holder.
	ErrLockLost = errors.New("the state's lock was lost")
	// ErrDamaged means that what is stored is not what was written.
	ErrDamaged = fault.ErrDamaged
	// ErrNewerFormat means that a later release wrote the state.
	ErrNewerFormat = fault.ErrNewerFormat
	// ErrNoKey means that something is encrypted, and that none of the keys at hand opens it.
	ErrNoKey = errors.New("encrypted")
	// ErrNotEmpty is Import's refusal to replace a state that holds records.
	ErrNotEmpty = errors.New("not empty")
)

// LockedError says that someone else holds a state's lock.
type LockedError struct {
	// Location is the state's path or URL, without any password.
	Location string
	// Holder is zero if the holder has not yet said who it is.
	Holder Holder
	// Lease, if not zero, is how much longer the lock lasts unless its holder renews it.
	Lease time.Duration
}

func (e *LockedError) Error() string {
	if e.Holder.Since.IsZero() {
		return fmt.Sprintf("state %s is locked by another run", e.Location)
	}
	return fmt.Sprintf("state %s is locked by %s since %s (%s ago)", e.Location, e.Holder,
		e.Holder.Since.UTC().Format("2006-01-02 15:04:05 MST"), max(0, time.Since(e.Holder.Since)).Round(time.Second))
}

// Hint says what to do about it.
func (e *LockedError) Hint() string {
	const wait = "wait for it with --lock-timeout 10m; "
	if e.Lease > 0 {
		return wait + fmt.Sprintf("if that run is dead, its lock frees itself in %s", e.Lease.Round(time.Second))
	}
	return wait + "the lock frees itself when that run ends or dies"
}
