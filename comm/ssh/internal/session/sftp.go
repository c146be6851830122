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
	return !c.missing.Load() && (size >= largeFile || count == 1 && size > posix.MaxInline && c.link.roundTrip < c.near)
}

// convoy is the SFTP sessions, or lanes, of one upload.
type convoy struct {
	*courier
	cancel context.CancelFunc
	// ready is closed once lanes is set. They are those that the server granted at once, perhaps none.
	ready chan struct{}
	lanes []*sftp.Client
}

func lanesFor(size int64) int { return int(min(size/window+1, maxLanes)) }

// Open implements [posix.Courier].
func (c *courier) Open(ctx context.Context, size int64) posix.Convoy {
	ctx, cancel := context.WithCancel(ctx)
	v := &convoy{courier: c, cancel: cancel, ready: make(chan struct{})}
	go func() {
		defer close(v.ready)
		wanted := lanesFor(size)
		if spareLanes.TryAcquire(int64(wanted)) {
			v.lanes = inParallel(wanted, func(int) *sftp.Client { return c.openLane(ctx) })
			spareLanes.Release(int64(wanted - len(v.lanes)))
		}
	}()
	return v
}

// inParallel returns the results of count calls, less those that are nil.
func inParallel[T any](count int, open func(i int) *T) []*T {
	results := make([]*T, count)
	var opening sync.WaitGroup
	for i := range results {
		opening.Go(func() { results[i] = open(i) })
	}
	opening.Wait()
	return slices.DeleteFunc(results, func(result *T) bool { return result == nil })
}

// Close implements [posix.Convoy].
func (v *convoy) Close() {
	v.cancel()
	<-v.ready
	for _, lane := range v.lanes {
		go lane.Close() // closes the session, which may have to wait for a stuck connection
	}
	spareLanes.Release(int64(len(v.lanes)))
}

// Carry implements [posix.Convoy].
func (v *convoy) Carry(ctx context.Context, name string, entry comm.Entry, progress io.Writer) error {
	if <-v.ready; entry.Seal == 0 {
		return errors.ErrUnsupported
	}
	files := inParallel(min(len(v.lanes), lanesFor(entry.Size)), func(i int) *sftp.File {
		// Never created here: that the file exists shows that SFTP sees what the shell sees.
		return attempt(ctx, v.courier, func() (*sftp.File, error) { return v.lanes[i].OpenFile(name, os.O_WRONLY) })
	})
	if len(files) == 0 {
		return errors.ErrUnsupported
	}
	stripes, err := transfer.OpenStripes(entry, len(files))
	if err != nil {
		return err
	}
	defer stripes.Close()

	var group errgroup.Group
	for i, file := range files {
		group.Go(func() error {
			offset, content := stripes.Stripe(i)
			return v.explain(writeStripe(file, offset, io.TeeReader(content, progress)))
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

func writeStripe(file *sftp.File, offset int64, content io.Reader) error {
	if _, err := file.Seek(offset, io.SeekStart); err != nil {
		return err
	}
	if _, err := file.ReadFromWithConcurrency(content, 0); err != nil {
		return err
	}
	return file.Close() // where a network file system reports a full disk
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

func (c *courier) openLane(ctx context.Context) *sftp.Client {
	s, err := c.link.start(ctx, request{"subsystem", text("sftp"), "SFTP"})
	if err != nil {
		if !errors.Is(err, posix.ErrBusy) && ctx.Err() == nil {
			c.missing.Store(true)
		}
		return nil
	}
	lane := attempt(ctx, c, func() (*sftp.Client, error) { return sftp.NewClientPipe(s, s) })
	if lane == nil {
		s.abandon()
	}
	return lane
}

// attempt returns what open gives, or nil if it fails or stalls; SFTP is then not tried again.
// A call that is given up ends with its session.
func attempt[T any](ctx context.Context, c *courier, open func() (*T, error)) *T {
	opened := make(chan *T, 1)
	go func() {
		result, err := open()
		if err != nil {
			result = nil
		}
		opened <- result
	}()
	select {
	case result := <-opened:
		if result != nil {
			return result
		}
	case <-time.After(sftpTime):
	case <-ctx.Done():
		return nil
	}
	c.missing.Store(true)
	return nil
}
