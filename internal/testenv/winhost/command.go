//go:build linux

package winhost

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

const pieceSize = 16 << 10

// command is a process and its pipes. As on Windows, it blocks while nobody receives its output.
type command struct {
	stdin *os.File
	// pieces are closed when their output has ended, which is never before status is set.
	pieces  map[string]chan []byte
	status  int
	kill    context.CancelFunc
	running sync.WaitGroup
}

func (h *Host) start(line string) (*command, error) {
	var ours, theirs [3]*os.File
	for i := range ours {
		read, write, err := os.Pipe()
		if err != nil {
			return nil, err
		}
		if ours[i], theirs[i] = read, write; i == 0 {
			ours[i], theirs[i] = write, read
		}
	}
	ctx, kill := context.WithCancel(context.Background())
	c := &command{stdin: ours[0], kill: kill, pieces: map[string]chan []byte{}}
	exited := make(chan struct{})
	for name, pipe := range map[string]*os.File{"stdout": ours[1], "stderr": ours[2]} {
		pieces := make(chan []byte, 8)
		c.pieces[name] = pieces
		context.AfterFunc(ctx, func() { pipe.Close() })
		c.running.Go(func() {
			collect(ctx, pipe, pieces)
			<-exited
			close(pieces)
		})
	}
	c.running.Go(func() {
		defer close(exited)
		var warm bool
		c.status, warm = h.run(ctx, line, theirs)
		for i, pipe := range theirs {
			pipe.Close()
			if warm { // the worker may hold the pipes open still
				_ = ours[i].SetDeadline(time.Now())
			}
		}
		c.stdin.Close()
	})
	return c, nil
}

// collect reads to the end of pipe, or to the end of what it holds when its deadline passes.
func collect(ctx context.Context, pipe *os.File, pieces chan<- []byte) {
	for source := io.Reader(pipe); ; {
		piece := make([]byte, pieceSize)
		n, err := source.Read(piece)
		if errors.Is(err, os.ErrDeadlineExceeded) {
			source, err = io.LimitReader(pipe, pending(pipe)), pipe.SetDeadline(time.Time{})
		} else if n > 0 {
			select {
			case pieces <- piece[:n]:
			case <-ctx.Done():
			}
		}
		if err != nil {
			return
		}
	}
}

func pending(pipe *os.File) (count int64) {
	if raw, err := pipe.SyscallConn(); err == nil {
		_ = raw.Control(func(fd uintptr) { // a closed pipe holds nothing
			n, _ := unix.IoctlGetInt(int(fd), unix.TIOCINQ)
			count = int64(n)
		})
	}
	return count
}

func (c *command) close() {
	c.kill()
	c.running.Wait()
}

func (c *command) send(ctx context.Context, data []byte, end bool) *wsmanFault {
	deadline, _ := ctx.Deadline()
	_ = c.stdin.SetWriteDeadline(deadline) // on a closed pipe the write fails too
	if _, err := c.stdin.Write(data); err != nil && time.Now().After(deadline) {
		return timedOut
	} else if err != nil {
		return pipeClosing
	}
	if end {
		c.stdin.Close()
	}
	return nil
}

// receive waits for output, and answers with as much as is there and fits.
func (c *command) receive(ctx context.Context, desired stream, size int) (string, *wsmanFault) {
	var stdout, stderr chan []byte
	if strings.Contains(desired.Text, "stdout") {
		stdout = c.pieces["stdout"]
	}
	if strings.Contains(desired.Text, "stderr") {
		stderr = c.pieces["stderr"]
	}
	var body strings.Builder
	add := func(name string, from *chan []byte, piece []byte) {
		if piece == nil {
			*from = nil
			return
		}
		fmt.Fprintf(&body, `<rsp:Stream Name="%s" CommandId="%s">%s</rsp:Stream>`, name, desired.Command, base64.StdEncoding.EncodeToString(piece))
	}
	for (stdout != nil || stderr != nil) && (body.Len() == 0 || len(stdout)+len(stderr) > 0 && body.Len()+2*pieceSize < size) {
		select {
		case piece := <-stdout:
			add("stdout", &stdout, piece)
		case piece := <-stderr:
			add("stderr", &stderr, piece)
		case <-ctx.Done():
			if body.Len() == 0 {
				return "", timedOut
			}
		}
	}
	state := `Running">`
	if stdout == nil && stderr == nil {
		state = fmt.Sprintf(`Done"><rsp:ExitCode>%d</rsp:ExitCode>`, uint32(c.status))
	}
	return fmt.Sprintf(`<rsp:ReceiveResponse>%s<rsp:CommandState CommandId="%s" State="%s/CommandState/%s</rsp:CommandState></rsp:ReceiveResponse>`,
		body.String(), desired.Command, shellURI, state), nil
}
