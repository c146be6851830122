package comm

import (
	"context"
	"errors"
)

// ErrUnaccounted is wrapped by the error of a [Sequencer] that has not heard how far the machine got.
var ErrUnaccounted = errors.New("the next commands had been sent too, and may have run")

// Sequencer is a [Conn] that can start a command as soon as the one before it has succeeded, with no round trip between them.
type Sequencer interface {
	// RunSequence runs the first of commands as [Conn.Run] would. The machine may then go on with the next, and so on,
	// for as long as each exits with zero, and only within a moment of the first one's start. It calls next after the
	// last output of one command and before the first of the next. The result is that of the command that came last.
	//
	// If the error wraps [ErrNotStarted], that command has not run, though next may have announced it. Unless it also
	// wraps [ErrLost], the moment had passed, and the connection is still good.
	//
	// After an error, commands that next has not announced may have run, but only if the error wraps [ErrUnaccounted].
	RunSequence(ctx context.Context, commands []Command, next func()) (int, error)
}
