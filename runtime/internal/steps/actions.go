package steps

import (
	"context"
	"errors"
	"slices"

	"github.com/starprov/starprov/comm"
)

// Exec runs a command.
type Exec struct {
	comm.Command
	// OKCodes lists the accepted exit statuses; empty means only zero.
	OKCodes []int
}

func (e *Exec) setting() comm.Command { return e.Command }

func (e *Exec) attempt(ctx context.Context, r *runner) error {
	accepted := e.OKCodes
	err := r.connected(ctx, r.step.Timeout, func(ctx context.Context, conn comm.Conn) (err error) {
		if len(e.OKCodes) == 0 {
			accepted = dialectOf(conn.Platform()).successCodes()
		}
		command := e.Command
		var done func()
		command.Stdout, command.Stderr, done = r.observer.Output()
		defer done()
		r.result.ExitCode, err = conn.Run(ctx, command)
		return err
	})
	if errors.Is(err, comm.ErrLost) && !errors.Is(err, comm.ErrNotStarted) && comm.Hint(err) == "" {
		return comm.WithHint(err, "the command may have run in part or in full; if it restarts the machine, use reboot()")
	} else if err != nil {
		return err
	}
	if r.result.Exited = true; !slices.Contains(accepted, r.result.ExitCode) {
		return &ExitError{r.result.ExitCode}
	}
	return nil
}

// Upload copies to the host.
type Upload struct{ comm.Upload }

func (u *Upload) setting() comm.Command { return comm.Command{Sudo: u.Sudo} }

func (u *Upload) attempt(ctx context.Context, r *runner) error {
	upload := u.Upload
	upload.Progress = r.observer.Progress
	return r.transfer(ctx, func(ctx context.Context, conn comm.Conn) (comm.Transfer, error) { return conn.Upload(ctx, upload) })
}

// Download copies from the host.
type Download struct{ comm.Download }

func (d *Download) setting() comm.Command { return comm.Command{Sudo: d.Sudo} }

func (d *Download) attempt(ctx context.Context, r *runner) error {
	download := d.Download
	download.Progress = r.observer.Progress
	return r.transfer(ctx, func(ctx context.Context, conn comm.Conn) (comm.Transfer, error) { return conn.Download(ctx, download) })
}

func (r *runner) transfer(ctx context.Context, move func(context.Context, comm.Conn) (comm.Transfer, error)) error {
	return r.connected(ctx, r.step.Timeout, func(ctx context.Context, conn comm.Conn) error {
		transfer, err := move(ctx, conn)
		if err == nil {
			r.result.Transfer = &transfer
		}
		return err
	})
}
