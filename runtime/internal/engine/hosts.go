package engine

import (
	"context"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/local"
	"github.com/starprov/starprov/comm/ssh"
	"github.com/starprov/starprov/runtime/internal/dag"
	"github.com/starprov/starprov/runtime/internal/problem"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/value"
)

const (
	// lingerTime keeps a connection that nothing holds, for a task of another resource that follows at once.
	lingerTime = 500 * time.Millisecond
	// maxHeldHosts bounds the connections that are kept between tasks, for the limit on open files.
	maxHeldHosts = 1000
)

// hosts shares one connection to each endpoint, and closes it when nothing is left to do there.
type hosts struct {
	*session
	bastions *ssh.Pool
	local    func() comm.Conn
	closing  sync.WaitGroup

	mu     sync.Mutex
	open   map[value.Digest]*host
	heldBy map[string][]*host // by a resource's address
}

// host is one endpoint. Its fields are guarded by hosts.mu.
type host struct {
	key     value.Digest
	holders int
	linger  *time.Timer
	conn    comm.Conn
	stop    func() // for the machines that were started for conn
	dialing *dialing
}

type dialing struct {
	done chan struct{}
	err  error
	// abandoned says that the dial ended with its caller's context, which says nothing of the host.
	abandoned bool
}

func newHosts(s *session) *hosts {
	return &hosts{
		session: s, bastions: ssh.NewPool(), open: map[value.Digest]*host{}, heldBy: map[string][]*host{},
		local: sync.OnceValue(func() comm.Conn { return local.New(s.program.Dir) }),
	}
}

// lease is a step's way to its host.
type lease struct {
	*round
	endpoint *endpoint
	host     *host // nil for this machine
	waiting  func(reason string)
}

// lease holds the endpoint's connection for a resource, until release is called for that.
func (r *round) lease(e *endpoint, holder string, waiting func(string)) *lease {
	if e == nil {
		return &lease{round: r}
	}
	h, key := r.hosts, value.DigestOf(e.value())
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.open[key] == nil {
		h.open[key] = &host{key: key}
	}
	entry := h.open[key]
	if held := h.heldBy[holder]; len(held) == 0 || held[len(held)-1] != entry {
		entry.holders++
		h.heldBy[holder] = append(held, entry)
	}
	return &lease{r, e, entry, waiting}
}

// release lets go of what a resource holds.
func (h *hosts) release(holder string) {
	h.mu.Lock()
	defer h.mu.Unlock()
	for _, entry := range h.heldBy[holder] {
		if entry.holders--; entry.holders > 0 {
			continue
		} else if len(h.open) > maxHeldHosts {
			h.retire(entry)
			continue
		}
		if entry.linger != nil {
			entry.linger.Stop()
		}
		entry.linger = time.AfterFunc(lingerTime, func() {
			h.mu.Lock()
			defer h.mu.Unlock()
			if entry.holders == 0 && h.open[entry.key] == entry {
				h.retire(entry)
			}
		})
	}
	delete(h.heldBy, holder)
}

// releaseIfCrowded is release between two tasks of a resource.
func (h *hosts) releaseIfCrowded(holder string) {
	h.mu.Lock()
	crowded := len(h.open) > maxHeldHosts
	h.mu.Unlock()
	if crowded {
		h.release(holder)
	}
}

// retire closes a host. The caller holds mu.
func (h *hosts) retire(entry *host) {
	if delete(h.open, entry.key); entry.linger != nil {
		entry.linger.Stop()
	}
	h.disconnect(entry)
}

func (h *hosts) disconnect(entry *host) {
	if conn, stop := entry.conn, entry.stop; conn != nil {
		entry.conn = nil
		h.closing.Go(func() {
			_ = conn.Close() // every step on it has its result already
			stop()
		})
	}
}

func (h *hosts) close() {
	h.mu.Lock()
	for _, entry := range h.open {
		h.retire(entry)
	}
	h.mu.Unlock()
	h.closing.Wait()
	_ = h.local().Close()
	_ = h.bastions.Close()
}

// Conn implements steps.Host. Steps that ask at the same time share one dial, and its failure.
func (l *lease) Conn(ctx context.Context) (comm.Conn, error) {
	if l.host == nil {
		return l.hosts.local(), nil
	}
	for {
		l.hosts.mu.Lock()
		conn, pending := l.host.conn, l.host.dialing
		if conn == nil && pending == nil {
			l.host.dialing = &dialing{done: make(chan struct{})}
		}
		l.hosts.mu.Unlock()
		switch {
		case conn != nil:
			return conn, nil
		case pending == nil:
			return l.dialForAll(ctx)
		}
		if err := dag.Receive(ctx, pending.done); err != nil {
			return nil, err
		} else if pending.err != nil && !pending.abandoned {
			return nil, pending.err
		}
	}
}

func (l *lease) dialForAll(ctx context.Context) (comm.Conn, error) {
	// A host that is still booting takes no slot from the others.
	var idle sync.Once
	resume := func() {}
	conn, stop, err := l.dial(ctx, func(reason string) {
		idle.Do(func() { resume = dag.Idle(ctx) })
		l.waiting(reason)
	})
	l.hosts.mu.Lock()
	pending := l.host.dialing
	pending.err, pending.abandoned = err, ctx.Err() != nil
	l.host.conn, l.host.stop, l.host.dialing = conn, stop, nil
	l.hosts.mu.Unlock()
	close(pending.done)
	idle.Do(func() {})
	resume()
	return conn, err
}

func (l *lease) dial(ctx context.Context, waiting func(string)) (comm.Conn, func(), error) {
	dialer, stop, err := l.startMachines(ctx)
	if err == nil && l.endpoint.kind != "" {
		dialer, err = l.hosts.dialer(l.endpoint)
	} else if err == nil && dialer == nil {
		err = problem.New(l.endpoint.pos, "%s has no connection", l.endpoint.name).WithHint("give it connection = ssh(...) or winrm(...)")
	}
	var conn comm.Conn
	if err == nil {
		conn, err = dialer.Dial(ctx, waiting)
	}
	if err != nil {
		stop()
		return nil, nil, err
	}
	return conn, stop, nil
}

// startMachines starts the machines on the way that run only while they are needed, and returns the
// dialer that the last one's provider gives.
func (l *lease) startMachines(ctx context.Context) (dialer comm.Dialer, stop func(), err error) {
	var stops []func()
	stop = func() {
		for _, one := range stops {
			one()
		}
	}
	for hop := l.endpoint; hop != nil; hop = hop.jump {
		for _, id := range hop.machines {
			machine := l.records.Find(id)
			p, err := l.machineProvider(ctx, machine)
			if err != nil {
				return nil, stop, err
			} else if p == nil {
				continue
			}
			object, err := l.objectOf(machine)
			if err != nil {
				return nil, stop, err
			}
			own, stopOne, err := p.Start(ctx, object)
			if err != nil {
				return nil, stop, err
			}
			if stops = append(stops, stopOne); hop == l.endpoint {
				dialer = own
			}
		}
	}
	return dialer, stop, nil
}

// machineProvider returns a life's provider if that is a MachineProvider, and else nil. No plugin is one.
func (r *round) machineProvider(ctx context.Context, l *record.Life) (provider.MachineProvider, error) {
	if l == nil || l.Provider == "" || !r.plugins.IsOwn(l.Provider) {
		return nil, nil
	}
	bound, err := r.providerOf(ctx, l)
	if err != nil {
		return nil, err
	}
	p, err := bound.Provider(ctx)
	machines, _ := p.(provider.MachineProvider)
	return machines, err
}

// Drop implements steps.Host.
func (l *lease) Drop(conn comm.Conn) {
	l.hosts.mu.Lock()
	defer l.hosts.mu.Unlock()
	if l.host != nil && l.host.conn == conn {
		l.hosts.disconnect(l.host)
	}
}
