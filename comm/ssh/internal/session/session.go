// Package session turns a logged-in SSH client into a [comm.Conn].
package session

import (
	"context"
	"io"
	"strings"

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
	// Forward connects from the host. It needs Cause.
	Forward func(ctx context.Context, network, address string) (io.ReadWriteCloser, error)
}

// New returns a connection that owns client.
func New(client *ssh.Client, options Options) comm.Conn {
	l := newLink(client, options)
	if options.Platform == comm.Windows {
		return newWindows(l)
	}
	return newUnix(l, &sftpUploader{link: l, near: nearRoundTrip})
}

type unixConn struct {
	*posix.Host
	link *link
}

func newUnix(l *link, uploader posix.Uploader) comm.Conn {
	options := posix.Options{SudoPassword: l.options.SudoPassword, Login: loginOf(l.client), KeepShells: true, Uploader: uploader}
	return unixConn{posix.New(l, options), l}
}

// loginOf names the account only at the servers that are known to start in its home. Another, such
// as that of loopback instances, may choose a home of its own.
func loginOf(client *ssh.Client) *posix.Login {
	server := string(client.ServerVersion())
	if strings.Contains(server, "OpenSSH") || strings.Contains(server, "dropbear") {
		return &posix.Login{Account: client.User()}
	}
	return &posix.Login{}
}

func (c unixConn) Close() error {
	defer c.link.Close()
	return c.Host.Close()
}
