package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/posix"
)

// Start implements [posix.Transport].
func (l *link) Start(ctx context.Context, line string, terminal bool) (posix.Process, error) {
	s, err := l.start(ctx, l.execRequests(line, terminal)...)
	if err != nil {
		return posix.Process{}, err
	}
	process := posix.Process{Stdin: input{s}, Stdout: s, Stderr: s.Stderr(), Close: s.abandon}
	if terminal {
		process.Stderr = nil
	}
	return process, nil
}

func (l *link) execRequests(line string, terminal bool) []request {
	if terminal {
		return l.requestsFor(line, &comm.Terminal{Name: "xterm", Size: comm.TerminalSize{Columns: 200, Rows: 50}})
	}
	return l.requestsFor(line, nil)
}

func text(s string) []byte { return ssh.Marshal(struct{ Text string }{s}) }

// input is a session's stdin.
type input struct{ *session }

func (in input) Close() error { return in.CloseWrite() }

// exec runs a line in the login's own shell, once the server has room. It does not wait for stdin
// to end, and writes nothing after it returns.
func (l *link) exec(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	s, err := l.startWhenFree(ctx, l.execRequests(line, false))
	if err != nil {
		return 0, err
	}
	return l.attend(ctx, s, "KILL", stdin, stdout, stderr)
}

func (l *link) startWhenFree(ctx context.Context, requests []request) (*session, error) {
	s, err := l.start(ctx, requests...)
	for errors.Is(err, posix.ErrBusy) {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
			s, err = l.start(ctx, requests...)
		}
	}
	return s, err
}

// attend passes on a session's streams, and returns its status. It sends signal when ctx ends.
func (l *link) attend(ctx context.Context, s *session, signal string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	go func() {
		if stdin != nil {
			_, _ = io.Copy(s, stdin) // the command may stop reading at any time
		}
		_ = s.CloseWrite()
	}()
	var outputs outputCopier
	finished := make(chan struct{})
	go func() {
		var copying sync.WaitGroup
		copying.Go(func() { outputs.copy(cmp.Or(stderr, io.Discard), s.Stderr()) })
		outputs.copy(cmp.Or(stdout, io.Discard), s)
		copying.Wait()
		<-s.ended
		close(finished)
	}()
	select {
	case <-finished:
	case <-ctx.Done():
		_ = outputs.shut()
		s.interrupt(signal)
		return 0, context.Cause(ctx)
	}
	if s.status < 0 {
		return 0, cmp.Or(l.Lost(), fmt.Errorf("%w: the command was ended before it gave a status", comm.ErrLost))
	}
	return s.status, outputs.shut()
}

// interrupt signals the program and closes the session. The connection may be closed next, or be stuck.
func (s *session) interrupt(signal string) {
	sent := make(chan struct{})
	go func() {
		_, _ = s.SendRequest("signal", false, text(signal))
		s.Close()
		close(sent)
	}()
	select {
	case <-sent:
	case <-time.After(100 * time.Millisecond):
	}
}

// outputCopier copies output until it is shut or a write fails, and discards the rest.
type outputCopier struct {
	mu     sync.Mutex
	closed bool
	err    error
}

func (g *outputCopier) copy(to io.Writer, from io.Reader) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		g.mu.Lock()
		if n > 0 && !g.closed && g.err == nil {
			_, g.err = to.Write(buffer[:n])
		}
		g.mu.Unlock()
		if err != nil {
			return
		}
	}
}

func (g *outputCopier) shut() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.closed = true
	return g.err
}
