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
	server := c.hop.pool.servers.get(c.hop.endpoint(), newServer)
	for {
		admission, err := server.admit(ctx, login.credentials)
		if err != nil && ctx.Err() != nil {
			return nil, server.explain(transientf("cannot connect to %s: it is still waiting behind earlier connections", c.hop))
		}
		if err != nil {
			return nil, err
		}
		link, err := c.handshake(ctx, via, login)
		err = admission.finish(err, login.takePenalty())
		if !errors.Is(err, errMoreKeys) {
			return link, err
		}
	}
}

// handshake makes one connection and logs in on it.
func (c *connector) handshake(ctx context.Context, via *link, login *login) (*link, error) {
	verifier, err := c.hop.newVerifier(ctx)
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
	if remote, isDirect := conn.RemoteAddr().(*net.TCPAddr); isDirect {
		verifier.address = remote.AddrPort().Addr().Unmap()
	}
	config := &ssh.ClientConfig{
		Config:            c.hop.algorithms.transport,
		User:              c.hop.settings.User(),
		HostKeyAlgorithms: verifier.knownFirst(c.hop.algorithms.hostKeys),
	}
	login.prepare(ctx, config, link.conn)
	config.HostKeyCallback = func(_ string, _ net.Addr, key ssh.PublicKey) error {
		if !link.hostKey.CompareAndSwap(nil, &key) {
			return errors.New("the host key changed in the middle of the connection")
		}
		timer.Reset(loginTimeout)
		if err := verifier.verify(ctx, key); err != nil {
			return &hostKeyError{err}
		}
		link.doubt = verifier.doubt
		login.withholdPassword(link.doubt)
		return nil
	}
	clientConn, channels, requests, err := ssh.NewClientConn(link.conn, c.hop.address(), config)
	if err == nil {
		link.client = ssh.NewClient(clientConn, channels, requests)
	}
	if interrupted := !stop(); err != nil || interrupted {
		conn.Close()
		login.failed(link.conn.greeting())
		return nil, c.explain(link, login, err, interrupted)
	}
	login.succeeded()
	link.keepAlive(c.hop.settings)
	return link, nil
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
