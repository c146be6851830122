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
	"sync/atomic"
	"time"

	"golang.org/x/sys/unix"
)

const pieceSize = 16 << 10

// command is a process and its pipes. As on Windows, it blocks while nobody receives its output.
type command struct {
	stdin   *os.File
	sending atomic.Bool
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
		ours[i], theirs[i] = read, write
		if i == 0 {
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

// send goes on writing after it has timed out, and takes no other input meanwhile, as Windows does.
func (c *command) send(ctx context.Context, data []byte, end bool) *wsmanFault {
	if c.sending.Swap(true) {
		return busy
	}
	written := make(chan error, 1)
	go func() {
		_, err := c.stdin.Write(data)
		if end {
			c.stdin.Close()
		}
		c.sending.Store(false)
		written <- err
	}()
	select {
	case <-ctx.Done():
		return timedOut
	case err := <-written:
		if err != nil {
			return pipeClosing
		}
		return nil
	}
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
