package powershell

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/starprov/starprov/comm"
)

const (
	// lingerTime is how long a finished job's outputs may stay open, as a background child keeps them.
	lingerTime = 2 * time.Second
	// inputBuffer lets a transport fill its largest message from one read.
	inputBuffer = 2 << 20
	// statusRefused is run.ps1's word for errPolicy. It is too large to be a command's own status.
	statusRefused = 1 << 32
)

// errPolicy is an error and no status, so that a condition that never ran is not taken for false.
var errPolicy = errors.New("the host's execution policy does not let PowerShell run the command")

// process is one PowerShell that runs one job.
type process struct {
	mark           string
	input          *bufio.Writer
	inputPipe      *io.PipeWriter
	stdout, stderr *markedOutput
	// kill ends Exec, which closes exited when it has returned status and err.
	kill   context.CancelFunc
	exited chan struct{}
	status int
	err    error
}

func newMark() string { return "~" + rand.Text()[:16] + "~" }

// start starts a process that outlives ctx: the caller chooses how to end it, and waits for it.
func (s Shell) start(ctx context.Context, mark string, stdout, stderr io.Writer) *process {
	ctx, kill := context.WithCancel(context.WithoutCancel(ctx))
	stdin, inputPipe := io.Pipe()
	p := &process{
		mark: mark, input: bufio.NewWriterSize(inputPipe, 64<<10), inputPipe: inputPipe, kill: kill,
		stdout: newMarkedOutput(mark, stdout), stderr: newMarkedOutput(mark, stderr), exited: make(chan struct{}),
	}
	go func() {
		defer close(p.exited)
		defer kill()
		p.status, p.err = s.Exec(ctx, s.startArgv(mark), stdin, p.stdout, p.stderr)
		stdin.Close()
		p.err = cmp.Or(p.err, p.stdout.flush(), p.stderr.flush())
	}()
	return p
}

// awaitReady waits for the first mark. Until then the process has been told nothing to do.
func (p *process) awaitReady(ctx context.Context) error {
	select {
	case <-p.stdout.ready:
		return nil
	case <-ctx.Done():
		p.kill()
		<-p.exited
		return context.Cause(ctx)
	case <-p.exited:
	}
	switch said := strings.TrimSpace(p.stderr.preamble.Trimmed() + "\n" + p.stdout.preamble.Trimmed()); {
	case errors.Is(p.err, comm.ErrLost) && !errors.Is(p.err, comm.ErrNotStarted):
		return fmt.Errorf("%w (%w)", p.err, comm.ErrNotStarted)
	case p.err != nil:
		return p.err
	case said == "": // as when Windows is shutting down
		return fmt.Errorf("%w (%w): PowerShell ended with status %d as it started", comm.ErrLost, comm.ErrNotStarted, p.status)
	default:
		return comm.WithHint(fmt.Errorf("PowerShell did not start (status %d): %s", p.status, said),
			"the host needs PowerShell 5.1 or later on its PATH, in full language mode, and antivirus software or application control must let it run")
	}
}

// awaitEnd waits until the process has exited, or has lingered since it finished its job. It reports
// false if ctx ended first, and then the process is still running.
func (p *process) awaitEnd(ctx context.Context, linger time.Duration) bool {
	for _, finished := range []chan struct{}{p.stdout.finished, p.stderr.finished} {
		select {
		case <-finished:
		case <-p.exited:
			return true
		case <-ctx.Done():
			return false
		}
	}
	defer context.AfterFunc(ctx, p.kill)()
	p.endWithin(linger)
	return true
}

func (p *process) endWithin(grace time.Duration) {
	defer time.AfterFunc(grace, p.kill).Stop()
	<-p.exited
}

// result is the status of a process that has exited.
func (p *process) result() (int, error) {
	// Both marks are needed, or the end of one output may be missing.
	finished := p.stdout.marks == 2 && p.stderr.marks == 2
	switch {
	case finished && p.stdout.numbers[1] == statusRefused:
		return 0, comm.WithHint(errPolicy, "Group Policy overrides -ExecutionPolicy Bypass: see Get-ExecutionPolicy -List, and have it allow local scripts (RemoteSigned)")
	case finished:
		return int(p.stdout.numbers[1]), nil
	case p.err != nil:
		return 0, p.err
	}
	return 0, comm.WithHint(fmt.Errorf("%w: PowerShell ended with status %d before its work was done", comm.ErrLost, p.status),
		"the host may have restarted, or something such as antivirus software killed the process; to restart a host, use reboot()")
}

// frame queues data for the process. A failure to write shows when input is flushed.
func (p *process) frame(data []byte) {
	fmt.Fprintf(p.input, "%010d", base64.StdEncoding.EncodedLen(len(data)))
	_, _ = p.input.Write(base64.StdEncoding.AppendEncode(nil, data))
}

func (p *process) fields(fields ...string) { p.frame([]byte(strings.Join(fields, "\x00"))) }
