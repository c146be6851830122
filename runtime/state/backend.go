package state

import "context"

// Backend keeps the bytes of one state for a [DB]: one head, which every commit replaces, and the
// segments that the head names, which never change. It need not understand either.
//
// Its methods may be called concurrently, and each ends in bounded time even if a server stalls.
// Reading takes no lock and creates nothing.
type Backend interface {
	// Location names the state in messages. It holds no password.
	Location() string

	// Head returns the latest head, or nil if none was ever written.
	Head(ctx context.Context) ([]byte, error)

	// Segments returns the content of each name, in order, with nil for one that is missing.
	// The caller may change what Head and Segments return.
	Segments(ctx context.Context, names []string) ([][]byte, error)

	// TryLock takes the write lock, or fails at once with a *LockedError.
	TryLock(ctx context.Context, holder Holder) (Writer, error)

	Close() error
}

// Writer is the right to write to a Backend. Calls of Write and Unlock do not overlap.
type Writer interface {
	// Write makes update durable. No reader sees the new head before its segments. After the lock
	// was lost it changes nothing that a reader can see, and fails with ErrLockLost. After any other
	// error the update may or may not have been made, and Write may be called again.
	Write(ctx context.Context, update Update) error

	// Lost is closed once the lock is known to be lost.
	Lost() <-chan struct{}

	Unlock(ctx context.Context) error
}

// Update is one write to a Backend.
type Update struct {
	Head []byte
	// Add holds new segments by their names, which are hexadecimal and never used twice.
	Add map[string][]byte
	// Keep, if not nil, names every segment that is still needed. The others are to be deleted.
	Keep []string
	// Purge asks that what was replaced or deleted until now be erased from free space and logs.
	Purge bool
}
