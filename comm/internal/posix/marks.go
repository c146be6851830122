package posix

import (
	"bytes"
	"io"
	"slices"
	"strings"

	"github.com/starprov/starprov/internal/text"
)

// A mark is markStart, the shell's random token, a space, a word, perhaps a space and a detail,
// and a line end. Text seldom holds markStart, so next to no output waits to be told from a mark.
const (
	markStart = "\x01"
	// maxMarkLength leaves room for a path.
	maxMarkLength = 4200
)

// The two outputs of a shell.
const (
	stdout = iota
	stderr
)

// message is a piece of a shell's output, a mark, or the end of one stream.
type message struct {
	stream int
	// data is the output, or the mark as it was written.
	data         []byte
	word, detail string
	eof          bool
}

// split reads source to its end, and delivers its output and marks in order.
func split(source io.Reader, token string, deliver func(message)) {
	s := newSplitter(token, deliver)
	buffer := make([]byte, 8<<10)
	for {
		n, err := source.Read(buffer)
		s.add(buffer[:n])
		if err != nil {
			s.end()
			return
		}
	}
}

// A splitter cuts a stream into messages.
type splitter struct {
	prefix  []byte
	deliver func(message)
	// pending may be the start of a mark.
	pending []byte
}

func newSplitter(token string, deliver func(message)) splitter {
	return splitter{prefix: []byte(markStart + token + " "), deliver: deliver}
}

func (s *splitter) add(data []byte) {
	s.pending = slices.Concat(s.pending, data) // a new slice, since messages outlive this call
	for len(s.pending) > 0 {
		m := cut(s.pending, s.prefix)
		if len(m.data) == 0 {
			return
		}
		s.deliver(m)
		s.pending = s.pending[len(m.data):]
	}
}

func (s *splitter) end() {
	if len(s.pending) > 0 {
		s.deliver(message{data: s.pending})
	}
	s.deliver(message{eof: true})
}

// cut returns the first message in text, with no data if more text is needed to tell what it is.
func cut(text, prefix []byte) message {
	at := bytes.Index(text, prefix)
	if at < 0 {
		at = bytes.LastIndexByte(text, prefix[0])
		if at < 0 || !bytes.HasPrefix(prefix, text[at:]) {
			at = len(text)
		}
		return message{data: text[:at]}
	}
	if at > 0 {
		return message{data: text[:at]}
	}
	end := bytes.IndexByte(text[:min(len(text), maxMarkLength)], '\n')
	switch {
	case end >= 0:
		word, detail, _ := strings.Cut(strings.TrimRight(string(text[len(prefix):end]), "\r"), " ")
		return message{data: text[:end+1], word: word, detail: detail}
	case len(text) >= maxMarkLength:
		return message{data: text[:len(prefix)]}
	}
	return message{}
}

// tail keeps the end of what is written to it, to explain a failure.
type tail struct{ text.Tail }

func (t *tail) String() string { return strings.ReplaceAll(t.Trimmed(), "\r", "") }

// after returns the text as the ending of a sentence.
func (t *tail) after(sentence string) string {
	if said := t.String(); said != "" {
		return sentence + ": " + said
	}
	return sentence
}
