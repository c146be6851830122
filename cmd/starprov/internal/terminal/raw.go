package terminal

import (
	"context"
	"io"
	"os"
	"sync"

	"golang.org/x/term"

	"github.com/starprov/starprov/comm"
)

// MakeRaw passes on each key as it is typed, until restore is called or ctx ends. It does nothing unless r is a terminal.
func MakeRaw(ctx context.Context, r io.Reader) (restore func(), err error) {
	if !IsInput(r) {
		return func() {}, nil
	}
	fd := int(r.(*os.File).Fd())
	before, err := term.MakeRaw(fd)
	if err != nil {
		return nil, err
	}
	restore = sync.OnceFunc(func() { _ = term.Restore(fd, before) }) // it fails if the terminal has gone
	context.AfterFunc(ctx, restore)
	return restore, nil
}

// Describe returns the first of streams that is a terminal, and follows its size until ctx ends.
func Describe(ctx context.Context, streams ...io.Writer) *comm.Terminal {
	var screen io.Writer
	for _, stream := range streams {
		if screen == nil && IsOutput(stream) {
			enableControlSequences(stream.(*os.File))
			screen = stream
		}
	}
	measure := func() comm.TerminalSize {
		columns, rows := Size(screen)
		return comm.TerminalSize{Columns: columns, Rows: rows}
	}
	resized := make(chan comm.TerminalSize)
	mayHaveChanged := watchSize(ctx)
	described := &comm.Terminal{Name: os.Getenv("TERM"), Size: measure(), Resized: resized}
	if described.Name == "" {
		described.Name = "xterm-256color" // Windows sets none
	}
	go func(last comm.TerminalSize) {
		for mayHaveChanged() {
			if now := measure(); now != last {
				last = now
				select {
				case resized <- now:
				case <-ctx.Done():
				}
			}
		}
	}(described.Size)
	return described
}
