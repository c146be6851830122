package winrm

import (
	"bufio"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"net"
	"net/http"
	"net/url"
	"sync"
	"sync/atomic"
	"time"

	"github.com/starprov/starprov/comm"
)

const (
	// connectTime bounds one TCP connection and its TLS handshake; loginTime, one leg of a login.
	connectTime = 15 * time.Second
	loginTime   = 30 * time.Second
	// reconnectTime is how long a request that has not been sent waits for a new channel.
	reconnectTime = 3 * time.Second
)

// lostError says that a request's fate is not known, or that the host has gone away.
type lostError struct{ cause error }

func (e *lostError) Error() string   { return comm.ErrLost.Error() + ": " + e.cause.Error() }
func (e *lostError) Unwrap() []error { return []error{comm.ErrLost, e.cause} }

// client sends requests to one host, each on a channel of its own.
type client struct {
	config Config
	url    string
	tls    *tls.Config
	login  login

	hasSpare atomic.Bool

	mu     sync.Mutex
	idle   []*channel
	closed bool
}

func newClient(config Config) (_ *client, err error) {
	c, endpoint := &client{config: config}, url.URL{Scheme: "http", Host: config.address(), Path: "/wsman"}
	if config.HTTPS {
		endpoint.Scheme = "https"
		c.tls, err = newTLSConfig(config)
		if err != nil {
			return nil, err
		}
	}
	if config.Dial == nil {
		c.config.Dial = new(net.Dialer).DialContext
	}
	c.url = endpoint.String()
	c.login, err = newLogin(config)
	return c, err
}

// call sends a request at most once: it tries again only while the host cannot have acted on it.
// Every error but the host's own refusal is a [*lostError].
func (c *client) call(ctx context.Context, r request) (*envelope, error) {
	for deadline, again := time.Now().Add(r.reconnect), false; ; again = true {
		channel, err := c.take(ctx)
		if err != nil {
			_, final := errors.AsType[permanent](err)
			if final || errors.Is(err, errRefused) || !time.Now().Before(deadline) || pause(ctx, 250*time.Millisecond) != nil {
				return nil, &lostError{err}
			}
			continue
		}
		reply, err := channel.exchange(ctx, r.message, r.silence)
		if err != nil || reply.status == http.StatusUnauthorized {
			channel.spent = true
		}
		c.put(channel)
		switch {
		case err != nil:
			return nil, &lostError{err}
		case reply.status == http.StatusUnauthorized && (again || c.config.Auth == authBasic):
			return nil, &lostError{wrongPassword(c.config)}
		case reply.status == http.StatusUnauthorized: // the host has forgotten this channel's login
			c.dropIdle()
			continue
		}
		answer, err := parseReply(reply, r.operation)
		if _, refused := errors.AsType[*fault](err); err == nil || refused || errors.Is(err, errTooLarge) {
			return answer, explainFault(err)
		}
		return nil, &lostError{err}
	}
}

// take returns a logged-in channel, for put to take back.
func (c *client) take(ctx context.Context) (*channel, error) {
	if channel := c.takeIdle(); channel != nil {
		return channel, nil
	}
	return c.open(ctx)
}

// addSpare logs in a second channel while the first command starts, since a Receive will hold the
// first. If that fails, so will the request that needs it, and say why.
func (c *client) addSpare(ctx context.Context) {
	if !c.hasSpare.Swap(true) {
		if channel, err := c.open(ctx); err == nil {
			c.put(channel)
		}
	}
}

func (c *client) open(ctx context.Context) (*channel, error) {
	channel, err := c.connect(ctx)
	if err != nil {
		return nil, err
	}
	if err := c.login(ctx, channel); err != nil {
		channel.close()
		return nil, err
	}
	return channel, nil
}

func (c *client) takeIdle() *channel {
	c.mu.Lock()
	defer c.mu.Unlock()
	for len(c.idle) > 0 {
		channel := c.idle[len(c.idle)-1]
		c.idle = c.idle[:len(c.idle)-1]
		if channel.usable() {
			return channel
		}
		channel.close()
	}
	return nil
}

func (c *client) put(channel *channel) {
	c.mu.Lock()
	keep := !c.closed && !channel.spent
	if keep {
		c.idle = append(c.idle, channel)
	}
	c.mu.Unlock()
	if !keep {
		channel.close()
	}
}

func (c *client) connect(ctx context.Context) (*channel, error) {
	limited, cancel := context.WithTimeout(ctx, connectTime)
	defer cancel()
	socket, err := c.config.Dial(limited, "tcp", c.config.address())
	if err != nil {
		return nil, cmp.Or(context.Cause(ctx), explainNetwork(err))
	}
	channel := &channel{url: c.url, socket: socket, hangUp: func() { socket.Close() }}
	if c.tls != nil {
		secure := tls.Client(socket, c.tls)
		if err := secure.HandshakeContext(limited); err != nil {
			channel.close()
			return nil, cmp.Or(context.Cause(ctx), explainTLS(explainNetwork(err)))
		}
		channel.socket, channel.binding = secure, channelBinding(secure.ConnectionState().PeerCertificates[0])
	}
	channel.reader = bufio.NewReader(channel.socket)
	channel.listen()
	return channel, nil
}

// checkBasic asks whether the host takes Basic before a password is sent to it in the clear.
func (c *client) checkBasic(ctx context.Context) error {
	channel, err := c.connect(ctx)
	if err != nil {
		return err
	}
	defer channel.close()
	reply, _, err := channel.negotiate(ctx, nil)
	if err == nil && !offers(reply, "Basic") {
		return switchedOff(c.config, reply)
	}
	return err
}

func (c *client) dropIdle() {
	for channel := c.takeIdle(); channel != nil; channel = c.takeIdle() {
		channel.close()
	}
}

func (c *client) close() {
	c.mu.Lock()
	c.closed = true
	c.mu.Unlock()
	c.dropIdle()
}
