package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/pkg/sftp"
	"golang.org/x/sync/errgroup"
	"golang.org/x/sync/semaphore"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/posix"
	"github.com/starprov/starprov/comm/internal/transfer"
)

const (
	// window is what OpenSSH lets one channel have in flight, which is why several are faster.
	window   = 2 << 20
	maxLanes = 8
	// largeFile is where more lanes save more round trips than opening them costs.
	largeFile = 8 * window
	// nearRoundTrip is where SFTP's extra round trips stop mattering.
	nearRoundTrip = 10 * time.Millisecond
	// sftpTime bounds the start of an SFTP server, which a banner or a forced command can stall.
	sftpTime = 15 * time.Second
)

// spareLanes bounds the lanes of the whole process: each costs goroutines, and when many hosts are
// being sent to at once, this machine's own line is the limit.
var spareLanes = semaphore.NewWeighted(3 * maxLanes)

// courier sends single files over SFTP, in as many stripes as pay.
type courier struct {
	link    *link
	near    time.Duration
	missing atomic.Bool
}

// Suits implements [posix.Courier].
func (c *courier) Suits(size int64, count int) bool {
	c.link.mu.Lock()
	defer c.link.mu.Unlock()
	return !c.missing.Load() && (size >= largeFile || count == 1 && size > 0 && c.link.roundTrip < c.near)
}

// lane is one SFTP session with the file open.
type lane struct {
	client *sftp.Client
	file   *sftp.File
}

func (l *lane) close() {
	go l.client.Close() // closes the session, which may have to wait for a stuck connection
}

// Carry implements [posix.Courier].
func (c *courier) Carry(ctx context.Context, name string, entry comm.Entry, progress io.Writer) error {
	wanted := min(entry.Size/window+1, maxLanes)
	if entry.Seal == 0 || !spareLanes.TryAcquire(wanted) {
		return errors.ErrUnsupported
	}
	defer spareLanes.Release(wanted)
	lanes := c.openLanes(ctx, name, int(wanted))
	for _, l := range lanes {
		defer l.close()
	}
	if len(lanes) == 0 {
		return errors.ErrUnsupported
	}
	stripes, err := transfer.OpenStripes(entry, len(lanes))
	if err != nil {
		return err
	}
	defer stripes.Close()

	var group errgroup.Group
	for i, l := range lanes {
		group.Go(func() error {
			offset, content := stripes.Stripe(i)
			return c.explain(l.write(offset, io.TeeReader(content, progress)))
		})
	}
	done := make(chan error, 1)
	go func() { done <- group.Wait() }()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case err = <-done:
	}
	if err != nil {
		return err
	}
	return stripes.Verify()
}

func (l *lane) write(offset int64, content io.Reader) error {
	if _, err := l.file.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	if _, err := l.file.ReadFromWithConcurrency(content, 0); err != nil {
		return err
	}
	return l.file.Close() // where a network file system reports a full disk
}

func (c *courier) explain(err error) error {
	if err == nil || comm.Hint(err) != "" {
		return err
	}
	if _, isStatus := errors.AsType[*sftp.StatusError](err); isStatus {
		return comm.WithHint(fmt.Errorf("the host could not write the file: %w", err), "its disk may be full")
	}
	if lost := c.link.Lost(); lost != nil {
		return lost
	}
	return err
}

// openLanes returns the lanes that the server grants at once, which may be none.
func (c *courier) openLanes(ctx context.Context, name string, count int) []*lane {
	lanes := make([]*lane, count)
	var opening sync.WaitGroup
	for i := range lanes {
		opening.Go(func() { lanes[i] = c.openLane(ctx, name) })
	}
	opening.Wait()
	return slices.DeleteFunc(lanes, func(l *lane) bool { return l == nil })
}

func (c *courier) openLane(parent context.Context, name string) *lane {
	ctx, cancel := context.WithTimeout(parent, sftpTime)
	defer cancel()
	s, err := c.link.start(ctx, request{"subsystem", text("sftp"), "SFTP"})
	if err != nil {
		if !errors.Is(err, posix.ErrBusy) && parent.Err() == nil {
			c.missing.Store(true)
		}
		return nil
	}
	l, opened := &lane{}, make(chan error, 1)
	go func() {
		var err error
		if l.client, err = sftp.NewClientPipe(s, s); err == nil {
			// Never created here: that the file exists shows that SFTP sees what the shell sees.
			l.file, err = l.client.OpenFile(name, os.O_WRONLY)
		}
		opened <- err
	}()
	select {
	case err = <-opened:
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		s.abandon()
		c.missing.Store(parent.Err() == nil)
		return nil
	}
	return l
}
