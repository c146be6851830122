package text

import (
	"cmp"
	"strings"
	"sync"
)

const defaultTailSize = 2 << 10

// Tail is a writer that keeps only the end of what it is given, to explain a failure with. The zero
// Tail is ready to use, and is safe for concurrent use.
type Tail struct {
	// Size is how many bytes are kept. Zero means 2 KiB.
	Size int

	mu        sync.Mutex
	kept      []byte
	truncated bool
}

// Write never fails.
func (t *Tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	size := cmp.Or(t.Size, defaultTailSize)
	if len(t.kept)+len(data) > size {
		t.truncated = true
	}
	t.kept = lastBytes(append(t.kept, lastBytes(data, size)...), size)
	return len(data), nil
}

func lastBytes(data []byte, count int) []byte { return data[max(0, len(data)-count):] }

// String returns the bytes that are kept.
func (t *Tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return string(t.kept)
}

// Trimmed returns them as valid UTF-8 without the space around it, for use in a sentence.
func (t *Tail) Trimmed() string {
	return strings.TrimSpace(strings.ToValidUTF8(t.String(), "?"))
}

// WholeLines leaves out a first line that may have lost its start. Such a line could hold half a
// secret, which masking would miss.
func (t *Tail) WholeLines() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if !t.truncated {
		return string(t.kept)
	}
	_, whole, _ := strings.Cut(string(t.kept), "\n")
	return whole
}
