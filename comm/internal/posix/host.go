// Package posix runs commands and moves files on a Unix machine, through its sh.
//
// All work is a conversation with a long-lived `sh -s`. Requests go to its input as shell text, so
// no value ever reaches a command line, and the login shell has only one plain line to understand.
// The shell answers with marks among its output: each request's output lies between a "start" and
// an "end" mark on both streams, so a status never comes without all the output before it.
//
// Nothing that a login does may change a result. Text that is sent carries its length, and files
// their checksum. If start-up files leave a process that shares the streams, the outputs go in frames.
package posix

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"

	"github.com/starprov/starprov/comm"
)

// ErrBusy is what [Transport.Start] returns while the machine allows no further process.
var ErrBusy = errors.New("too many sessions are open")

// Transport starts processes on one machine.
type Transport interface {
	// Start gives line to a shell in the login's home, as the leader of a new process group.
	Start(ctx context.Context, line string, terminal bool) (Process, error)
	// Lost returns an error that wraps [comm.ErrLost] if the machine can no longer be reached. It is
	// asked when a process has ended unexpectedly, and may take a moment to find out.
	Lost() error
	// IsUp reports at once whether the machine can be reached, as far as is known.
	IsUp() bool
}

// Process is a running process.
type Process struct {
	Stdin  io.WriteCloser
	Stdout io.Reader
	// Stderr is nil on a terminal.
	Stderr io.Reader
	// Close lets go of the process, without signalling it, and soon ends reads and writes.
	Close func()
}

// Uploader is a way to send a file's content that does not go through the shell.
type Uploader interface {
	// Accepts reports whether the uploader is worth using for a file, in an upload of count files.
	Accepts(size int64, count int) bool
	// Open begins to open a session for files of up to size bytes, and returns without waiting for it.
	Open(ctx context.Context, size int64) UploadSession
}

// UploadSession sends the files of one upload, one after another.
type UploadSession interface {
	// Send fills the empty file at the absolute path name. It returns the checksum of what it
	// sent, or [errors.ErrUnsupported] if it has sent nothing.
	Send(ctx context.Context, name string, entry comm.Entry, progress io.Writer) (Checksum, error)
	Close()
}

// Options says how to use a [Transport].
type Options struct {
	SudoPassword string
	// Login is nil if no start-up files run before a process.
	Login *Login
	// KeepShells keeps shells between requests, and starts them ahead of need.
	KeepShells bool
	// Uploader may be nil.
	Uploader Uploader
}

// Host is a [comm.Conn] to a Unix machine.
type Host struct {
	transport Transport
	options   Options
	pool      pool
	residents residents

	// life ends at Close, and with it all work in progress.
	life    context.Context
	end     context.CancelCauseFunc
	working sync.WaitGroup
	// ending is held to end life, so that no work begins once Close waits.
	ending sync.Mutex
}

// New returns a Host, which the caller closes before it closes transport.
func New(transport Transport, options Options) *Host {
	h := &Host{transport: transport, options: options}
	h.pool.changed = make(chan struct{})
	h.life, h.end = context.WithCancelCause(context.Background())
	return h
}

// Platform returns [comm.Unix].
func (*Host) Platform() comm.Platform { return comm.Unix }

// Close ends the work in progress, and then the idle shells.
func (h *Host) Close() error {
	h.ending.Lock()
	h.end(fmt.Errorf("%w: it was closed", comm.ErrLost))
	h.ending.Unlock()
	h.working.Wait()
	h.pool.closeIdle()
	h.residents.closeIdle()
	return nil
}

// begin registers a piece of work, whose context also ends with the Host.
func (h *Host) begin(ctx context.Context) (_ context.Context, done func(), _ error) {
	h.ending.Lock()
	defer h.ending.Unlock()
	if ctx.Err() != nil {
		return nil, nil, context.Cause(ctx)
	}
	if h.life.Err() != nil {
		return nil, nil, notStarted(context.Cause(h.life))
	}
	h.working.Add(1)
	ctx, cancel := context.WithCancelCause(ctx)
	detach := context.AfterFunc(h.life, func() { cancel(context.Cause(h.life)) })
	return ctx, func() { detach(); cancel(nil); h.working.Done() }, nil
}

// notStarted adds to a lost connection's error that nothing of the user's had been sent.
func notStarted(err error) error {
	if errors.Is(err, comm.ErrLost) && !errors.Is(err, comm.ErrNotStarted) {
		return fmt.Errorf("%w (%w)", err, comm.ErrNotStarted)
	}
	return err
}
