package posix

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"
)

const (
	maxIdleShells = 4
	// busyPause is how often a server that refuses sessions is asked again.
	busyPause = 100 * time.Millisecond
)

// pool holds the login's idle shells.
type pool struct {
	mu   sync.Mutex
	idle []*shell
	// spareComing says that a shell is being started ahead of need.
	spareComing bool
	// awaited says that a caller already waits for that shell.
	awaited bool
	// changed is closed and replaced whenever a waiter should look again.
	changed chan struct{}
}

// take returns a shell that runs as user, or as the login if that is empty.
func (h *Host) take(ctx context.Context, user string, terminal bool) (*shell, error) {
	sh, err := h.takeLogin(ctx, user != "", terminal)
	if err != nil || user == "" {
		return sh, notStarted(err)
	}
	if !terminal {
		h.startSpare() // sudo uses a shell up, and the next step is likely to want sudo too
	}
	if err := sh.become(ctx, user, h.options.SudoPassword); err != nil {
		h.discard(sh)
		return nil, notStarted(err)
	}
	return sh, nil
}

// takeLogin waits for an idle or new shell of the login's. With plain, it must not yet have become
// a runner (see runnerScript), as only such a shell can exec sudo.
func (h *Host) takeLogin(ctx context.Context, plain, terminal bool) (*shell, error) {
	for ctx.Err() == nil {
		if !terminal {
			if sh := h.pool.get(ctx, plain); sh != nil {
				return sh, nil
			}
		}
		changed := h.pool.watch()
		sh, err := openShell(ctx, h.transport, h.options.Login, terminal)
		if !errors.Is(err, ErrBusy) {
			return sh, err
		}
		h.residents.closeIdle()
		if terminal || plain {
			h.pool.closeIdle()
		}
		select {
		case <-changed:
		case <-time.After(busyPause):
		case <-ctx.Done():
		}
	}
	return nil, context.Cause(ctx)
}

// release takes back a shell that has finished a request and is fit for another.
func (h *Host) release(sh *shell) {
	if !h.options.KeepShells || sh.elevated || !h.pool.put(sh) {
		h.discard(sh)
	}
}

func (h *Host) discard(sh *shell) {
	sh.close()
	h.pool.update(func() {})
}

// startSpare starts a plain shell in the background, unless there is one.
func (h *Host) startSpare() {
	if !h.options.KeepShells {
		return
	}
	ctx, done, err := h.begin(context.Background())
	if err != nil {
		return
	}
	p := &h.pool
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.spareComing || slices.ContainsFunc(p.idle, (*shell).isPlain) {
		done()
		return
	}
	p.spareComing = true
	go func() {
		defer done()
		// Whoever needs a shell will meet the same error, and report it.
		if sh, err := openShell(ctx, h.transport, h.options.Login, false); err == nil {
			h.release(sh)
		}
		p.update(func() {
			p.spareComing = false
			p.awaited = false
		})
	}()
}

// get returns a live idle shell, waiting for a spare that nobody else waits for; or else nil.
func (p *pool) get(ctx context.Context, plain bool) *shell {
	for waiting := false; ctx.Err() == nil; {
		p.mu.Lock()
		sh := p.pop(plain)
		changed := p.changed
		waiting = sh == nil && p.spareComing && (waiting || !p.awaited)
		p.awaited = p.awaited || waiting
		p.mu.Unlock()
		switch {
		case waiting:
			select {
			case <-changed:
			case <-ctx.Done():
			}
		case sh == nil || sh.isAlive():
			return sh
		default:
			sh.close()
		}
	}
	return nil
}

// pop prefers a runner where one will do, which leaves plain shells to those who need them.
func (p *pool) pop(plain bool) *shell {
	i := slices.IndexFunc(p.idle, func(sh *shell) bool { return sh.isPlain() == plain })
	if i < 0 && (plain || len(p.idle) == 0) {
		return nil
	}
	i = max(i, 0)
	sh := p.idle[i]
	p.idle = slices.Delete(p.idle, i, i+1)
	return sh
}

func (p *pool) put(sh *shell) (kept bool) {
	p.update(func() {
		kept = len(p.idle) < maxIdleShells
		if kept {
			p.idle = append(p.idle, sh)
		}
	})
	return kept
}

func (p *pool) closeIdle() {
	p.mu.Lock()
	idle := p.idle
	p.idle = nil
	p.mu.Unlock()
	for _, sh := range idle {
		sh.close()
	}
}

func (p *pool) watch() <-chan struct{} {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.changed
}

func (p *pool) update(change func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	change()
	close(p.changed)
	p.changed = make(chan struct{})
}
