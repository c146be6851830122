// Package comm defines a connection to a machine: run a command, move files.
//
// The subpackages ssh, winrm and local implement [Conn], and commtest holds the suite that every
// implementation passes. Nothing here knows of scripts, graphs or state.
package comm

import (
	"context"
	"errors"
	"io"

	"github.com/starprov/starprov/internal/hint"
)

// Platform is the family of a machine's operating system.
type Platform string

// The platforms that steps know how to drive.
const (
	Unix    Platform = "unix"
	Windows Platform = "windows"
)

// Conn is a logged-in connection to one machine.
//
// Its methods may be called concurrently; it queues what the server's limits do not allow at once.
// Every method returns soon after its context ends, and within a minute of the peer dying silently.
// After an error that wraps [ErrLost], the caller closes the Conn and dials again.
type Conn interface {
	Platform() Platform

	// Run runs cmd once, in a fresh shell, and returns its exit status. A status other than zero
	// is no error; an error means that the status is not known. When ctx ends, Run ends the
	// command's process group. Nothing is written to cmd.Stdout or cmd.Stderr after Run returns.
	Run(ctx context.Context, cmd Command) (int, error)

	// Upload makes up.Destination a copy of up.Entries, sending only the files that differ and
	// replacing each atomically.
	Upload(ctx context.Context, up Upload) (Transfer, error)

	// Download makes down.Destination a copy of a file or folder on the machine, replacing each
	// file atomically. It never writes outside down.Destination, whatever the machine sends.
	Download(ctx context.Context, down Download) (Transfer, error)

	// Close frees all that the connection holds, here and on the machine, in bounded time.
	Close() error
}

// Dialer opens connections to one machine.
type Dialer interface {
	// Dial connects and logs in, retrying a machine that may still be booting until the dialer's
	// own timeout or the end of ctx. It calls waiting, if not nil, with the reason before each
	// pause. The Conn outlives ctx.
	Dial(ctx context.Context, waiting func(reason string)) (Conn, error)
}

// Command is one command. Exactly one of Lines, Script and Argv is set.
type Command struct {
	// Lines run in one shell, which stops at the first that fails; each item's status is checked.
	// The shell is `sh -e`, with pipefail where it has that, or PowerShell on Windows.
	Lines []string
	// Script is a script's content, run with Args. Its #! line is obeyed.
	Script []byte
	// ScriptName is the script's file name, whose extension chooses the interpreter on Windows.
	ScriptName string
	Args       []string
	// Argv is a program and its arguments, which no shell reads.
	Argv []string

	// Interpreter replaces the default shell for Lines or Script: ["python3"], ["bash", "-c"],
	// ["pwsh"], ["cmd"].
	Interpreter []string
	// Env is added to the environment. Its values never appear on a command line.
	Env map[string]string
	// Dir is the working folder. A relative one starts at the login's home.
	Dir string
	// Sudo names the user to run as; empty means the login itself.
	Sudo string
	PTY  bool

	Stdin []byte
	// Stdout and Stderr get output as it comes, and may be written concurrently. Nil discards it.
	Stdout, Stderr io.Writer
}

var (
	// ErrLost is wrapped by errors after which a connection is of no more use. The operation may
	// or may not have taken effect.
	ErrLost = errors.New("connection lost")

	// ErrNotStarted is wrapped, beside ErrLost, when it is certain that the operation never began,
	// so that repeating it on a new connection is safe.
	ErrNotStarted = errors.New("nothing was started")
)

// WithHint adds to err a hint that tells the user what to do about it.
func WithHint(err error, advice string) error { return hint.With(err, advice) }

// Hint returns the outermost hint that [WithHint] added to err, or "".
func Hint(err error) string { return hint.Of(err) }
