package steps

import (
	"strings"

	"github.com/starprov/starprov/runtime/value"
)

// MaxCaptured bounds each stream that a script reads.
const MaxCaptured = 4 << 20

// Capture keeps a stream that a script reads.
type Capture struct {
	data []byte
	// Overflowed says that the stream was longer than MaxCaptured, and is not whole.
	Overflowed bool
}

func (c *Capture) Write(data []byte) (int, error) {
	if len(c.data)+len(data) > MaxCaptured {
		c.Overflowed = true
	}
	if !c.Overflowed {
		c.data = append(c.data, data...)
	}
	return len(data), nil
}

// Text returns the stream less its final line end.
func (c *Capture) Text() value.Value {
	text, ended := strings.CutSuffix(string(c.data), "\n")
	if ended {
		text = strings.TrimSuffix(text, "\r")
	}
	return value.String(text)
}
