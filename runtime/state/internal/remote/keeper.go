package remote

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/starprov/starprov/runtime/state"
)

// Keeper renews a lock's lease in the background. Renewals and the holder's own requests run one at a
// time.
type Keeper struct {
	timing   Timing
	lost     chan struct{}
	markLost func()
	expiry   *time.Timer
	stop     context.CancelFunc
	stopped  chan struct{}

	turn sync.Mutex
	// taken is the error that showed the lock in other hands. After a mere expiry requests go on:
	// they are fenced, and nobody may have wanted the lock.
	taken error
}

// Keep calls renew several times in each lease, until Stop.
func Keep(timing Timing, renew func(context.Context) error) *Keeper {
	ctx, stop := context.WithCancel(context.Background())
	k := &Keeper{timing: timing, lost: make(chan struct{}), stop: stop, stopped: make(chan struct{})}
	k.markLost = sync.OnceFunc(func() { close(k.lost) })
	k.expiry = time.AfterFunc(timing.Lease, k.markLost)
	go func() {
		defer close(k.stopped)
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(timing.Lease / 6):
				// One stalled connection must leave time to try another.
				attempt, cancel := context.WithTimeout(ctx, timing.Lease/3)
				_ = k.Once(attempt, renew) // expiry reports a lasting failure
				cancel()
			}
		}
	}()
	return k
}

// Lost is closed when the lock is seen in other hands, or has gone unrenewed for a whole lease.
func (k *Keeper) Lost() <-chan struct{} { return k.lost }

// Once makes a request that, if it succeeds, has renewed the lock.
func (k *Keeper) Once(ctx context.Context, request func(context.Context) error) error {
	k.turn.Lock()
	defer k.turn.Unlock()
	if k.taken != nil {
		return k.taken
	}
	err := request(ctx)
	if err == nil {
		k.expiry.Reset(k.timing.Lease)
	} else if errors.Is(err, state.ErrLockLost) {
		k.taken = err
		k.markLost()
	}
	return err
}

// Do is Once with retries.
func (k *Keeper) Do(ctx context.Context, request func(context.Context) error) error {
	return k.timing.Retry(ctx, func() error { return k.Once(ctx, request) })
}

// Stop ends the renewals and calls release, unless the lock is in other hands.
func (k *Keeper) Stop(ctx context.Context, release func(context.Context) error) error {
	k.stop()
	<-k.stopped
	defer k.expiry.Stop()
	if err := k.Once(ctx, release); !errors.Is(err, state.ErrLockLost) {
		return err
	}
	return nil
}

// Retry repeats request for a third of the timeout, which rides out a server's restart.
func (t Timing) Retry(ctx context.Context, request func() error) error {
	deadline := time.Now().Add(t.Timeout / 3)
	for pause := 25 * time.Millisecond; ; pause = min(2*pause, time.Second) {
		err := request()
		if err == nil || errors.Is(err, state.ErrLockLost) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-ctx.Done():
			return err
		case <-time.After(pause):
		}
	}
}
