package plugin

import (
	"context"
	"io"
	"os/exec"
	"runtime"
	"strconv"
	"strings"
	"time"
)

// child is a provider's process, as go-plugin's runner.Runner. The library's own runner leaves the
// process running when this one is killed, and waits for as long as a grandchild holds its pipes.
type child struct {
	cmd    *exec.Cmd
	stdout *firstLine
	output *output

	exited chan struct{}
	crash  *Crash // set before exited is closed
}

// newChild returns a child that is killed when ctx ends.
func newChild(ctx context.Context, command Command) *child {
	c := &child{
		cmd:    exec.CommandContext(ctx, command.Path),
		stdout: newFirstLine(),
		output: &output{log: command.Log},
		exited: make(chan struct{}),
	}
	c.cmd.Dir = command.Dir
	c.cmd.Stdout = c.stdout
	c.cmd.WaitDelay = time.Second // its children may hold the pipes open
	return c
}

func (c *child) Start(context.Context) error {
	started := make(chan error)
	go c.run(started)
	return <-started
}

func (c *child) run(started chan<- error) {
	// Linux ties a child to the thread that started it, so that thread must last.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(c.exited)
	stderr := &stream{to: c.output}
	c.cmd.Stderr = stderr
	release, err := startTied(c.cmd)
	started <- err
	if err != nil {
		return
	}
	_ = c.cmd.Wait() // ProcessState tells
	release()
	stderr.flush()
	c.crash = c.output.crash(c.cmd.ProcessState.String())
	c.stdout.end()
}

func (c *child) Wait(context.Context) error {
	<-c.exited
	return nil
}

func (c *child) Kill(ctx context.Context) error {
	_ = c.cmd.Process.Kill() // it may have ended already
	return c.Wait(ctx)
}

// ID is empty for a process that never started, which go-plugin then does not try to end.
func (c *child) ID() string {
	if c.cmd.Process == nil {
		return ""
	}
	return strconv.Itoa(c.cmd.Process.Pid)
}

func (c *child) Name() string                    { return c.cmd.Path }
func (c *child) Diagnose(context.Context) string { return "" }
func (c *child) Stdout() io.ReadCloser           { return c.stdout.reader }

// Stderr is empty, since output gets all of that.
func (c *child) Stderr() io.ReadCloser { return io.NopCloser(strings.NewReader("")) }

func (c *child) PluginToHost(network, address string) (string, string, error) {
	return network, address, nil
}

func (c *child) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}
