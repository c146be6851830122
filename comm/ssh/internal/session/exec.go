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
	var requests []request
	if l.options.ForwardAgent {
		requests = append(requests, request{name: "auth-agent-req@openssh.com"})
	}
	if terminal {
		requests = append(requests, request{"pty-req", ssh.Marshal(struct {
			Term                         string
			Columns, Rows, Width, Height uint32
			Modes                        string
		}{Term: "xterm", Columns: 200, Rows: 50, Modes: "\x00"}), "a terminal (pty)"})
	}
	return append(requests, request{"exec", text(line), "to run a command"})
}

func text(s string) []byte { return ssh.Marshal(struct{ Text string }{s}) }

// input is a session's stdin.
type input struct{ *session }

func (in input) Close() error { return in.CloseWrite() }

// exec runs a line in the login's own shell, once the server has room. It does not wait for stdin
// to end, and writes nothing after it returns.
func (l *link) exec(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	s, err := l.start(ctx, l.execRequests(line, false)...)
	for errors.Is(err, posix.ErrBusy) {
		select {
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		case <-time.After(50 * time.Millisecond):
			s, err = l.start(ctx, l.execRequests(line, false)...)
		}
	}
	if err != nil {
		return 0, err
	}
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
		go func() {
			_, _ = s.SendRequest("signal", false, text("KILL"))
			s.Close()
		}()
		return 0, context.Cause(ctx)
	}
	if s.status < 0 {
		return 0, cmp.Or(l.Lost(), fmt.Errorf("%w: the command was ended before it gave a status", comm.ErrLost))
	}
	return s.status, outputs.shut()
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
