package sshfleet

import (
	"bytes"
	"context"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Relay passes TCP connections on, holding every byte back for half a round trip.
type Relay struct {
	listener net.Listener
	target   string
	rtt      time.Duration
	stalled  atomic.Bool
	running  sync.WaitGroup

	mu  sync.Mutex
	ctx context.Context // of the connections since the last Cut
	cut context.CancelFunc
}

// NewRelay listens at one address and connects to another.
func NewRelay(address, target string, rtt time.Duration) (*Relay, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	r := &Relay{listener: listener, target: target, rtt: rtt}
	r.ctx, r.cut = context.WithCancel(context.Background())
	r.running.Go(r.accept)
	return r, nil
}

// Addr returns where the relay listens.
func (r *Relay) Addr() *net.TCPAddr { return r.listener.Addr().(*net.TCPAddr) }

// Stall drops all data and all closes from now on, as when a peer dies silently.
func (r *Relay) Stall() { r.stalled.Store(true) }

// Cut closes the connections that are open, and lets new ones through.
func (r *Relay) Cut() {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.cut()
	r.ctx, r.cut = context.WithCancel(context.Background())
	r.stalled.Store(false)
}

// Close ends the relay and its connections.
func (r *Relay) Close() {
	r.listener.Close()
	r.mu.Lock()
	r.cut()
	r.mu.Unlock()
	r.running.Wait()
}

func (r *Relay) accept() {
	for {
		client, err := r.listener.Accept()
		if err != nil {
			return
		}
		r.mu.Lock()
		ctx := r.ctx
		r.mu.Unlock()
		r.running.Go(func() { r.serve(ctx, client) })
	}
}

func (r *Relay) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	time.Sleep(r.rtt) // the TCP handshake
	server, err := net.Dial("tcp", r.target)
	if err != nil {
		return
	}
	defer server.Close()
	defer context.AfterFunc(ctx, func() { client.Close(); server.Close() })()
	var both sync.WaitGroup
	both.Go(func() { r.pass(ctx, server, client) })
	r.pass(ctx, client, server)
	both.Wait()
}

func (r *Relay) pass(ctx context.Context, to, from net.Conn) {
	type chunk struct {
		data []byte
		due  time.Time
	}
	queue := make(chan chunk, 4096)
	go func() {
		defer close(queue)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			// The connections close a moment after Cut has returned, and nothing may pass meanwhile.
			if n > 0 && !r.stalled.Load() && ctx.Err() == nil {
				queue <- chunk{bytes.Clone(buffer[:n]), time.Now().Add(r.rtt / 2)}
			}
			if err != nil {
				return
			}
		}
	}()
	for c := range queue {
		time.Sleep(time.Until(c.due))
		if _, err := to.Write(c.data); err != nil && !r.stalled.Load() {
			from.Close()
		}
	}
	if !r.stalled.Load() {
		_ = to.(*net.TCPConn).CloseWrite() // it fails only if the peer has gone already
	}
}
