package state

import (
	"bytes"
	"context"
	"maps"
	"slices"
	"sync"
)

// NewMemory returns an empty state that lasts as long as the process. Closing it loses nothing.
func NewMemory() *DB { return New(&memory{}, Options{}) }

type memory struct {
	mu       sync.Mutex
	head     []byte
	segments map[string][]byte
	writer   *memoryWriter
}

func (*memory) Location() string { return "in memory" }
func (*memory) Close() error     { return nil }

func (m *memory) Head(context.Context) ([]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return bytes.Clone(m.head), nil
}

func (m *memory) Segments(_ context.Context, names []string) ([][]byte, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	contents := make([][]byte, len(names))
	for i, name := range names {
		contents[i] = bytes.Clone(m.segments[name])
	}
	return contents, nil
}

func (m *memory) TryLock(_ context.Context, holder Holder) (Writer, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.writer != nil {
		return nil, &LockedError{Location: m.Location(), Holder: m.writer.holder}
	}
	m.writer = &memoryWriter{m, holder}
	return m.writer, nil
}

type memoryWriter struct {
	store  *memory
	holder Holder
}

func (w *memoryWriter) Write(_ context.Context, update Update) error {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	if w.store.writer != w {
		return ErrLockLost
	}
	if w.store.segments == nil {
		w.store.segments = map[string][]byte{}
	}
	w.store.head = update.Head
	maps.Copy(w.store.segments, update.Add)
	if update.Keep != nil {
		maps.DeleteFunc(w.store.segments, func(name string, _ []byte) bool { return !slices.Contains(update.Keep, name) })
	}
	return nil
}

func (*memoryWriter) Lost() <-chan struct{} { return nil }

func (w *memoryWriter) Unlock(context.Context) error {
	w.store.mu.Lock()
	defer w.store.mu.Unlock()
	if w.store.writer == w {
		w.store.writer = nil
	}
	return nil
}
