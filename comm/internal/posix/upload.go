package posix

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/transfer"
)

// MaxInline is the most content that is worth sending as shell text, which takes one round trip
// and no program, when tar is there to take it instead.
const MaxInline = 32 << 10

// upload is an upload in progress.
type upload struct {
	*plan
	sh      *shell
	courier Courier
	convoy  Convoy // nil if no file suits the courier
	meter   *transfer.Meter
	// pending waits to be sent with the next request.
	pending script
}

// Upload implements [comm.Conn].
func (h *Host) Upload(ctx context.Context, up comm.Upload) (comm.Transfer, error) {
	if err := transfer.Validate(up); err != nil {
		return comm.Transfer{}, err
	}
	return h.move(ctx, up.Sudo, func(ctx context.Context, sh *shell) (result comm.Transfer, fit bool, err error) {
		u := &upload{sh: sh, courier: h.options.Courier}
		if u.openConvoy(ctx, up.Entries); u.convoy != nil {
			defer u.convoy.Close()
		}
		s, err := sh.survey(ctx, up)
		if err == nil {
			u.plan = newPlan(up, s, sh.token)
			if fit, err = u.perform(ctx); err == nil {
				return u.result, fit, nil
			}
			sh.part()
		}
		return result, false, fmt.Errorf("cannot upload to %q: %w", up.Destination, err)
	})
}

// openConvoy comes before the survey, so that the round trips of the two pass together.
func (u *upload) openConvoy(ctx context.Context, entries []comm.Entry) {
	if u.courier == nil || u.sh.elevated { // a courier acts as the login
		return
	}
	var largest int64
	for _, entry := range entries {
		largest = max(largest, entry.Size)
	}
	if u.courier.Suits(largest, len(entries)) {
		u.convoy = u.courier.Open(ctx, largest)
	}
}

// perform reports whether the shell can take more requests afterwards.
func (u *upload) perform(ctx context.Context) (fit bool, err error) {
	if u.isEmpty() {
		return true, nil
	}
	u.meter = transfer.NewMeter(u.up.Progress, u.result.Bytes)
	// The shell cleans up by itself if anything fails, the connection included.
	u.sh.preamble += fmt.Sprintf("sp_undo() ( %s || exit\n%s) 2>/dev/null\ntrap sp_undo EXIT; trap exit HUP PIPE TERM\n", enter(u.site.base), u.cleanup())
	u.pending.add("%s", u.prepare())

	parcels := u.parcels
	if u.convoy != nil {
		if parcels, err = u.sendByCourier(ctx); err != nil {
			return false, err
		}
	}
	var size int64
	for _, p := range parcels {
		size += p.Size
	}
	if size > MaxInline && u.site.hasTar {
		return false, u.sendAsArchive(ctx, parcels)
	}
	for _, p := range parcels {
		if err := u.sendInline(ctx, p); err != nil {
			return false, err
		}
	}
	u.pending.add("%s", u.commit())
	err = u.flush(ctx)
	u.sh.preamble += "trap - EXIT HUP PIPE TERM\n"
	return true, err
}

// takePending returns the pending commands, to run in the base.
func (u *upload) takePending() string {
	defer u.pending.Reset()
	return fmt.Sprintf("umask 022; [ -d %[1]s ] || mkdir -p %[1]s; %s\n%s", quote(u.site.base), enter(u.site.base), u.pending.String())
}

func (u *upload) flush(ctx context.Context) error {
	_, err := u.sh.ask(ctx, u.takePending())
	return err
}

// sendByCourier returns the parcels that are left to send.
func (u *upload) sendByCourier(ctx context.Context) (left []parcel, err error) {
	var chosen []parcel
	for _, p := range u.parcels {
		if u.courier.Suits(p.Size, len(u.up.Entries)) {
			chosen = append(chosen, p)
			u.pending.add(": >%s", quote(p.staged))
		} else {
			left = append(left, p)
		}
	}
	if len(chosen) == 0 {
		return left, nil
	}
	if err := u.flush(ctx); err != nil {
		return nil, err
	}
	for i, p := range chosen {
		err := u.convoy.Carry(ctx, u.site.absoluteBase()+"/"+p.staged, p.Entry, u.meter)
		if errors.Is(err, errors.ErrUnsupported) {
			return append(left, chosen[i:]...), nil
		} else if err != nil {
			return nil, err
		}
	}
	return left, nil
}

func (u *upload) sendInline(ctx context.Context, p parcel) error {
	const pieceSize, maxRequest = 32 << 10, 512 << 10
	content, err := transfer.Open(p.Entry)
	if err != nil {
		return err
	}
	defer content.Close()
	u.pending.add(": >%s", quote(p.staged))
	buffer := make([]byte, min(p.Size, pieceSize))
	for left := p.Size; left > 0; left -= pieceSize {
		piece := buffer[:min(left, pieceSize)]
		if _, err := io.ReadFull(io.TeeReader(content, u.meter), piece); err != nil {
			return err
		}
		// BusyBox says nothing when it cannot write.
		u.pending.add("%s >>%s || { echo 'I/O error in writing a file' >&2; exit 1; }", emit(piece), quote(p.staged))
		if u.pending.Len() > maxRequest {
			if err := u.flush(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}
