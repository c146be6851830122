package connect

import (
	"context"
	"sync"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/problem"
)

// Lease is a step's way to its machine.
type Lease struct {
	pool     *Pool
	endpoint *Endpoint
	host     *host // nil for this machine
	machines Machines
	waiting  func(reason string)
}

// dialing is a dial that is under way.
type dialing struct {
	done chan struct{}
	err  error
	// abandoned says that the dial ended with its caller's context, which says nothing of the host.
	abandoned bool
}

// Conn returns the connection, and dials if there is none. Steps that ask at the same time share one
// dial, and its failure.
func (l *Lease) Conn(ctx context.Context) (comm.Conn, error) {
	if l.host == nil {
		return l.pool.local(), nil
	}
	for {
		l.pool.mu.Lock()
		conn, pending := l.host.conn, l.host.dialing
		if conn == nil && pending == nil {
			l.host.dialing = &dialing{done: make(chan struct{})}
		}
		l.pool.mu.Unlock()
		switch {
		case conn != nil:
			return conn, nil
		case pending == nil:
			return l.dialForAll(ctx)
		}
		if err := dag.Receive(ctx, pending.done); err != nil {
			return nil, err
		}
		if pending.err != nil && !pending.abandoned {
			return nil, pending.err
		}
	}
}

// Drop closes a connection that is of no more use, so that Conn dials again.
func (l *Lease) Drop(conn comm.Conn) {
	l.pool.mu.Lock()
	defer l.pool.mu.Unlock()
	if l.host != nil && l.host.conn == conn {
		l.pool.disconnect(l.host)
	}
}

// dialForAll dials, and hands the result to the steps that wait for it.
func (l *Lease) dialForAll(ctx context.Context) (comm.Conn, error) {
	// A host that is still booting takes no slot from the others.
	var idle sync.Once
	resume := func() {}
	conn, stop, err := l.dial(ctx, func(reason string) {
		idle.Do(func() { resume = dag.Idle(ctx) })
		l.waiting(reason)
	})

	l.pool.mu.Lock()
	pending := l.host.dialing
	pending.err = err
	pending.abandoned = ctx.Err() != nil
	l.host.conn, l.host.stop = conn, stop
	l.host.dialing = nil
	l.pool.mu.Unlock()
	close(pending.done)

	idle.Do(func() {}) // a reason that comes late must not give the slot up again
	resume()
	return conn, err
}

// dial starts the machines on the way and connects. stop stops them again.
func (l *Lease) dial(ctx context.Context, waiting func(string)) (conn comm.Conn, stop func(), err error) {
	var started startedMachines
	defer func() {
		if err != nil {
			started.stop()
		}
	}()
	if err := started.start(ctx, l.endpoint, l.machines); err != nil {
		return nil, nil, err
	}
	dialer, err := l.dialer(started.dialer)
	if err != nil {
		return nil, nil, err
	}
	conn, err = dialer.Dial(ctx, waiting)
	if err != nil {
		return nil, nil, err
	}
	return conn, started.stop, nil
}

func (l *Lease) dialer(fromProvider comm.Dialer) (comm.Dialer, error) {
	switch {
	case !l.endpoint.FromProvider():
		return l.pool.dialers.dialer(l.endpoint)
	case fromProvider == nil:
		return nil, problem.New(l.endpoint.Pos, "%s has no connection", l.endpoint.Name).WithHint("give it connection = ssh(...) or winrm(...)")
	}
	return fromProvider, nil
}
