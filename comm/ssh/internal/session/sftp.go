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
	window      = 2 << 20
	maxChannels = 8
	// largeFile is where more channels save more round trips than opening them costs.
	largeFile = 8 * window
	// nearRoundTrip is where SFTP's extra round trips stop mattering.
	nearRoundTrip = 10 * time.Millisecond
	// sftpTimeout bounds the start of an SFTP server, which a banner or a forced command can stall.
	sftpTimeout = 15 * time.Second
)

// channelBudget bounds the channels of the whole process: each costs goroutines, and when many hosts are
// being sent to at once, this machine's own line is the limit.
var channelBudget = semaphore.NewWeighted(3 * maxChannels)

// sftpUploader sends single files over SFTP, a large one over several channels at once.
type sftpUploader struct {
	link    *link
	near    time.Duration
	missing atomic.Bool
}

// Accepts implements [posix.Uploader].
func (u *sftpUploader) Accepts(size int64, count int) bool {
	u.link.mu.Lock()
	defer u.link.mu.Unlock()
	return !u.missing.Load() && (size >= largeFile || count == 1 && size > posix.MaxInline && u.link.roundTrip < u.near)
}

// sftpSession holds the SFTP channels of one upload.
type sftpSession struct {
	uploader *sftpUploader
	cancel   context.CancelFunc
	// ready is closed once channels is set. They are those that the server granted at once, perhaps none.
	ready    chan struct{}
	channels []*sftp.Client
}

func channelsFor(size int64) int { return int(min(size/window+1, maxChannels)) }

// Open implements [posix.Uploader].
func (u *sftpUploader) Open(ctx context.Context, size int64) posix.UploadSession {
	ctx, cancel := context.WithCancel(ctx)
	s := &sftpSession{uploader: u, cancel: cancel, ready: make(chan struct{})}
	go func() {
		defer close(s.ready)
		wanted := channelsFor(size)
		if channelBudget.TryAcquire(int64(wanted)) {
			s.channels = inParallel(wanted, func(int) *sftp.Client { return u.openChannel(ctx) })
			channelBudget.Release(int64(wanted - len(s.channels)))
		}
	}()
	return s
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

// Close implements [posix.UploadSession].
func (s *sftpSession) Close() {
	s.cancel()
	<-s.ready
	for _, channel := range s.channels {
		go channel.Close() // closes the session, which may have to wait for a stuck connection
	}
	channelBudget.Release(int64(len(s.channels)))
}

// Send implements [posix.UploadSession].
func (s *sftpSession) Send(ctx context.Context, name string, entry comm.Entry, progress io.Writer) (sum posix.Checksum, err error) {
	<-s.ready
	if entry.Seal == 0 {
		return sum, errors.ErrUnsupported
	}
	files := inParallel(min(len(s.channels), channelsFor(entry.Size)), func(i int) *sftp.File {
		// Never created here: that the file exists shows that SFTP sees what the shell sees.
		return attempt(ctx, s.uploader, func() (*sftp.File, error) { return s.channels[i].OpenFile(name, os.O_WRONLY) })
	})
	if len(files) == 0 {
		return sum, errors.ErrUnsupported
	}
	stripes, err := transfer.OpenStripes(entry, len(files))
	if err != nil {
		return sum, err
	}
	defer stripes.Close()

	sums := make([]posix.Checksum, len(files))
	var group errgroup.Group
	for i, file := range files {
		group.Go(func() error {
			offset, content := stripes.Stripe(i)
			return s.uploader.explain(writeStripe(file, offset, io.TeeReader(content, io.MultiWriter(progress, &sums[i]))))
		})
	}
	done := make(chan error, 1)
	go func() { done <- group.Wait() }()
	select {
	case <-ctx.Done():
		return sum, context.Cause(ctx)
	case err = <-done:
	}
	if err != nil {
		return sum, err
	}
	for _, stripe := range sums {
		sum.Append(stripe)
	}
	return sum, stripes.Verify()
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

func (u *sftpUploader) explain(err error) error {
	if err == nil || comm.Hint(err) != "" {
		return err
	}
	if _, isStatus := errors.AsType[*sftp.StatusError](err); isStatus {
		return comm.WithHint(fmt.Errorf("the host could not write the file: %w", err), "its disk may be full")
	}
	if lost := u.link.Lost(); lost != nil {
		return lost
	}
	return err
}

func (u *sftpUploader) openChannel(ctx context.Context) *sftp.Client {
	s, err := u.link.start(ctx, request{"subsystem", text("sftp"), "SFTP"})
	if err != nil {
		if !errors.Is(err, posix.ErrBusy) && ctx.Err() == nil {
			u.missing.Store(true)
		}
		return nil
	}
	channel := attempt(ctx, u, func() (*sftp.Client, error) { return sftp.NewClientPipe(s, s) })
	if channel == nil {
		s.abandon()
	}
	return channel
}

// attempt returns what open gives, or nil if it fails or stalls; SFTP is then not tried again.
// A call that is given up ends with its session.
func attempt[T any](ctx context.Context, u *sftpUploader, open func() (*T, error)) *T {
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
	case <-time.After(sftpTimeout):
	case <-ctx.Done():
		return nil
	}
	u.missing.Store(true)
	return nil
}
