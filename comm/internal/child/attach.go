package child

import (
	"context"
	"io"
	"os"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/posix"
	"github.com/starprov/starprov/internal/process"
)

// lingerTime is how long a program gets to end after a hang-up, and its children to let go of its outputs.
const lingerTime = 2 * time.Second

// Attach runs argv with a session's streams and terminal, as [comm.Attacher] describes.
func Attach(ctx context.Context, dir string, argv []string, session comm.Session) (int, error) {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	cmd := Command(ctx, dir, argv...)
	cmd.Cancel = func() error { return hangUp(cmd.Process) }
	cmd.WaitDelay = lingerTime
	terminal, connect := session.Terminal, connectPipes
	if terminal != nil {
		connect = connectTerminal
	}
	ours, theirs, err := connect()
	if err != nil {
		return 0, err
	}
	defer closeAll(ours)
	if terminal != nil {
		cmd.Env = append(cmd.Env, "TERM="+terminal.Name)
		resize(ours[0], terminal.Size)
		go followSize(ctx, ours[0], terminal.Resized)
	}
	if err := startOn(cmd, theirs, terminal != nil); err != nil {
		return 0, err
	}

	// A copy ends when the program has gone, or stopped reading.
	go func() {
		_, _ = io.Copy(ours[0], session.Stdin)
		if terminal == nil {
			ours[0].Close()
		}
	}()
	exited := make(chan struct{})
	var output sync.WaitGroup
	output.Go(func() { _, _ = io.Copy(posix.CancelOnError(session.Stdout, cancel), lingering{ours[1], exited}) })
	if terminal == nil {
		output.Go(func() { _, _ = io.Copy(posix.CancelOnError(session.Stderr, cancel), lingering{ours[2], exited}) })
	}
	_ = cmd.Wait() // the status says all
	close(exited)
	stopWaitingFor(ours[1:])
	output.Wait()
	return statusOf(cmd.ProcessState), context.Cause(ctx)
}

// lingering reads an output until it ends or, once the program has exited, falls silent. A background
// process may hold it for ever, and a slow reader must lose nothing.
type lingering struct {
	file   *os.File
	exited <-chan struct{}
}

func (l lingering) Read(buffer []byte) (int, error) {
	select {
	case <-l.exited:
		_ = l.file.SetReadDeadline(time.Now().Add(lingerTime))
	default:
	}
	return l.file.Read(buffer)
}

func followSize(ctx context.Context, controller *os.File, resized <-chan comm.TerminalSize) {
	for {
		select {
		case <-ctx.Done():
			return
		case size := <-resized:
			resize(controller, size)
		}
	}
}

func resize(controller *os.File, size comm.TerminalSize) {
	_ = process.Resize(controller, size.Columns, size.Rows) // programs manage without
}
