package plugin

import (
	"bytes"
	"io"
	"strings"
	"sync"
)

const (
	longestGreeting = 16 << 10
	longestLine     = 64 << 10
	// A Go trace names its cause first, so its start is kept; of other output, the end.
	longestTrace = 4 << 20
	longestTail  = 16 << 10
)

// firstLine passes on to reader the first line written to it, and drops the rest.
type firstLine struct {
	reader *io.PipeReader
	writer *io.PipeWriter
	line   []byte
	ended  bool
}

func newFirstLine() *firstLine {
	reader, writer := io.Pipe()
	return &firstLine{reader: reader, writer: writer}
}

func (f *firstLine) Write(data []byte) (int, error) {
	if f.ended {
		return len(data), nil
	}
	start, _, whole := bytes.Cut(data, []byte("\n"))
	f.line = append(f.line, start...)
	if whole || len(f.line) > longestGreeting {
		_, _ = f.writer.Write(f.line[:min(len(f.line), longestGreeting)]) // the reader is never closed
		f.end()
	}
	return len(data), nil
}

func (f *firstLine) end() {
	f.ended = true
	_ = f.writer.Close() // it never fails
}

// output keeps as much of what a provider prints as would explain a crash.
type output struct {
	log io.Writer

	mu    sync.Mutex
	kept  []byte
	cause string // the first line of a Go trace, once there is one
}

// stream feeds an output whole lines, so that those of two streams do not run into each other.
type stream struct {
	to      *output
	partial []byte
}

func (s *stream) Write(data []byte) (int, error) {
	for line := range bytes.Lines(data) {
		if len(s.partial) < longestLine {
			s.partial = append(s.partial, line[:min(len(line), longestLine)]...)
		}
		if line[len(line)-1] == '\n' {
			s.flush()
		}
	}
	return len(data), nil
}

func (s *stream) flush() {
	if len(s.partial) > 0 {
		s.to.add(strings.TrimRight(string(s.partial), "\r\n"))
	}
	s.partial = s.partial[:0]
}

func (o *output) add(line string) {
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.log != nil {
		_, _ = io.WriteString(o.log, line+"\n") // a full disk must not stop the provider
	}
	if isLogEntry(line) || len(o.kept) > longestTrace {
		return
	}
	if o.cause == "" && (strings.HasPrefix(line, "panic: ") || strings.HasPrefix(line, "fatal error: ")) {
		o.cause = line
	}
	o.kept = append(append(o.kept, line...), '\n')
	if o.cause == "" && len(o.kept) > longestTail {
		o.kept = o.kept[len(o.kept)-longestTail:]
	}
}

// isLogEntry picks out routine logging, which may quote requests with their credentials.
func isLogEntry(line string) bool {
	return strings.HasPrefix(line, `{"@`) || strings.Contains(line, "[DEBUG]") || strings.Contains(line, "[TRACE]")
}

func (o *output) crash(exit string) *Crash {
	o.mu.Lock()
	defer o.mu.Unlock()
	crash := &Crash{Reason: o.cause, Trace: string(o.kept) + exit + "\n"}
	if crash.Reason == "" {
		crash.Reason = exit
	}
	return crash
}
