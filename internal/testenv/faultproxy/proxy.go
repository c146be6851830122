// Package faultproxy passes TCP connections on, and cuts, stalls and slows them at random.
package faultproxy

import (
	"context"
	"io"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// Odds holds the chance of each fault, for every piece of data that passes in either direction.
type Odds struct {
	// Cut closes the connection, or resets it, somewhere in the piece.
	Cut float64
	// Stall silently drops everything from somewhere in the piece on, closes too.
	Stall float64
	// Slow passes the piece on in parts, with pauses.
	Slow float64
}

// Proxy is a listener on loopback.
type Proxy struct {
	// Cuts, Stalls and Slowdowns count the faults so far.
	Cuts, Stalls, Slowdowns atomic.Int64

	listener net.Listener
	odds     atomic.Pointer[Odds]
	stop     context.CancelFunc
	running  sync.WaitGroup
}

// Start returns a proxy to target. The faults of its nth connection depend only on seed, and on how
// the data happens to be cut into pieces.
func Start(target string, seed uint64, odds Odds) (*Proxy, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	ctx, stop := context.WithCancel(context.Background())
	p := &Proxy{listener: listener, stop: stop}
	p.Set(odds)
	p.running.Go(func() {
		for n := uint64(0); ; n += 2 {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			p.running.Go(func() { p.serve(ctx, client, target, rand.NewPCG(seed, n), rand.NewPCG(seed, n+1)) })
		}
	})
	return p, nil
}

// Addr returns where the proxy listens.
func (p *Proxy) Addr() *net.TCPAddr { return p.listener.Addr().(*net.TCPAddr) }

// Set changes the odds, of open connections too.
func (p *Proxy) Set(odds Odds) { p.odds.Store(&odds) }

// Close ends the proxy and its connections.
func (p *Proxy) Close() {
	p.listener.Close()
	p.stop()
	p.running.Wait()
}

type link struct {
	client, server *net.TCPConn
	stalled        atomic.Bool
}

func (l *link) close() {
	l.client.Close()
	l.server.Close()
}

func (p *Proxy) serve(ctx context.Context, client net.Conn, target string, up, down rand.Source) {
	defer client.Close()
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	l := &link{client: client.(*net.TCPConn), server: server.(*net.TCPConn)}
	defer l.close()
	defer context.AfterFunc(ctx, l.close)()
	var both sync.WaitGroup
	both.Go(func() { p.pass(l, l.server, l.client, rand.New(up)) })
	p.pass(l, l.client, l.server, rand.New(down))
	both.Wait()
}

func (p *Proxy) pass(l *link, to, from *net.TCPConn, random *rand.Rand) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if n > 0 && !l.stalled.Load() {
			p.forward(l, to, buffer[:n], random)
		}
		if err != nil {
			if !l.stalled.Load() {
				_ = to.CloseWrite() // it fails only if the peer has gone already
			}
			return
		}
	}
}

// forward ignores write errors, since the other direction's reader sees them too.
func (p *Proxy) forward(l *link, to io.Writer, piece []byte, random *rand.Rand) {
	odds, luck, part := p.odds.Load(), random.Float64(), random.IntN(len(piece))
	switch {
	case luck < odds.Cut:
		p.Cuts.Add(1)
		_, _ = to.Write(piece[:part])
		if random.IntN(2) == 0 {
			_ = l.client.SetLinger(0)
		}
		l.close()
	case luck < odds.Cut+odds.Stall:
		p.Stalls.Add(1)
		l.stalled.Store(true)
		_, _ = to.Write(piece[:part])
	case luck < odds.Cut+odds.Stall+odds.Slow:
		p.Slowdowns.Add(1)
		_, _ = to.Write(piece[:part])
		time.Sleep(time.Duration(random.Int64N(int64(50 * time.Millisecond))))
		_, _ = to.Write(piece[part:])
	default:
		_, _ = to.Write(piece)
	}
}
