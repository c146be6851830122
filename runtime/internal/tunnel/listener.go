package tunnel

import (
	"context"
	"errors"
	"io"
	"net"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/relay"
)

// forwardLimit bounds the wait for one connection, a new login included.
const forwardLimit = time.Minute

// Machine is the way to a machine that a tunnel leads through.
type Machine interface {
	// Conn returns its connection, and dials if there is none.
	Conn(ctx context.Context) (comm.Conn, error)
	// Drop closes a connection that is of no more use.
	Drop(conn comm.Conn)
}

// Forwarder connects to a machine, and fails unless that can forward.
func Forwarder(ctx context.Context, machine Machine) (comm.Conn, comm.Forwarder, error) {
	conn, err := machine.Conn(ctx)
	if err != nil {
		return nil, nil, err
	}
	forwarder, ok := conn.(comm.Forwarder)
	if !ok {
		return nil, nil, comm.WithHint(errors.New("its kind of connection cannot forward ports"), "a tunnel needs a machine that is reached with ssh(...)")
	}
	return conn, forwarder, nil
}

// Listener is the local end of a tunnel. It logs in again if its machine's connection is lost.
type Listener struct {
	listener net.Listener
	target   string
	failed   func(error)
	cancel   context.CancelFunc
	// opening counts the work that may still dial.
	opening sync.WaitGroup

	mu      sync.Mutex
	machine Machine
	failure error
}

// Listen passes each connection to a local address on to target, through machine. failed, if not nil,
// is told why one could not be.
func Listen(machine Machine, address, target string, failed func(error)) (*Listener, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithCancel(context.Background())
	l := &Listener{listener: listener, target: target, failed: failed, cancel: cancel, machine: machine}
	l.opening.Go(func() { l.accept(ctx) })
	return l, nil
}

// Port returns the local port.
func (l *Listener) Port() int { return l.listener.Addr().(*net.TCPAddr).Port }

// Failure says why the latest connection did not get through, or is nil. l may be nil.
func (l *Listener) Failure() error {
	if l == nil {
		return nil
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.failure
}

// Close ends the listener and its connections.
func (l *Listener) Close() {
	l.cancel()
	l.listener.Close()
	l.opening.Wait()
}

// moveTo is for a machine that has got another address or login.
func (l *Listener) moveTo(machine Machine) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.machine = machine
}

func (l *Listener) accept(ctx context.Context) {
	for {
		near, err := l.listener.Accept()
		switch {
		case err == nil:
			l.opening.Go(func() { l.serve(ctx, near) })
		case errors.Is(err, net.ErrClosed):
			return
		default: // out of file descriptors, which passes
			time.Sleep(50 * time.Millisecond)
		}
	}
}

func (l *Listener) serve(ctx context.Context, near net.Conn) {
	far, err := l.forward(ctx)
	l.mu.Lock()
	l.failure = err
	l.mu.Unlock()
	if err != nil {
		if l.failed != nil && ctx.Err() == nil {
			l.failed(err)
		}
		near.Close()
		return
	}
	// Close does not wait for this, as the far end may be stuck until its machine's connection is closed.
	go func() {
		defer context.AfterFunc(ctx, func() { near.Close() })()
		relay.Join(near, far)
	}()
}

func (l *Listener) forward(ctx context.Context) (io.ReadWriteCloser, error) {
	ctx, cancel := context.WithTimeout(ctx, forwardLimit)
	defer cancel()
	l.mu.Lock()
	machine := l.machine
	l.mu.Unlock()
	for isRedial := false; ; isRedial = true {
		conn, forwarder, err := Forwarder(ctx, machine)
		if err != nil {
			return nil, err
		}
		far, err := forwarder.Forward(ctx, l.target)
		if !errors.Is(err, comm.ErrLost) || isRedial {
			return far, err
		}
		machine.Drop(conn)
	}
}
