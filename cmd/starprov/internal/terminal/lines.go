package terminal

import (
	"bufio"
	"cmp"
	"context"
	"io"
	"os"

	"golang.org/x/term"
)

// maxLine is the longest line that is read from a pipe or a file.
const maxLine = 2 << 20

// Lines reads what a user enters. On a terminal it prompts, and has editing and history.
type Lines struct {
	screen  io.Writer
	editor  *term.Terminal // nil if the input is no terminal
	fd      int
	scanner *bufio.Scanner
}

// NewLines reads from input, and echoes to screen.
func NewLines(input io.Reader, screen io.Writer) *Lines {
	if file, isFile := input.(*os.File); isFile && IsInput(input) && IsScreen(screen) {
		return &Lines{screen: screen, fd: int(file.Fd()), editor: term.NewTerminal(struct {
			io.Reader
			io.Writer
		}{input, screen}, "")}
	}
	l := &Lines{scanner: bufio.NewScanner(input)}
	l.scanner.Buffer(nil, maxLine)
	return l
}

// IsTyped reports whether a person types the lines.
func (l *Lines) IsTyped() bool { return l.editor != nil }

// Read returns the next line without its end, or io.EOF. It is left to wait when ctx ends.
func (l *Lines) Read(ctx context.Context, prompt string) (string, error) {
	if l.editor == nil {
		return UnlessInterrupted(ctx, func() (string, error) {
			if l.scanner.Scan() {
				return l.scanner.Text(), nil
			}
			return "", cmp.Or(l.scanner.Err(), io.EOF)
		})
	}
	cooked, err := term.MakeRaw(l.fd)
	if err != nil {
		return "", err
	}
	defer func() { _ = term.Restore(l.fd, cooked) }() // if it fails, the terminal has gone
	if err := l.editor.SetSize(Size(l.screen)); err != nil {
		return "", err
	}
	l.editor.SetPrompt(prompt)
	return UnlessInterrupted(ctx, l.editor.ReadLine)
}

// UnlessInterrupted returns what read does, or gives up when ctx ends. A read of a terminal or a pipe
// cannot be cancelled, so it is then left to end with the process.
func UnlessInterrupted[T any](ctx context.Context, read func() (T, error)) (T, error) {
	var (
		value, none T
		err         error
		done        = make(chan struct{})
	)
	go func() {
		value, err = read()
		close(done)
	}()
	select {
	case <-ctx.Done():
		return none, ctx.Err()
	case <-done:
		return value, err
	}
}
