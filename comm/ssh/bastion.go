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
	mu            sync.Mutex
	current       *bastionAttempt
	answerTimeout time.Duration
	pauses        backoff
}

// A bastionAttempt is one attempt to connect to a bastion. Its other fields are set before done is closed.
type bastionAttempt struct {
	done chan struct{}
	link *link
	err  error
	// retryAt is when the next attempt may begin. Until then, callers get err.
	retryAt time.Time
}

// shared returns the connection to h, making one attempt at it if there is none.
func (h *hop) shared(ctx context.Context) (*link, error) {
	attempt := h.pool.bastions.get(h.sharingKey(), func() *bastion { return &bastion{} }).join(h)
	wait, cancel := context.WithTimeout(ctx, h.config.Timeout)
	defer cancel()
	select {
	case <-attempt.done:
	case <-wait.Done():
		return nil, &transientError{error: fmt.Errorf("cannot connect to %s: no answer", h), timeout: h.config.Timeout}
	}
	if attempt.err != nil {
		return nil, attempt.err
	}
	// The connection may have been made for another host, and so checked against that one's pins only.
	for hop, link := h, attempt.link; hop != nil; hop, link = hop.via, link.via {
		if !hop.fromProxyJump {
			continue
		}
		verifier, err := hop.newVerifier(ctx)
		if err == nil {
			err = verifier.verify(ctx, *link.hostKey.Load())
		}
		if err != nil {
			return nil, err
		}
	}
	return attempt.link, nil
}

// sharingKey is equal for hops that reach one machine in one way, and log in alike.
func (h *hop) sharingKey() [32]byte {
	c := *h.config
	var scope string
	if c.Pins != nil && !h.fromProxyJump {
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

func (b *bastion) join(h *hop) *bastionAttempt {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.current == nil || b.current.isOver() {
		b.current = &bastionAttempt{done: make(chan struct{})}
		go b.run(b.current, h)
	}
	return b.current
}

// run makes the attempt under the pool's context, as the caller that began it may leave while
// others wait. Only one attempt runs at a time.
func (b *bastion) run(a *bastionAttempt, h *hop) {
	defer close(a.done)
	connector := &connector{h, b.answerTimeout}
	a.link, a.err = connector.attempt(h.pool.ctx)
	b.answerTimeout = connector.answerTimeout
	pause := rejectionPauses[0]
	if s, ok := errors.AsType[*transientError](a.err); ok {
		pause, _ = b.pauses.next(s)
	} else if a.err == nil {
		b.pauses = backoff{}
	}
	a.retryAt = time.Now().Add(pause)
}

func (a *bastionAttempt) isOver() bool {
	select {
	case <-a.done:
		if a.err != nil {
			return !time.Now().Before(a.retryAt)
		}
		return a.link.ctx.Err() != nil
	default:
		return false
	}
}

// close follows the end of the pool's context, which ends an attempt under way.
func (b *bastion) close() {
	b.mu.Lock()
	a := b.current
	b.mu.Unlock()
	if a != nil {
		<-a.done
		if a.link != nil {
			a.link.close()
		}
	}
}
