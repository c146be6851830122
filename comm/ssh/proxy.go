package ssh

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/process"
	"github.com/starprov/starprov/internal/text"
)

// proxyGrace is how long a command has to end by itself, and then to end when told to.
const proxyGrace = 500 * time.Millisecond

// proxyConn is a connection over a proxy command's input and output.
type proxyConn struct {
	net.Conn
	cmd    *exec.Cmd
	stderr text.Tail
	exited chan struct{}
	stop   func()
}

func startProxy(command, dir string) (net.Conn, error) {
	ctx, cancel := context.WithCancel(context.Background())
	p := &proxyConn{cmd: shellCommand(ctx, command, dir), stderr: text.Tail{Size: 300}, exited: make(chan struct{})}
	// Wait would close a StdoutPipe before all of it was read.
	stdout, childStdout, err := os.Pipe()
	if err != nil {
		cancel()
		return nil, explainDial(context.Background(), err)
	}
	defer childStdout.Close()
	p.cmd.Stdout = childStdout
	p.cmd.Stderr = &p.stderr
	stdin, err := p.cmd.StdinPipe()
	if err == nil {
		err = process.Start(p.cmd)
	}
	if err != nil {
		cancel()
		stdout.Close()
		return nil, fmt.Errorf("cannot start the proxy command: %w", err)
	}
	go func() {
		_ = p.cmd.Wait() // explain reads the status
		close(p.exited)
	}()
	p.Conn = bridge(stdout, stdin)
	p.stop = sync.OnceFunc(func() {
		select {
		case <-p.exited:
		case <-time.After(proxyGrace):
		}
		cancel()
		<-p.exited
		stdout.Close()
	})
	return p, nil
}

func (p *proxyConn) Close() error {
	err := p.Conn.Close()
	p.stop()
	return err
}

// explain says why a closed proxy gave no connection.
func (p *proxyConn) explain() error {
	err := fmt.Errorf("the proxy command ended (%v)%s", p.cmd.ProcessState, itSaid(p.stderr.String()))
	if status := p.cmd.ProcessState.ExitCode(); status == 126 || status == 127 {
		return comm.WithHint(err, "check that its program is installed and on PATH")
	}
	return &transientError{error: err}
}
