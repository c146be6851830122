// Package session turns a logged-in SSH client into a [comm.Conn].
package session

import (
	"context"
	"errors"
	"fmt"
	"io"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/posix"
)

// Options says how to use a client.
type Options struct {
	Platform     comm.Platform
	SudoPassword string
	// ForwardAgent asks for agent forwarding on each session; the caller serves the agent's channels.
	ForwardAgent bool
	// OnClose, if not nil, is called once, after Close has closed the client.
	OnClose func()
	// Cause, if not nil, says why the connection died, or returns nil if it does not know.
	Cause func() error
}

type link struct {
	client  *ssh.Client
	options Options
}

type unixConn struct {
	posix.Host
	*link
}

// New returns a connection that owns client.
func New(client *ssh.Client, options Options) comm.Conn {
	l := &link{client, options}
	return unixConn{l.exec, l}
}

func (l *link) Close() error {
	l.client.Close()
	if l.options.OnClose != nil {
		l.options.OnClose()
	}
	return nil
}

func (l *link) exec(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	session, err := l.client.NewSession()
	if err != nil {
		return 0, fmt.Errorf("%w (%w): %w", comm.ErrLost, comm.ErrNotStarted, err)
	}
	defer session.Close()
	defer context.AfterFunc(ctx, func() { _ = session.Signal(ssh.SIGKILL); session.Close() })()
	session.Stdin, session.Stdout, session.Stderr = stdin, stdout, stderr
	err = session.Run(line)
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	} else if exit, ok := errors.AsType[*ssh.ExitError](err); ok {
		return exit.ExitStatus(), nil
	} else if err != nil {
		return 0, fmt.Errorf("%w: %w", comm.ErrLost, err)
	}
	return 0, nil
}
