package session

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/posix"
)

const (
	// maxSessions stays below OpenSSH's default of ten, since it frees a session a little after closing it.
	maxSessions = 9
	// limitLifetime is how long a refusal is taken to show the server's limit.
	limitLifetime = 2 * time.Second
	// refusalTimeout is how long a server may refuse even a single session.
	refusalTimeout = 5 * time.Second
	// openTimeout bounds a server's answer about a session, in case it answers only keepalives.
	openTimeout = time.Minute
)

// link opens sessions on a client, within the server's limit.
type link struct {
	client  *ssh.Client
	options Options
	dead    chan struct{}
	close   func()

	mu   sync.Mutex
	open int
	// limit is how many sessions were open at the latest refusal.
	limit     int
	refusedAt time.Time
	// refusedSince is when the server began to refuse with no session open.
	refusedSince time.Time
	// roundTrip is the shortest time that opening a session has taken.
	roundTrip time.Duration
}

func newLink(client *ssh.Client, options Options) *link {
	l := &link{client: client, options: options, dead: make(chan struct{}), roundTrip: math.MaxInt64}
	l.close = sync.OnceFunc(func() {
		client.Close()
		if options.OnClose != nil {
			options.OnClose()
		}
	})
	go func() {
		_ = client.Wait() // only ever says EOF or "reset": Cause knows more
		close(l.dead)
	}()
	return l
}

// Close closes the client, and with it every session.
func (l *link) Close() error {
	l.close()
	return nil
}

// Lost implements [posix.Transport].
func (l *link) Lost() error {
	select {
	case <-l.dead:
		return l.lost()
	case <-time.After(250 * time.Millisecond): // sessions end just before their client does
		return nil
	}
}

// IsUp implements [posix.Transport].
func (l *link) IsUp() bool {
	select {
	case <-l.dead:
		return false
	default:
		return true
	}
}

func (l *link) lost() error {
	if l.options.Cause != nil {
		if cause := l.options.Cause(); errors.Is(cause, comm.ErrLost) {
			return cause
		} else if cause != nil {
			return fmt.Errorf("%w: %w", comm.ErrLost, cause)
		}
	}
	return fmt.Errorf("%w: the host closed it", comm.ErrLost)
}

// session is an open session channel.
type session struct {
	ssh.Channel
	// ended is closed when both sides have closed the channel; status is then valid, or -1.
	ended  chan struct{}
	status int
	// signal names the one that ended the program, if any.
	signal string
}

// abandon closes the session without waiting for a connection that may be stuck.
func (s *session) abandon() { go s.Close() }

// request is what to ask of a new session.
type request struct {
	name    string
	payload []byte
	// what names the request in the error if it is refused. If empty, a refusal is no error.
	what string
}

// refusedError says that the server opened a session but refused a request on it.
type refusedError struct{ what string }

func (e refusedError) Error() string { return "the SSH server refused " + e.what }

// start opens a session and makes requests. If the server has no room, it returns [posix.ErrBusy].
func (l *link) start(ctx context.Context, requests ...request) (s *session, err error) {
	// Whenever one session's process exits, Dropbear closes those that have none yet.
	for range 10 {
		s, err = l.startOnce(ctx, requests)
		if !errors.Is(err, errClosedEarly) {
			break
		}
	}
	return s, err
}

var errClosedEarly = fmt.Errorf("%w (%w): the host closes each session as it begins", comm.ErrLost, comm.ErrNotStarted)

func (l *link) startOnce(ctx context.Context, requests []request) (*session, error) {
	if !l.reserve() {
		return nil, posix.ErrBusy
	}
	ctx, cancel := context.WithTimeoutCause(ctx, openTimeout, fmt.Errorf("%w: the server did not open a session within a minute", comm.ErrLost))
	defer cancel()
	type outcome struct {
		*session
		err error
	}
	outcomes := make(chan outcome)
	go func() {
		s, err := l.openReserved()
		if err == nil {
			err = l.ask(ctx, s, requests)
		}
		select {
		case outcomes <- outcome{s, err}:
			if err == nil {
				return
			}
		case <-ctx.Done():
		}
		if s != nil {
			s.Close()
		}
	}()
	select {
	case o := <-outcomes:
		return o.session, o.err
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

func (l *link) ask(ctx context.Context, s *session, requests []request) error {
	for _, r := range requests {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		granted, err := s.SendRequest(r.name, r.what != "", r.payload)
		if err != nil {
			return errClosedEarly // if the connection has gone, the next attempt says so
		}
		if !granted && r.what != "" {
			return refusedError{r.what}
		}
	}
	return nil
}

func (l *link) reserve() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open >= maxSessions || l.open >= max(l.limit, 1) && time.Since(l.refusedAt) < limitLifetime {
		return false
	}
	l.open++
	return true
}

func (l *link) openReserved() (*session, error) {
	began := time.Now()
	channel, requests, err := l.client.OpenChannel("session", nil)
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		l.refusedSince = time.Time{}
		l.roundTrip = min(l.roundTrip, time.Since(began))
		s := &session{Channel: channel, ended: make(chan struct{}), status: -1}
		go l.serve(s, requests)
		return s, nil
	}
	l.open--
	refusal, refused := errors.AsType[*ssh.OpenChannelError](err)
	if !refused {
		return nil, fmt.Errorf("%w (%w)", l.lost(), comm.ErrNotStarted)
	}
	l.limit = l.open
	l.refusedAt = time.Now()
	if l.open == 0 && l.refusedSince.IsZero() {
		l.refusedSince = time.Now()
	}
	if l.open == 0 && time.Since(l.refusedSince) > refusalTimeout {
		return nil, comm.WithHint(fmt.Errorf("the SSH server refuses every session: %s", refusal.Message),
			"it may be a bastion that only forwards (MaxSessions 0)")
	}
	return nil, posix.ErrBusy
}

// serve answers the server's requests on a session until it has ended.
func (l *link) serve(s *session, requests <-chan *ssh.Request) {
	for r := range requests {
		var exit struct{ Status uint32 }
		if r.Type == "exit-status" && ssh.Unmarshal(r.Payload, &exit) == nil {
			s.status = int(exit.Status)
		}
		var killed struct {
			Signal string
			Rest   []byte `ssh:"rest"`
		}
		if r.Type == "exit-signal" && ssh.Unmarshal(r.Payload, &killed) == nil {
			s.signal = killed.Signal
		}
		_ = r.Reply(false, nil) // a keepalive wants any answer
	}
	l.mu.Lock()
	l.open--
	l.mu.Unlock()
	close(s.ended)
}
