package ssh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
)

const (
	// firstAnswerTimeout is how long a machine has to answer. It doubles each time it runs out, so that a
	// booting machine is soon tried again, and a slow one still gets through.
	firstAnswerTimeout = 10 * time.Second
	// loginTimeout leaves time to touch a key or to approve a push.
	loginTimeout = time.Minute
)

var errNoAnswer = errors.New("no answer")

// hostKeyError carries the reason for refusing a host key out of the handshake.
type hostKeyError struct{ error }

// A connector makes one attempt after another at one hop.
type connector struct {
	hop           *hop
	answerTimeout time.Duration
}

func (c *connector) attempt(ctx context.Context) (*link, error) {
	link, err := c.connect(ctx)
	if s, ok := errors.AsType[*transientError](err); ok && s.timeout == 0 {
		s.timeout = c.hop.config.Timeout
	}
	return link, err
}

func (c *connector) connect(ctx context.Context) (*link, error) {
	login, err := c.hop.newLogin(ctx)
	if err != nil {
		return nil, err
	}
	var via *link
	if c.hop.via != nil {
		via, err = c.hop.via.shared(ctx)
		if err != nil {
			return nil, fmt.Errorf("bastion: %w", err)
		}
	}
	startups := c.hop.pool.startups.get(c.hop.endpoint(), func() semaphore { return make(semaphore, maxStartups) })
	if startups.acquire(ctx) != nil {
		return nil, transientf("cannot connect to %s: earlier connections to it have had no answer yet", c.hop)
	}
	defer startups.release()
	for {
		link, err := c.handshake(ctx, via, login)
		if !errors.Is(err, errMoreKeys) {
			return link, err
		}
	}
}

// handshake makes one connection and logs in on it.
func (c *connector) handshake(ctx context.Context, via *link, login *login) (*link, error) {
	verifier, err := c.hop.newVerifier()
	if err != nil {
		return nil, err
	}
	c.answerTimeout = cmp.Or(c.answerTimeout, c.hop.settings.Duration("connecttimeout"), firstAnswerTimeout)
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	timer := time.AfterFunc(c.answerTimeout, func() { cancel(errNoAnswer) })
	defer func() {
		timer.Stop()
		if errors.Is(context.Cause(ctx), errNoAnswer) {
			c.answerTimeout = min(2*c.answerTimeout, max(c.answerTimeout, loginTimeout))
		}
	}()

	conn, err := c.open(ctx, via)
	if err != nil {
		return nil, fmt.Errorf("cannot connect to %s: %w", c.hop, err)
	}
	link := &link{conn: &watchedConn{Conn: conn}, name: c.hop.String(), via: via}
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	config := c.hop.clientConfig(verifier)
	login.prepare(ctx, config, link.conn)
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if !link.hostKey.CompareAndSwap(nil, &key) {
			return errors.New("the host key changed in the middle of the connection")
		}
		timer.Reset(loginTimeout)
		if err := verifier.verify(ctx, key); err != nil {
			return &hostKeyError{err}
		}
		return nil
	}
	clientConn, channels, requests, err := ssh.NewClientConn(link.conn, c.hop.address(), config)
	if err == nil {
		link.client = ssh.NewClient(clientConn, channels, requests)
	}
	if interrupted := !stop(); err != nil || interrupted {
		conn.Close()
		return nil, c.explain(link, login, err, interrupted)
	}
	login.succeeded()
	link.keepAlive(c.hop.settings)
	return link, nil
}

// open returns a stream to the hop's SSH port.
func (c *connector) open(ctx context.Context, via *link) (net.Conn, error) {
	if via != nil {
		return via.tunnel(ctx, "tcp", c.hop.address())
	}
	if c.hop.proxyCommand != "" {
		return startProxy(c.hop.proxyCommand, c.hop.config.Dir)
	}
	dialer := net.Dialer{KeepAlive: -1} // SSH's own keepalives also cross bastions
	if address := c.hop.settings.Text("bindaddress"); address != "" {
		local, err := net.DefaultResolver.LookupIPAddr(ctx, address)
		if err != nil {
			return nil, fmt.Errorf("BindAddress: %w", err)
		}
		dialer.LocalAddr = &net.TCPAddr{IP: local[0].IP, Zone: local[0].Zone}
	}
	network := "tcp" + map[string]string{"inet": "4", "inet6": "6"}[strings.ToLower(c.hop.settings.Text("addressfamily"))]
	conn, err := dialer.DialContext(ctx, network, c.hop.address())
	if err != nil {
		return nil, explainDial(ctx, err)
	}
	return conn, nil
}

// explain says why a handshake failed, by how far it had come.
func (c *connector) explain(link *link, login *login, err error, interrupted bool) error {
	if refused, ok := errors.AsType[*hostKeyError](err); ok && !interrupted {
		return refused.error
	}
	if mismatch, ok := errors.AsType[*ssh.AlgorithmNegotiationError](err); ok {
		return comm.WithHint(
			fmt.Errorf("cannot connect to %s: no %s in common; it offers %s", c.hop, mismatch.What, printable(strings.Join(mismatch.RequestedAlgorithms, ", "))),
			"an old algorithm can be allowed in the SSH configuration, with KexAlgorithms, Ciphers, MACs or HostKeyAlgorithms")
	}
	switch {
	case interrupted && login.begun:
		err = transientf("it did not finish the login in time")
	case interrupted:
		err = explainSilence(link)
	case login.begun:
		return login.explain(err)
	default:
		err = explainHangUp(link, err)
	}
	return fmt.Errorf("cannot connect to %s: %w", c.hop, err)
}
