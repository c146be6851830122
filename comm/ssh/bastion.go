package ssh

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"sync"
	"time"
)

// A bastion is the one connection that all hosts behind a machine share. They share each attempt at
// it too, so that two hundred of them load it no more than one does.
type bastion struct {
	mu       sync.Mutex
	current  *flight
	patience time.Duration
	pauses   backoff
}

// A flight is one attempt. Its other fields are set before done is closed.
type flight struct {
	done chan struct{}
	link *link
	err  error
	// retryAt is until when err stands.
	retryAt time.Time
}

// shared returns the connection to h, making one attempt at it if there is none.
func (h *hop) shared(ctx context.Context) (*link, error) {
	flight := h.pool.bastions.get(h.sharingKey(), func() *bastion { return &bastion{} }).join(h)
	wait, cancel := context.WithTimeout(ctx, h.config.Timeout)
	defer cancel()
	select {
	case <-flight.done:
	case <-wait.Done():
		return nil, &setback{error: fmt.Errorf("cannot connect to %s: no answer", h), timeout: h.config.Timeout}
	}
	if flight.err != nil {
		return nil, flight.err
	}
	// Another host's pins may have vouched for this connection.
	for hop, link := h, flight.link; hop != nil; hop, link = hop.via, link.via {
		if !hop.borrowsPins {
			continue
		}
		trust, err := hop.newTrust()
		if err == nil {
			err = trust.verify(ctx, *link.hostKey.Load())
		}
		if err != nil {
			return nil, err
		}
	}
	return flight.link, nil
}

// sharingKey is equal for hops that reach one machine in one way, and log in alike.
func (h *hop) sharingKey() [32]byte {
	c := *h.config
	var scope string
	if c.Pins != nil && !h.borrowsPins {
		scope = c.Pins.Scope()
	}
	var via [32]byte
	if h.via != nil {
		via = h.via.sharingKey()
	}
	return sha256.Sum256(fmt.Appendf(nil, "%q %x %t %t", []string{
		c.Host, h.address(), h.settings.User(), h.proxyCommand, c.Password, c.PrivateKey, c.PrivateKeyFile, c.Passphrase,
		c.Certificate, c.HostKey, c.KnownHosts, c.HostKeyPolicy, c.SSHConfig, c.Dir, scope,
	}, via, c.Agent == nil, c.Agent != nil && *c.Agent))
}

func (b *bastion) join(h *hop) *flight {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current == nil || b.current.isOver() {
		b.current = &flight{done: make(chan struct{})}
		go b.fly(b.current, h)
	}
	return b.current
}

// fly runs under the pool's context, as the caller that began it may leave while others wait.
// Only one runs at a time.
func (b *bastion) fly(f *flight, h *hop) {
	defer close(f.done)
	connector := &connector{h, b.patience}
	f.link, f.err = connector.attempt(h.pool.ctx)
	b.patience = connector.patience
	pause := rejectionPauses[0]
	if s, ok := errors.AsType[*setback](f.err); ok {
		pause, _ = b.pauses.next(s)
	} else if f.err == nil {
		b.pauses = backoff{}
	}
	f.retryAt = time.Now().Add(pause)
}

func (f *flight) isOver() bool {
	select {
	case <-f.done:
		return f.err != nil && !time.Now().Before(f.retryAt) || f.err == nil && f.link.ctx.Err() != nil
	default:
		return false
	}
}

// close follows the end of the pool's context, which ends a flight under way.
func (b *bastion) close() {
	b.mu.Lock()
	f := b.current
	b.mu.Unlock()
	if f != nil {
		if <-f.done; f.link != nil {
			f.link.close()
		}
	}
}
