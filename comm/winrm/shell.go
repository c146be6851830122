package winrm

import (
	"context"
	"errors"
	"fmt"
	"io"
	"time"

	wsman "github.com/masterzen/winrm"

	"github.com/starprov/starprov/comm"
)

const (
	// largestSend fits, in base64, the 500 KB envelope of Windows 2012 and later; a third of it fits
	// the 150 KB of earlier ones.
	largestSend  = 324 << 10
	smallestSend = 4 << 10
	// lastWordTime is how long a command whose input failed may take to show that it has ended.
	lastWordTime = 2 * time.Second
)

// shell is a remote shell, which runs one command.
type shell struct {
	conn        *conn
	id, command string
}

func (s shell) call(ctx context.Context, r request) (answer *envelope, err error) {
	err = s.conn.retryWhileBusy(ctx, nil, func() (err error) {
		answer, err = s.conn.client.call(ctx, r)
		return err
	})
	return answer, err
}

// run feeds the command and drains both its outputs at once, so that neither side waits for the other.
func (s shell) run(ctx context.Context, line string, stdin io.Reader, stdout, stderr io.Writer) (int, error) {
	answer, err := s.call(ctx, s.commandRequest(line))
	if isFault(err, faultAccessDenied, faultVirus, faultBlockedByPolicy) { // the account was good enough for a shell
		return 0, comm.WithHint(fmt.Errorf("the host did not let PowerShell start: %w", err),
			"antivirus software or application control may have blocked it; see the host's event log")
	}
	if err != nil {
		return 0, err
	}
	s.command, err = answer.identifier(wsman.ParseExecuteCommandResponse)
	if err != nil {
		return 0, err
	}
	running, stop := context.WithCancelCause(ctx)
	defer stop(nil)
	go func() {
		if err := s.feed(running, stdin); err != nil {
			_ = pause(running, lastWordTime)
			stop(err)
		}
	}()
	status, err := s.drain(running, stdout, stderr)
	if err != nil {
		if running.Err() != nil {
			err = context.Cause(running)
		}
		stop(nil)
		if !errors.Is(err, comm.ErrLost) {
			s.terminate(ctx)
		}
	}
	return status, err
}

func (s shell) drain(ctx context.Context, stdout, stderr io.Writer) (int, error) {
	for {
		answer, err := s.call(ctx, s.receiveRequest())
		if isFault(err, faultTimedOut) { // nothing was written meanwhile
			continue
		} else if err != nil {
			return 0, err
		}
		output, err := answer.output()
		if err != nil {
			return 0, &lostError{err}
		}
		if _, err := stdout.Write(output.stdout); err != nil {
			return 0, err
		}
		if _, err := stderr.Write(output.stderr); err != nil || output.done {
			return output.status, err
		}
	}
}

// feed sends stdin and then its end. It may be left waiting for stdin, which the caller ends.
func (s shell) feed(ctx context.Context, stdin io.Reader) error {
	s.conn.client.addSpare(ctx)
	buffer, input := make([]byte, largestSend), &sender{shell: s}
	for {
		n, err := stdin.Read(buffer[:s.conn.sendSize.Load()])
		end := err == io.EOF
		if ctx.Err() != nil || err != nil && !end {
			return err
		}
		if err := input.send(ctx, buffer[:n], end); isFault(err, faultBrokenPipe, faultPipeClosing) {
			return nil // the command wants no more
		} else if err != nil || end {
			return err
		}
	}
}

// sender sends one command's input.
type sender struct {
	shell shell
	// pending says that the host has kept the data of a Send that timed out, for when the command
	// reads again. Until then it is busy, which may last as long as the command.
	pending bool
}

func (s *sender) send(ctx context.Context, data []byte, end bool) error {
	for {
		n := min(len(data), int(s.shell.conn.sendSize.Load()))
		_, err := s.shell.call(ctx, s.shell.sendRequest(data[:n], end && n == len(data)))
		switch {
		case errors.Is(err, errTooLarge) && n > smallestSend:
			s.shell.conn.sendSize.Store(int32(max(n/3, smallestSend)))
		case isFault(err, faultBusy) && s.pending:
		case err != nil && !isFault(err, faultTimedOut):
			return err
		default:
			s.pending = err != nil
			data = data[n:]
			if len(data) == 0 {
				return nil
			}
		}
	}
}

// terminate is a courtesy: closing the shell ends its processes too.
func (s shell) terminate(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime/2)
	defer cancel()
	_, _ = s.conn.client.call(ctx, s.signalRequest())
}

// close closes the shell even if ctx has ended.
func (s shell) close(ctx context.Context) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), tidyTime)
	defer cancel()
	s.delete(ctx)
}

// delete may safely be repeated. If it never gets through, the dialer's next connection tries.
func (s shell) delete(ctx context.Context) {
	for range 3 {
		if _, err := s.call(ctx, s.deleteRequest()); err == nil || isFault(err, faultUnknownShell) {
			return
		}
	}
	s.conn.dialer.leave(s.id)
}
