package steps

import (
	"strings"
	"sync"
)

// tail keeps the last whole lines written to it. A line cut short could hold half a secret, which
// masking would miss.
type tail struct {
	mu   sync.Mutex
	text string
	cut  bool
}

const tailSize = 8 << 10

func (t *tail) Write(data []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.text += string(data)
	if len(t.text) > tailSize {
		t.text = t.text[len(t.text)-tailSize:]
		t.cut = true
	}
	return len(data), nil
}

func (t *tail) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cut {
		_, whole, _ := strings.Cut(t.text, "\n")
		return whole
	}
	return t.text
}
