// Package state defines where a script's records are kept between runs.
//
// A state is a set of opaque records under string keys. The runtime needs a [Store]: start with
// sqlite.Open or [NewMemory]. For shared state, encryption, history and recovery, give [New] a
// [Backend] from the subpackage sqlite, postgres or s3; statetest holds the suite that all pass.
package state

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/user"
	"time"
)

// Format is the version of the stored format that this release writes, for a state that holds no
// record under [FeaturePrefix].
const Format = 1

// Store holds one state. Its methods may be called concurrently.
type Store interface {
	// Load returns the state as of one commit. It takes no lock, writes nothing and creates
	// nothing: a state that was never written is an empty Snapshot. A state that is damaged, newer
	// or encrypted to another key is an error, never an empty Snapshot.
	Load(ctx context.Context) (*Snapshot, error)

	// Lock takes the write lock, creating the state if need be. While another live holder has it,
	// Lock keeps trying for wait, and then fails with a *LockedError.
	Lock(ctx context.Context, holder Holder, wait time.Duration) (Lock, error)

	Close() error
}

// Lock is the right to write to a Store. It frees itself when its process dies.
type Lock interface {
	// Commit applies batch, all or nothing, and returns once that is durable. It is fenced: after
	// the lock was lost it writes nothing and fails with ErrLockLost. Calls do not overlap.
	Commit(ctx context.Context, batch Batch) error

	// Lost is closed once the lock is known to be lost.
	Lost() <-chan struct{}

	Unlock(ctx context.Context) error
}

// Snapshot is a whole state at one moment.
type Snapshot struct {
	// Lineage is chosen at random when the state is first written, and tells states apart.
	Lineage string
	// Serial grows with every commit.
	Serial  uint64
	Records map[string][]byte
}

// Batch maps keys to their new records; a nil record deletes its key. A record is a JSON document.
type Batch map[string][]byte

// Holder says who has a lock.
type Holder struct {
	User    string    `json:"user"`
	Host    string    `json:"host"`
	PID     int       `json:"pid"`
	Command string    `json:"command"`
	Since   time.Time `json:"since"`
}

// ThisProcess returns the Holder for a command of this process, such as "apply".
func ThisProcess(command string) Holder {
	holder := Holder{User: cmp.Or(os.Getenv("USER"), "unknown"), PID: os.Getpid(), Command: command, Since: time.Now()}
	if account, err := user.Current(); err == nil {
		holder.User = account.Username
	}
	holder.Host, _ = os.Hostname() // it is only shown
	return holder
}

// String returns, for example, "ada@laptop (apply, pid 4242)".
func (h Holder) String() string {
	return fmt.Sprintf("%s@%s (%s, pid %d)", h.User, h.Host, h.Command, h.PID)
}
