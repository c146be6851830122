package comm

import (
	"context"
	"io/fs"
)

// Looker is a [Conn] that can look at a machine without changing it. A live plan looks only through
// this, and leaves alone a connection that lacks it.
type Looker interface {
	// Look answers all of a batch in one round trip, as a rule, and with a few programs. It writes
	// nothing on the machine, not even a temporary file. What is wrong with one path is in its answer.
	Look(ctx context.Context, look Look) (Sight, error)
}

// Look is a batch of questions.
type Look struct {
	// Sudo names the user to look as; empty means the login itself.
	Sudo  string
	Paths []Question
	// Account asks who that user is.
	Account bool
}

// Question asks what is at a path.
type Question struct {
	// Path starts at the login's home if it is relative.
	Path string
	// Follow asks about what a link at Path leads to, and not about the link.
	Follow bool
	// Read, if not zero, asks for a regular file's content, provided that it has at most so many bytes.
	Read int64
	// Digest asks for a regular file's SHA-256, and List for the names in a folder.
	Digest, List bool
}

// Sight holds the answers to a [Look].
type Sight struct {
	// Home is the absolute path at which relative ones start.
	Home string
	// Paths has an answer for each question.
	Paths []Answer
	// Account is nil unless it was asked for and the machine is a Unix.
	Account *Account
}

// Answer says what is at a path.
type Answer struct {
	// Exists is false if nothing is there, and if that cannot be told; Err then says why.
	Exists bool
	// Err says why the path, or the content, digest or names that were asked for, could not be seen.
	// It wraps [fs.ErrPermission] if the user may not see them.
	Err error

	// Type is zero for a regular file, and else fs.ModeDir, fs.ModeSymlink or fs.ModeIrregular.
	Type fs.FileMode
	// Mode has the twelve bits of chmod. It is zero on Windows.
	Mode uint32
	Size int64
	// Owner and Group are names, or numbers where those have no name. Windows has only Owner.
	Owner, Group, UID, GID string
	// Links counts the names that a file has, or is zero if that is not known.
	Links int
	// Target is where a link points.
	Target string
	// Writable says that the user may write the file, or make names in the folder. On Windows it is always set.
	Writable bool

	// Content is not nil if the file was read. TooLarge says that it has more bytes than were allowed.
	Content  []byte
	TooLarge bool
	// SHA256 is not nil if it was asked for, or if the file was read.
	SHA256 *[32]byte
	// Names is sorted, and not nil if the folder was listed.
	Names []string
}

// Account is a user of a Unix machine.
type Account struct {
	// User and Group are names, or numbers where those have no name.
	User, Group, UID, GID string
	// Groups holds the names and the numbers of all the user's groups.
	Groups []string
	// Linux says that a new file gets the user's group, unless its folder has the set-group-id bit.
	Linux bool
}

// BatchRunner is a [Conn] that can run several commands in one round trip.
type BatchRunner interface {
	// RunBatch runs commands in order, each as [Conn.Run] would, whatever the status of the one before. All have
	// the same Sudo. It returns the statuses of those that it ran to their end, and may stop before any
	// command that it cannot run in this way. What the others have written is then to be discarded.
	RunBatch(ctx context.Context, commands []Command) ([]int, error)
}
