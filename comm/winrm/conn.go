package winrm

import (
	"context"
	"errors"
	"io"
	"sync"
	"sync/atomic"
	"time"

	wsman "github.com/masterzen/winrm"

	"github.com/starprov/starprov/comm/internal/powershell"
)

// maxShells stays under the smallest stock quotas: 5 shells, and 15 operations at 3 for each.
const maxShells = 4

// crowdedDelay is how often a quota that our own commands fill is tried, in case others free theirs.
var crowdedDelay = 15 * time.Second

// conn opens a shell for each command. So it holds none of the host's quota while it is idle, never
// meets the quota of operations in one shell, and sees what an installer has added to the PATH.
type conn struct {
	powershell.Shell
	dialer *dialer
	client *client
	// slots has a token for each command that runs or waits on the host's quota; shells counts the former.
	slots  chan struct{}
	shells atomic.Int32
	// freed wakes a command that waits on the quota when another's shell has been closed.
	freed chan struct{}
	// sendSize is the most input that goes into one request; it shrinks if the host refuses that.
	sendSize atomic.Int32

	life    context.Context
	end     context.CancelCauseFunc
	closing sync.Once
}

func newConn(d *dialer, client *client) *conn {
	c := &conn{dialer: d, client: client, slots: make(chan struct{}, maxShells), freed: make(chan struct{}, maxShells)}
	c.Exec = c.exec
	c.sendSize.Store(largestSend)
	c.life, c.end = context.WithCancelCause(context.Background())
	return c
}

// probe proves the login and the right to open a shell.
func (c *conn) probe(ctx context.Context) error {
	if c.client.config.Auth == authBasic {
		if err := c.client.checkBasic(ctx); err != nil {
			return err
		}
	}
	s, err := c.create(ctx)
	switch {
	case err == nil:
		s.close(ctx)
	case isFault(err, faultAccessDenied, faultShellsOff):
		return permanent{err}
	case !isQuota(err):
		return err
	}
	c.closeLeftovers(ctx)
	return nil
}

func (c *conn) closeLeftovers(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, tidyTime)
	defer cancel()
	for _, id := range c.dialer.takeLeftovers() {
		shell{conn: c, id: id}.delete(ctx)
	}
}

func (c *conn) Close() error {
	c.closing.Do(func() {
		c.end(&lostError{errors.New("it was closed")})
		for range maxShells {
			c.slots <- struct{}{}
		}
		c.closeLeftovers(context.Background())
		c.client.close()
	})
	return nil
}

func (c *conn) exec(caller context.Context, argv []string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	ctx, cancel := context.WithCancelCause(caller)
	defer cancel(nil)
	defer context.AfterFunc(c.life, func() { cancel(context.Cause(c.life)) })()
	status, err := c.execInShell(ctx, powershell.CommandLine(argv), stdin, stdout, stderr)
	switch {
	case err == nil:
		return status, nil
	case caller.Err() != nil:
		return 0, context.Cause(caller)
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	}
	return 0, c.dialer.name(err)
}

func (c *conn) execInShell(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	select {
	case c.slots <- struct{}{}:
		defer func() { <-c.slots }()
	case <-ctx.Done():
		return 0, context.Cause(ctx)
	}
	var s shell
	// The host's quota is worth waiting for as long as our own commands are what fills it.
	err := c.retryWhileBusy(ctx, func() bool { return c.shells.Load() > 0 }, func() (err error) {
		s, err = c.create(ctx)
		return err
	})
	if err != nil {
		return 0, err
	}
	c.shells.Add(1)
	defer c.release()
	defer s.close(ctx)
	return s.run(ctx, line, stdin, stdout, stderr)
}

func (c *conn) release() {
	c.shells.Add(-1)
	select {
	case c.freed <- struct{}{}:
	default:
	}
}

// create waits a little past the end of ctx for a request under way, whose shell must be closed.
func (c *conn) create(ctx context.Context) (shell, error) {
	channel, err := c.client.take(ctx)
	if err != nil {
		return shell{}, &lostError{err}
	}
	c.client.put(channel)
	lasting, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() {
		_ = pause(lasting, tidyTime/2)
		cancel()
	})()
	answer, err := c.client.call(lasting, createRequest(c.client.url))
	if err != nil {
		return shell{}, err
	}
	id, err := answer.identifier(wsman.ParseOpenShellResponse)
	return shell{conn: c, id: id}, err
}

// retryWhileBusy repeats an attempt that the host turns away for now, until the connection's timeout has
// passed with no reason for hope.
func (c *conn) retryWhileBusy(ctx context.Context, hopeful func() bool, attempt func() error) error {
	since := time.Now()
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		err := attempt()
		wait, freed := delay, (chan struct{})(nil)
		if hopeful != nil && hopeful() {
			since = time.Now()
			if isQuota(err) {
				wait, freed = crowdedDelay, c.freed
			}
		}
		if !isQuota(err) && !isFault(err, faultProfileLeaving) || time.Since(since) > c.client.config.Timeout {
			return err
		}
		select {
		case <-time.After(wait):
		case <-freed:
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
}
