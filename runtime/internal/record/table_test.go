package record

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/starprov/starprov/runtime/state"
)

// fakeLock lists the keys of each batch that it is given.
type fakeLock struct {
	state.Lock
	mu      sync.Mutex
	batches []string
	refusal error
	lost    chan struct{}
}

func (l *fakeLock) Lost() <-chan struct{} { return l.lost }

func (l *fakeLock) Commit(ctx context.Context, batch state.Batch) error {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.batches = append(l.batches, strings.Join(slices.Sorted(maps.Keys(batch)), "+"))
	return cmp.Or(l.refusal, ctx.Err())
}

func (l *fakeLock) want(t *testing.T, batches ...string) {
	t.Helper()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !slices.Equal(l.batches, batches) {
		t.Errorf("committed %q, want %q", l.batches, batches)
	}
}

func TestOnlyChangesAndIntentsAreCommitted(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table, lock := NewTable(), &fakeLock{}
		table.Put("planned", []byte("1"))
		table.BeginWriting(lock)
		table.Put("lazy", []byte("1"))
		time.Sleep(2 * lazyCommitDelay)
		lock.want(t, "lazy+planned")

		table.Put("lazy", []byte("1"))
		table.PutIntent("planned", []byte("1"))
		interrupted, interrupt := context.WithCancel(t.Context())
		interrupt()
		if err := table.EndWriting(interrupted); err != nil {
			t.Error(err)
		}
		table.Put("late", []byte("1"))
		time.Sleep(2 * lazyCommitDelay)
		lock.want(t, "lazy+planned", "planned")
	})
}

func TestNoChangeIsStoredWithoutThoseBeforeIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		full := errors.New("the disk is full")
		table, lock := NewTable(), &fakeLock{refusal: full}
		table.BeginWriting(lock)
		table.Put("first", []byte("1"))
		_ = table.Commit(t.Context())
		lock.refusal = nil
		table.Put("second", []byte("1"))
		if err := table.EndWriting(t.Context()); !errors.Is(err, full) || !errors.Is(table.Failure(), full) {
			t.Errorf("the first failure became %v", err)
		}
		lock.want(t, "first", "first+second")
	})
}

func TestALostLockIsAFailure(t *testing.T) {
	table, lock := NewTable(), &fakeLock{lost: make(chan struct{})}
	table.BeginWriting(lock)
	before := table.Failure()
	close(lock.lost)
	if after := table.Failure(); before != nil || !errors.Is(after, state.ErrLockLost) {
		t.Errorf("%v, and then %v", before, after)
	}
}
