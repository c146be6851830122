package posix

import (
	"context"
	"io"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/shellquote"
)

// LineOf returns a session's program as a line for a shell. It is empty for the shell itself.
func LineOf(session comm.Session) string {
	words := make([]string, len(session.Argv))
	for i, word := range session.Argv {
		words[i] = shellquote.WordIfNeeded(word)
	}
	return session.Line + strings.Join(words, " ")
}

// CancelOnError returns a writer that calls cancel when a write to w fails.
func CancelOnError(w io.Writer, cancel context.CancelCauseFunc) io.Writer {
	return watchedWriter{w, cancel}
}

type watchedWriter struct {
	to     io.Writer
	cancel context.CancelCauseFunc
}

func (w watchedWriter) Write(data []byte) (int, error) {
	n, err := w.to.Write(data)
	if err != nil {
		w.cancel(err)
	}
	return n, err
}
