package ssh

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/ssh/internal/knownhosts"
	"github.com/starprov/starprov/comm/ssh/internal/revoked"
	"github.com/starprov/starprov/comm/ssh/internal/session"
	"github.com/starprov/starprov/comm/ssh/internal/sshconfig"
	"github.com/starprov/starprov/comm/ssh/internal/textfile"
)

// Pool makes dialers that share connections to bastions, and what was read from files.
// Its methods may be called concurrently.
type Pool struct {
	ctx   context.Context // ends at Close
	close context.CancelCauseFunc

	configs    sshconfig.Resolver
	knownHosts textfile.Cache[*knownhosts.File]
	revoked    textfile.Cache[*revoked.List]
	keyFiles   textfile.Cache[string]
	keys       lazyMap[keyText, func() (identity, error)]
	agentCalls semaphore
	pins       memoryPins

	bastions lazyMap[[32]byte, *bastion]
	// servers holds each endpoint's logins under way, and its rejections.
	servers lazyMap[string, *server]
	// lastKey holds for each login's choice the key that was accepted last, which is offered first next time.
	lastKey sync.Map
}

const maxAgentCalls = 16

var errPoolClosed = errors.New("the SSH connections were closed")

// NewPool returns an empty pool.
func NewPool() *Pool {
	p := &Pool{agentCalls: make(semaphore, maxAgentCalls)}
	p.ctx, p.close = context.WithCancelCause(context.Background())
	return p
}

// Dialer checks config, touching no file or host, and returns a way to reach its machine.
func (p *Pool) Dialer(config Config) (comm.Dialer, error) {
	checked, err := config.checked(0)
	if err != nil {
		return nil, err
	}
	return &dialer{p, checked}, nil
}

type dialer struct {
	pool   *Pool
	config *Config
}

func (d *dialer) Dial(ctx context.Context, waiting func(reason string)) (comm.Conn, error) {
	ctx, cancel := d.pool.bound(ctx, d.config)
	defer cancel()
	hop, err := d.pool.route(ctx, d.config, 0)
	if err != nil {
		return nil, err
	}
	forwarded, err := hop.agentToForward()
	if err != nil {
		return nil, err
	}
	link, err := retry(ctx, waiting, (&connector{hop: hop}).attempt)
	if err != nil {
		return nil, err
	}
	if forwarded != nil && link.doubt != nil {
		forwarded = nil
		if d.config.ForwardAgent != nil {
			link.close()
			return nil, fmt.Errorf("the agent is not forwarded, as %w", link.doubt)
		}
	}
	if forwarded != nil {
		forwarded.serve(link)
	}
	return session.New(link.client, session.Options{
		Platform: d.config.Platform, SudoPassword: d.config.SudoPassword, ForwardAgent: forwarded != nil,
		OnClose: link.close, Cause: link.cause, Forward: link.forward,
	}), nil
}

// Tunnel checks config as Dialer does, and returns a function that makes TCP connections from its
// machine. That function retries the machine itself as Dial would, but tries the address only once.
// An error that a further call would meet again has a method Permanent, which returns true.
func (p *Pool) Tunnel(config Config) (func(ctx context.Context, network, address string) (net.Conn, error), error) {
	checked, err := config.checked(0)
	if err != nil {
		return nil, err
	}
	return func(ctx context.Context, network, address string) (net.Conn, error) {
		ctx, cancel := p.bound(ctx, checked)
		defer cancel()
		conn, err := p.tunnel(ctx, checked, network, address)
		if s, passing := errors.AsType[*transientError](err); err != nil && ctx.Err() == nil && (!passing || s.rejected) {
			err = permanentError{err}
		}
		return conn, err
	}, nil
}

func (p *Pool) tunnel(ctx context.Context, config *Config, network, address string) (net.Conn, error) {
	hop, err := p.route(ctx, config, 1)
	if err != nil {
		return nil, err
	}
	link, err := retry(ctx, nil, hop.shared)
	if err != nil {
		return nil, fmt.Errorf("bastion: %w", err)
	}
	return link.tunnel(ctx, network, address)
}

// bound returns a context that also ends with the pool, and after config's timeout.
func (p *Pool) bound(ctx context.Context, config *Config) (context.Context, func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	stop := context.AfterFunc(p.ctx, func() { cancel(errPoolClosed) })
	if p.ctx.Err() != nil {
		cancel(errPoolClosed)
	}
	ctx, cancelTimer := context.WithTimeoutCause(ctx, config.Timeout, dialTimeout(config.Timeout))
	return ctx, func() { stop(); cancelTimer(); cancel(nil) }
}

// Close ends the dials under way and the connections to bastions, and so all that goes through them.
// Other connections are their callers' to close.
func (p *Pool) Close() error {
	p.close(errPoolClosed)
	for _, bastion := range p.bastions.all() {
		bastion.close()
	}
	return nil
}
