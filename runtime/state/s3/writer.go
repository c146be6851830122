package s3

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"

	"github.com/aws/aws-sdk-go-v2/service/s3"

	"github.com/starprov/starprov/runtime/state"
	"github.com/starprov/starprov/runtime/state/internal/remote"
)

// swapAttempts bounds how often a conditional write is repeated after reading the object again.
const swapAttempts = 5

type writer struct {
	backend  *backend
	keeper   *remote.Keeper
	lease    lease
	stored   storedHead
	etagForm etagForm
}

func (b *backend) TryLock(ctx context.Context, holder state.Holder) (state.Writer, error) {
	w := &writer{backend: b, lease: lease{
		Token:   rand.Text(),
		Holder:  holder,
		Seconds: b.timing.Lease.Seconds(),
		Machine: thisMachine(),
		PID:     os.Getpid(),
	}}
	if err := w.claim(ctx); err != nil {
		return nil, b.explain("lock", err)
	}
	w.keeper = remote.Keep(b.timing, w.renew)
	if err := w.keeper.Once(ctx, w.checkConditions); err != nil {
		_ = w.Unlock(context.WithoutCancel(ctx))
		return nil, b.explain("lock", err)
	}
	return w, nil
}

func (w *writer) holds(stored storedHead) bool {
	return stored.Lease != nil && stored.Lease.Token == w.lease.Token
}

func (w *writer) claim(ctx context.Context) (err error) {
	for range swapAttempts {
		// The lease is ours already if the answer to the last attempt got lost.
		w.stored, err = w.backend.readHead(ctx)
		if err != nil || w.holds(w.stored) {
			return err
		}
		if left := w.stored.leaseLeft(); left > 0 {
			return &state.LockedError{Location: w.backend.Location(), Holder: w.stored.Lease.Holder, Lease: left}
		}
		w.stored.Lease = &w.lease
		w.stored, err = w.swapHead(ctx, w.stored)
		if !errors.Is(err, errChanged) {
			return err
		}
	}
	return &state.LockedError{Location: w.backend.Location()}
}

func (w *writer) renew(ctx context.Context) error {
	return w.change(func(*storedHead) {})(ctx)
}

// change returns a request that rewrites the head object, which also renews the lease.
func (w *writer) change(edit func(*storedHead)) func(context.Context) error {
	return func(ctx context.Context) error {
		for range swapAttempts {
			next := w.stored
			edit(&next)
			next, err := w.swapHead(ctx, next)
			if err == nil {
				w.stored = next
			}
			if !errors.Is(err, errChanged) {
				return err
			}
			// Either another holder wrote, or one of our writes did although its answer got lost.
			next, err = w.backend.readHead(ctx)
			if err != nil {
				return err
			}
			if !w.holds(next) {
				return fmt.Errorf("%w: another run has taken %s", state.ErrLockLost, w.backend.Location())
			}
			w.stored = next
		}
		return errChanged
	}
}

func (w *writer) Lost() <-chan struct{} { return w.keeper.Lost() }

func (w *writer) Write(ctx context.Context, update state.Update) error {
	names := slices.Collect(maps.Keys(update.Add))
	err := inParallel(ctx, names, func(ctx context.Context, i int) error {
		return w.backend.timing.Retry(ctx, func() error {
			_, err := w.backend.put(ctx, segmentFolder+names[i], update.Add[names[i]], s3.PutObjectInput{})
			return err
		})
	})
	if err != nil {
		return w.backend.explain("write", err)
	}
	// The list is made before the fenced write, so that it cannot hold a later holder's segments.
	var unused []string
	var sweepErr error
	if update.Keep != nil {
		unused, sweepErr = w.backend.listSegments(ctx)
		unused = slices.DeleteFunc(unused, func(name string) bool { return slices.Contains(update.Keep, name) })
	}
	if err := w.keeper.Do(ctx, w.change(func(next *storedHead) { next.head = update.Head })); err != nil {
		return w.backend.explain("write", err)
	}
	// Unused segments harm nobody, and a later sweep finds them, unless they are to be erased now.
	if err := errors.Join(sweepErr, w.backend.deleteSegments(ctx, unused)); update.Purge {
		return w.backend.explain("write", err)
	}
	return nil
}

func (w *writer) Unlock(ctx context.Context) error {
	return w.backend.explain("unlock", w.keeper.Stop(ctx, w.change(func(next *storedHead) { next.Lease = nil })))
}
