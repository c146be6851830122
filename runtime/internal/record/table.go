package record

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/state"
)

const (
	// lazyCommitDelay is how long a record that guards no effect may wait for others to join it.
	lazyCommitDelay = 100 * time.Millisecond
	commitLimit     = 10 * time.Minute
)

// Table is a state's records in memory. Changes are staged, and reach the store in order and in
// groups once writing has begun; in a plan it never does.
type Table struct {
	mu   sync.Mutex
	rows map[string][]byte
	// shared holds the keys of the few records that are no resource's or task's, to be listed without the many.
	shared  map[string]bool
	staged  state.Batch
	changed bool
	lock    state.Lock
	timer   *time.Timer
	err     error // of the first commit that failed

	committing sync.Mutex
	// written counts changes, and durable how many of them are committed.
	written, durable int
}

// NewTable returns an empty table.
func NewTable() *Table { return newTable(nil) }

// Copy returns a table with the same rows, which is never written to the store.
func (t *Table) Copy() *Table {
	t.mu.Lock()
	defer t.mu.Unlock()
	return newTable(t.rows)
}

// newTable returns a table with a copy of rows.
func newTable(rows map[string][]byte) *Table {
	t := &Table{rows: maps.Clone(rows), shared: map[string]bool{}}
	if rows == nil {
		t.rows = map[string][]byte{}
	}
	for key := range rows {
		if isShared(key) {
			t.shared[key] = true
		}
	}
	return t
}

func isShared(key string) bool {
	return !strings.HasPrefix(key, resourcePrefix) && !strings.HasPrefix(key, taskPrefix)
}

// Encode returns a record as it is stored.
func Encode[T any](record T) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(record); err != nil {
		panic(fmt.Sprintf("a record cannot be encoded: %v", err)) // the types in types.go all can
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n"))
}

func decodeRecord[T any](key string, data []byte) (*T, error) {
	record := new(T)
	if err := json.Unmarshal(data, record); err != nil {
		return nil, Damaged(key, err)
	}
	return record, nil
}

// Damaged returns the error for a record that cannot be read.
func Damaged(key string, cause error) error {
	return &diag.Diagnostic{
		Summary: fmt.Sprintf("the state's record %q is damaged", key), Detail: cause.Error(), Cause: cause,
		Hint: "`starprov state history` lists earlier versions to restore",
	}
}

// Read returns the record under key, or nil.
func Read[T any](t *Table, key string) (*T, error) {
	if data := t.Get(key); data != nil {
		return decodeRecord[T](key, data)
	}
	return nil, nil
}

// Get returns the record under key, or nil.
func (t *Table) Get(key string) []byte {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.rows[key]
}

// Keys returns the keys that start with prefix, sorted.
func (t *Table) Keys(prefix string) []string {
	t.mu.Lock()
	defer t.mu.Unlock()
	var keys []string
	candidates := maps.Keys(t.rows)
	if prefix != "" && isShared(prefix) {
		candidates = maps.Keys(t.shared)
	}
	for key := range candidates {
		if strings.HasPrefix(key, prefix) {
			keys = append(keys, key)
		}
	}
	slices.Sort(keys)
	return keys
}

// Put stages a record; nil deletes it.
func (t *Table) Put(key string, data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.stage(key, data)
}

// PutIfAbsent stages a record unless its key has one.
func (t *Table) PutIfAbsent(key string, data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rows[key] == nil {
		t.stage(key, data)
	}
}

// putAll stages changes that are committed together or not at all.
func (t *Table) putAll(batch state.Batch) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for key, data := range batch {
		t.stage(key, data)
	}
}

// PutIntent stages a record even if it is unchanged, so that the next commit tests the lock.
func (t *Table) PutIntent(key string, data []byte) {
	t.mu.Lock()
	defer t.mu.Unlock()
	delete(t.rows, key)
	t.stage(key, data)
}

func (t *Table) stage(key string, data []byte) {
	switch {
	case bytes.Equal(t.rows[key], data):
		return
	case data == nil:
		delete(t.rows, key)
		delete(t.shared, key)
	case isShared(key):
		t.rows[key] = data
		t.shared[key] = true
	default:
		t.rows[key] = data
	}
	if t.staged == nil {
		t.staged = state.Batch{}
	}
	t.staged[key], t.changed = data, true
	t.written++
	if t.lock != nil && t.timer == nil {
		t.timer = time.AfterFunc(lazyCommitDelay, func() { _ = t.Commit(context.Background()) }) // failure keeps the error
	}
}

// BeginWriting lets staged changes reach the store.
func (t *Table) BeginWriting(lock state.Lock) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.lock = lock
}

// EndWriting commits what is left. Nothing reaches the store afterwards.
func (t *Table) EndWriting(ctx context.Context) error {
	err := t.Commit(ctx)
	t.committing.Lock()
	defer t.committing.Unlock()
	t.BeginWriting(nil)
	return err
}

// Commit returns once all that was staged before it is durable. Callers that wait at the same time
// share one commit. It goes on after ctx has ended, since that is when results most need saving.
func (t *Table) Commit(ctx context.Context) error {
	t.mu.Lock()
	wanted := t.written
	t.mu.Unlock()

	t.committing.Lock()
	defer t.committing.Unlock()
	t.mu.Lock()
	if t.durable >= wanted || t.lock == nil {
		defer t.mu.Unlock()
		return t.err
	}
	batch, upTo, lock := t.staged, t.written, t.lock
	t.staged = nil
	if t.timer != nil {
		t.timer.Stop()
		t.timer = nil
	}
	t.mu.Unlock()

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), commitLimit)
	defer cancel()
	err := lock.Commit(ctx, batch)

	t.mu.Lock()
	defer t.mu.Unlock()
	if err == nil {
		t.durable = upTo
		return t.err
	}
	// The next commit tries these again, so the store never holds a later change without them.
	retry := maps.Clone(batch)
	maps.Copy(retry, t.staged)
	t.staged = retry
	if t.err == nil {
		t.err = err
	}
	return t.err
}

// Failure returns why nothing new may start: a commit failed, or the lock is lost.
func (t *Table) Failure() error {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.err == nil && t.lock != nil {
		select {
		case <-t.lock.Lost():
			t.err = state.ErrLockLost
		default:
		}
	}
	return t.err
}

// Staged returns the records under prefix that were put and are not committed yet.
func (t *Table) Staged(prefix string) state.Batch {
	t.mu.Lock()
	defer t.mu.Unlock()
	staged := maps.Clone(t.staged)
	maps.DeleteFunc(staged, func(key string, data []byte) bool { return !strings.HasPrefix(key, prefix) || data == nil })
	return staged
}
