package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"sync/atomic"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh/internal/sshconfig"
)

// A peer is asked for a sign of life after each silent interval, and is dead when it has let all
// the probes pass. That takes at most probes+2 intervals.
const (
	aliveInterval = 10 * time.Second
	aliveProbes   = 3
)

// A link is a logged-in connection.
type link struct {
	name    string
	conn    *watchedConn
	client  *ssh.Client
	hostKey atomic.Pointer[ssh.PublicKey]
	// doubt is as in [verifier].
	doubt error
	via   *link
	ctx   context.Context // ends with the connection; its cause says why
	end   context.CancelCauseFunc
}

// keepAlive watches the peer until the connection ends. The SSH configuration can only make it stricter.
func (l *link) keepAlive(settings *sshconfig.Settings) {
	interval, probes := aliveInterval, aliveProbes
	if wanted := settings.Duration("serveraliveinterval"); wanted > 0 && wanted < interval {
		interval = wanted
		probes = max(1, min(settings.Number("serveralivecountmax", probes), int(aliveProbes*aliveInterval/interval)))
	}
	l.ctx, l.end = context.WithCancelCause(context.Background())
	go func() { l.end(l.explainEnd(l.client.Wait())) }()
	go l.watch(interval, probes)
}

// watch counts ticks, not time, so that a peer is not taken for dead after this process was suspended.
func (l *link) watch(interval time.Duration, probes int) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for silent := 0; silent <= probes; {
		select {
		case <-l.ctx.Done():
			return
		case <-ticker.C:
		}
		silent++
		if l.conn.heard.Swap(false) {
			silent = 0
		} else if silent == 1 {
			// Any answer will do, and reading it sets heard. On a dead peer this blocks until the close below.
			go func() { _, _, _ = l.client.SendRequest("keepalive@openssh.com", true, nil) }()
		}
	}
	l.end(fmt.Errorf("%s has not answered for %v", l.name, time.Duration(probes+1)*interval))
	l.conn.Close()
}

func (l *link) explainEnd(err error) error {
	if l.via != nil && l.via.cause() != nil {
		return fmt.Errorf("bastion: %w", l.via.cause())
	}
	if err == nil || isHangUp(err) {
		return fmt.Errorf("%s closed the connection", l.name)
	}
	return fmt.Errorf("the connection to %s broke: %s", l.name, errorText(err))
}

// cause says why the connection ended, or is nil while that is not known.
func (l *link) cause() error {
	if l.conn.failed.Load() { // channels learn of the end a moment before Wait does
		select {
		case <-l.ctx.Done():
		case <-time.After(time.Second):
		}
	}
	return context.Cause(l.ctx)
}

func (l *link) close() {
	l.end(fmt.Errorf("the connection to %s was closed", l.name))
	l.conn.Close()
}

// tunnel makes a TCP connection from the far end of l.
func (l *link) tunnel(ctx context.Context, network, address string) (net.Conn, error) {
	channel, err := l.forward(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return bridge(channel, channel), nil
}

// forward is tunnel for a caller that needs no deadlines.
func (l *link) forward(ctx context.Context, network, address string) (io.ReadWriteCloser, error) {
	channel, err := l.client.DialContext(ctx, network, address)
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	switch {
	case err == nil:
		return channel, nil
	case refused && (refusal.Reason == ssh.Prohibited || refusal.Reason == ssh.UnknownChannelType):
		return nil, comm.WithHint(fmt.Errorf("the bastion %s does not allow forwarding to it", l.name),
			"see AllowTcpForwarding and PermitOpen in the bastion's sshd_config, and the options of your key in its authorized_keys")
	case refused:
		return nil, transientf("the bastion %s cannot reach it%s", l.name, itSaid(refusal.Message))
	case ctx.Err() != nil:
		return nil, transientf("no answer through the bastion %s", l.name)
	}
	return nil, transientf("the bastion was lost: %w", cmp.Or(l.cause(), err))
}

// bridge gives a stream deadlines, and a Close that does not wait for the peer. An SSH channel has neither.
func bridge(from io.Reader, to io.WriteCloser) net.Conn {
	near, far := net.Pipe()
	go func() {
		_, _ = io.Copy(far, from) // whatever ended it, the reader sees the end of the stream
		far.Close()
	}()
	go func() {
		_, _ = io.Copy(to, far)
		to.Close()
		_, _ = io.Copy(io.Discard, far) // a writer must not block while the peer's last bytes are unread
	}()
	return near
}

// watchedConn records whether data arrives, whether the stream has failed, and its first bytes.
type watchedConn struct {
	net.Conn
	heard, failed atomic.Bool
	first         [256]byte
	firstLength   atomic.Int32
}

func (c *watchedConn) Read(buffer []byte) (int, error) {
	n, err := c.Conn.Read(buffer)
	if n > 0 {
		c.heard.Store(true)
		c.firstLength.Add(int32(copy(c.first[c.firstLength.Load():], buffer[:n])))
	}
	if err != nil {
		c.failed.Store(true)
	}
	return n, err
}

func (c *watchedConn) Write(data []byte) (int, error) {
	n, err := c.Conn.Write(data)
	if err != nil {
		c.failed.Store(true)
	}
	return n, err
}

// greeting returns the first bytes that the peer sent.
func (c *watchedConn) greeting() string { return string(c.first[:c.firstLength.Load()]) }
