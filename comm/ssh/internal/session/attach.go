package session

import (
	"context"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/posix"
)

// signalNumbers holds the signals that have one number on every Unix.
var signalNumbers = map[string]int{"HUP": 1, "INT": 2, "QUIT": 3, "ILL": 4, "ABRT": 6, "FPE": 8, "KILL": 9, "SEGV": 11, "PIPE": 13, "ALRM": 14, "TERM": 15}

// Attach implements [comm.Attacher].
func (c unixConn) Attach(ctx context.Context, session comm.Session) (int, error) {
	return c.link.attach(ctx, posix.LineOf(session), session)
}

// Attach implements [comm.Attacher].
func (c windowsConn) Attach(ctx context.Context, session comm.Session) (int, error) {
	if len(session.Argv) == 0 {
		return c.attach(ctx, session.Line, session)
	}
	join, err := c.shell.identify(ctx)
	if err != nil {
		return 0, err
	}
	return c.attach(ctx, join(session.Argv), session)
}

func (l *link) attach(ctx context.Context, line string, session comm.Session) (int, error) {
	s, err := l.startWhenFree(ctx, l.requestsFor(line, session.Terminal))
	if err != nil {
		return 0, err
	}
	if session.Terminal != nil {
		go s.followSize(session.Terminal.Resized)
	}
	// A reader that has gone, as after `| head`, ends the session.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	status, err := l.attend(ctx, s, "HUP", session.Stdin, posix.CancelOnError(session.Stdout, cancel), session.Stderr)
	if ctx.Err() == nil && err != nil && s.signal != "" {
		return statusOfSignal(s.signal), nil
	}
	return status, err
}

func statusOfSignal(name string) int {
	if number := signalNumbers[name]; number != 0 {
		return 128 + number
	}
	return 255
}

// requestsFor starts line, or the login's shell if that is empty.
func (l *link) requestsFor(line string, terminal *comm.Terminal) []request {
	var requests []request
	if l.options.ForwardAgent {
		requests = append(requests, request{name: "auth-agent-req@openssh.com"})
	}
	if terminal != nil {
		requests = append(requests, request{"pty-req", ssh.Marshal(struct {
			Term                         string
			Columns, Rows, Width, Height uint32
			Modes                        string
		}{Term: terminal.Name, Columns: uint32(terminal.Size.Columns), Rows: uint32(terminal.Size.Rows), Modes: "\x00"}), "a terminal (pty)"})
	}
	if line == "" {
		return append(requests, request{"shell", nil, "to start a shell"})
	}
	return append(requests, request{"exec", text(line), "to run a command"})
}

func (s *session) followSize(resized <-chan comm.TerminalSize) {
	for {
		select {
		case <-s.ended:
			return
		case size := <-resized:
			change := struct{ Columns, Rows, Width, Height uint32 }{Columns: uint32(size.Columns), Rows: uint32(size.Rows)}
			_, _ = s.SendRequest("window-change", false, ssh.Marshal(change)) // the session's end is reported by itself
		}
	}
}
