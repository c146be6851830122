package plugin

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os/exec"
	"runtime"
	"sync"
	"time"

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
	cmd      *exec.Cmd
	conn     *grpc.ClientConn
	socket   net.Conn
	protocol int
	output   *output

	exited   chan struct{}
	crash    *Crash // set before exited is closed
	draining sync.WaitGroup
}

// Start runs a provider and connects to it. The process ends with Close, or with this process,
// and is out of reach of the terminal's signals.
func Start(ctx context.Context, command Command) (*Process, error) {
	certificate, err := newCertificate()
	if err != nil {
		return nil, err
	}
	stdout := newFirstLine()
	p := &Process{cmd: exec.Command(command.Path), output: &output{log: command.Log}, exited: make(chan struct{})}
	p.cmd.Dir, p.cmd.Env = command.Dir, environment(certificate, command.Log != nil)
	p.cmd.Stdout = stdout
	p.cmd.WaitDelay = time.Second // its children may hold the pipes open
	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, err
	}
	if err := p.greet(ctx, stdout.line, certificate); err != nil {
		p.Kill()
		return nil, err
	}
	p.draining.Go(p.drainStdio)
	return p, nil
}

func (p *Process) run(started chan<- error) {
	// Linux ties a child to the thread that started it, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	stderr := &stream{to: p.output}
	p.cmd.Stderr = stderr
	release, err := startTied(p.cmd)
	if started <- err; err != nil {
		return
	}
	_ = p.cmd.Wait() // ProcessState tells
	release()
	stderr.flush()
	p.crash = p.output.crash(p.cmd.ProcessState.String())
	close(p.exited)
}

func (p *Process) greet(ctx context.Context, line <-chan string, certificate tls.Certificate) error {
	ctx, cancel := context.WithTimeoutCause(ctx, startTimeout, fmt.Errorf("it did not answer within %v", startTimeout))
	defer cancel()
	var text string
	select {
	case text = <-line:
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-p.exited:
		if len(line) == 0 {
			return p.crash
		}
		text = <-line
	}
	greeting, err := parseGreeting(text)
	if err != nil {
		return err
	}
	p.protocol = greeting.protocol
	p.conn, p.socket, err = greeting.connect(ctx, certificate)
	return err
}

type stdioChunk struct {
	message
	Data []byte `protobuf:"bytes,2,opt,name=data,proto3"`
}

// drainStdio takes what a serving provider prints, which would block if nobody did.
func (p *Process) drainStdio() {
	chunks, err := p.conn.NewStream(context.Background(), &grpc.StreamDesc{ServerStreams: true}, "/plugin.GRPCStdio/StreamStdio")
	if err != nil || chunks.SendMsg(&Empty{}) != nil {
		return
	}
	printed := &stream{to: p.output}
	for {
		var chunk stdioChunk
		if chunks.RecvMsg(&chunk) != nil {
			return
		}
		_, _ = printed.Write(chunk.Data)
	}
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
		if p.awaitExit(); reached.Addr == nil {
			return errors.Join(p.crash, ErrNotSent)
		}
		return p.crash
	}
	return errors.New(status.Convert(err).Message())
}

// Exited reports whether the process has ended.
func (p *Process) Exited() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

func (p *Process) awaitExit() {
	select {
	case <-p.exited:
	case <-time.After(exitTimeout):
		p.Kill()
	}
}

// Kill ends the process at once. Close must still be called.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // it may have ended already
	<-p.exited
}

// Close ends the process, and whatever that started.
func (p *Process) Close() {
	ctx, cancel := context.WithTimeout(context.Background(), exitTimeout)
	defer cancel()
	// It goes away without answering.
	_ = p.conn.Invoke(ctx, "/plugin.GRPCController/Shutdown", &Empty{}, &Empty{})
	_ = p.conn.Close()
	_ = p.socket.Close()
	p.awaitExit()
	p.draining.Wait()
}
