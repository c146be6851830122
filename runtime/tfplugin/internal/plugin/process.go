package plugin

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	goplugin "github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/peer"
	"google.golang.org/grpc/status"
)

const (
	startTimeout = 2 * time.Minute
	// exitTimeout is how long a process gets to end by itself, when asked to or once its connection broke.
	exitTimeout = 5 * time.Second
)

var (
	// ErrUnimplemented is returned for a call that is newer than the provider.
	ErrUnimplemented = errors.New("the provider does not have this call")
	// ErrNotSent comes with a Crash that happened before the call could reach the provider.
	ErrNotSent = errors.New("the call was not sent")
)

// Crash is the error of a call during which the process ended.
type Crash struct {
	// Reason is one line, such as "panic: index out of range".
	Reason string
	// Trace is the end of what the process printed, without its log entries.
	Trace string
}

func (c *Crash) Error() string { return c.Reason }

// Command says how to start a provider.
type Command struct {
	Path, Dir string
	// Log, if not nil, gets all that the provider prints, at its most verbose.
	Log io.Writer
}

// Process is a running provider. It is safe for concurrent use.
type Process struct {
	child    *child
	client   *goplugin.Client
	conn     *grpc.ClientConn
	protocol int
	kill     context.CancelFunc
}

// Start runs a provider and connects to it. The process ends with Close, or with this process,
// and is out of reach of the terminal's signals.
func Start(ctx context.Context, command Command) (*Process, error) {
	certificate, err := newCertificate()
	if err != nil {
		return nil, err
	}
	life, kill := context.WithCancel(context.Background())
	child := newChild(life, command)
	p := &Process{child: child, client: newClient(child, certificate), kill: kill}

	// go-plugin's waits take no context, but they all end when the process does.
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("it did not answer within %v", startTimeout))
	defer cancel()
	keepAlive := context.AfterFunc(ctx, kill)
	err = p.connect()
	if !keepAlive() {
		err = context.Cause(ctx)
	}
	if err != nil {
		p.Close()
		return nil, err
	}
	return p, nil
}

func (p *Process) connect() error {
	address, err := p.client.Start()
	if err != nil {
		return p.handshakeFailure(err)
	}
	client, err := p.client.Client()
	if err != nil {
		return err
	}
	if address.Network() == "unix" {
		_ = os.Remove(address.String()) // now, so that not even a killed run leaves it behind
	}
	p.conn = client.(*goplugin.GRPCClient).Conn
	p.protocol = p.client.NegotiatedVersion()
	return nil
}

// handshakeFailure words an error of go-plugin, which has ended the process, for users.
func (p *Process) handshakeFailure(err error) error {
	if p.child.crash == nil { // it never ran
		return err
	}
	greeting := strings.TrimSpace(string(p.child.stdout.line))
	parts := strings.Split(greeting, "|")
	switch {
	case greeting == "":
		return p.child.crash
	case len(parts) < 4:
		return fmt.Errorf("it is not a provider: it printed %.80q", greeting)
	case parts[1] != "5" && parts[1] != "6":
		return fmt.Errorf("it speaks plugin protocol %s, and starprov speaks 5 and 6", parts[1])
	}
	return err
}

// Call makes one call. If the process ends first, the error is a *Crash.
func (p *Process) Call(ctx context.Context, method Method, request, response Message) error {
	var reached peer.Peer
	err := p.conn.Invoke(ctx, method.route(p.protocol), request, response, grpc.Peer(&reached))
	switch code := status.Code(err); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case code == codes.Unimplemented:
		return ErrUnimplemented
	case code == codes.Unavailable || code == codes.Canceled:
		p.awaitExit()
		if reached.Addr == nil {
			return errors.Join(p.child.crash, ErrNotSent)
		}
		return p.child.crash
	}
	return errors.New(status.Convert(err).Message())
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.child.exited:
		return true
	default:
		return false
	}
}

func (p *Process) awaitExit() {
	select {
	case <-p.child.exited:
	case <-time.After(exitTimeout):
		p.Kill()
	}
}

// Kill ends the process at once. Close must still be called.
func (p *Process) Kill() {
	p.kill()
	<-p.child.exited
}

// Close ends the process, and whatever that started.
func (p *Process) Close() {
	defer p.kill()
	// go-plugin would wait for ever on a process that does not answer the request to end.
	deadline := time.AfterFunc(exitTimeout, p.kill)
	defer deadline.Stop()
	p.client.Kill()
}
