package connect

import (
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/local"
	"github.com/starprov/starprov/comm/ssh"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

const (
	// lingerTime keeps a connection that nothing holds, for a task of another resource that follows at once.
	lingerTime = 500 * time.Millisecond
	// maxHeldHosts bounds the connections that are kept between tasks.
	maxHeldHosts = 1000
	// fewHosts is how many are kept although their tasks are done.
	fewHosts = 64
	// filesPerHeldHost leaves most of the limit on open files to the tasks that run.
	filesPerHeldHost = 4
)

// Pool shares one connection to each endpoint, and closes it when nothing is left to do there.
// Its methods may be called concurrently.
type Pool struct {
	dialers dialers
	local   func() comm.Conn
	closing sync.WaitGroup
	// mostHeld is how many connections may be open before idle ones are closed.
	mostHeld int

	mu     sync.Mutex
	open   map[value.Digest]*host
	heldBy map[string][]*host
}

// host is the pool's entry for one endpoint. Its fields are guarded by Pool.mu.
type host struct {
	key     value.Digest
	holders int
	linger  *time.Timer
	conn    comm.Conn
	stop    func() // for the machines that were started for conn
	dialing *dialing
}

// NewPool returns a pool for the script in dir. It pins host keys in pins, and also serves the kinds
// of connection in added, which come before those that are built in.
func NewPool(dir string, pins *record.Table, added map[string]provider.Communicator) *Pool {
	return &Pool{
		dialers: dialers{dir: dir, pins: pins, bastions: ssh.NewPool(), added: added},
		local:   sync.OnceValue(func() comm.Conn { return local.New(dir) }),
		open:    map[value.Digest]*host{},
		heldBy:  map[string][]*host{},

		mostHeld: int(min(maxHeldHosts, openFileLimit()/filesPerHeldHost)),
	}
}

// Check reports what is wrong with an endpoint's arguments, once they are all known. It contacts nothing.
func (p *Pool) Check(e *Endpoint) error {
	if e.FromProvider() || !e.hasKnownArguments() {
		return nil
	}
	_, err := p.dialers.dialer(e)
	return err
}

// Lease returns the way to an endpoint, whose connection stays open until [Pool.Release] is called
// for holder. It starts any of machines that are on the way, and tells waiting why a dial takes long.
func (p *Pool) Lease(e *Endpoint, holder string, machines Machines, waiting func(reason string)) *Lease {
	lease := &Lease{pool: p, endpoint: e, machines: machines, waiting: waiting}
	if e != nil {
		lease.host = p.hold(value.DigestOf(e.value()), holder)
	}
	return lease
}

func (p *Pool) hold(key value.Digest, holder string) *host {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.open[key] == nil {
		p.open[key] = &host{key: key}
	}
	h := p.open[key]
	if held := p.heldBy[holder]; len(held) == 0 || held[len(held)-1] != h {
		h.holders++
		p.heldBy[holder] = append(held, h)
	}
	return h
}

// Release lets go of the connections that holder holds.
func (p *Pool) Release(holder string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, h := range p.heldBy[holder] {
		h.holders--
		switch {
		case h.holders > 0:
		case len(p.open) > p.mostHeld:
			p.retire(h)
		default:
			p.retireSoon(h)
		}
	}
	delete(p.heldBy, holder)
}

// ReleaseIfCrowded is Release for a holder that has more to do, and lets go only if too many connections are open.
func (p *Pool) ReleaseIfCrowded(holder string) { p.releaseAbove(p.mostHeld, holder) }

// ReleaseUnlessFew is Release for a holder whose tasks are done. A few connections stay, for pruning or a later round.
func (p *Pool) ReleaseUnlessFew(holder string) { p.releaseAbove(min(fewHosts, p.mostHeld), holder) }

func (p *Pool) releaseAbove(limit int, holder string) {
	p.mu.Lock()
	crowded := len(p.open) > limit
	p.mu.Unlock()
	if crowded {
		p.Release(holder)
	}
}

// retireSoon retires a host unless it is held again by then. The caller holds mu.
func (p *Pool) retireSoon(h *host) {
	if h.linger != nil {
		h.linger.Stop()
	}
	h.linger = time.AfterFunc(lingerTime, func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		if h.holders == 0 && p.open[h.key] == h {
			p.retire(h)
		}
	})
}

// retire takes a host out of the pool. The caller holds mu.
func (p *Pool) retire(h *host) {
	delete(p.open, h.key)
	if h.linger != nil {
		h.linger.Stop()
	}
	p.disconnect(h)
}

// disconnect closes a host's connection in the background. The caller holds mu.
func (p *Pool) disconnect(h *host) {
	conn, stop := h.conn, h.stop
	if conn == nil {
		return
	}
	h.conn = nil
	p.closing.Go(func() {
		_ = conn.Close() // every step on it has its result already
		stop()
	})
}

// Close closes every connection, and waits for that.
func (p *Pool) Close() {
	p.mu.Lock()
	for _, h := range p.open {
		p.retire(h)
	}
	p.mu.Unlock()
	p.closing.Wait()
	_ = p.local().Close()
	_ = p.dialers.bastions.Close()
}
