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
	plan     *plan
	sh       *shell
	uploader Uploader
	session  UploadSession // nil if the uploader accepts none of the files
	meter    *transfer.Meter
	// pending waits to be sent with the next request.
	pending script
}

// Upload implements [comm.Conn].
func (h *Host) Upload(ctx context.Context, up comm.Upload) (comm.Transfer, error) {
	return h.UploadWithBackups(ctx, up, "")
}

// UploadWithBackups implements [comm.BackupUploader]. With no suffix it keeps none.
func (h *Host) UploadWithBackups(ctx context.Context, up comm.Upload, suffix string) (comm.Transfer, error) {
	if err := transfer.Validate(up); err != nil {
		return comm.Transfer{}, err
	}
	up.Entries = transfer.WithRunBits(up.Entries)
	return h.withShell(ctx, up.Sudo, func(ctx context.Context, sh *shell) (result comm.Transfer, reusable bool, err error) {
		u := &upload{sh: sh, uploader: h.options.Uploader}
		u.openSession(ctx, up.Entries)
		if u.session != nil {
			defer u.session.Close()
		}
		s, err := sh.inspectTarget(ctx, up)
		if err == nil {
			u.plan = newPlan(up, s, sh.token)
			u.plan.keepReplaced(suffix)
			reusable, err = u.perform(ctx)
			if err == nil {
				return u.plan.result, reusable, nil
			}
			sh.shutDown()
		}
		return result, false, fmt.Errorf("cannot upload to %q: %w", up.Destination, err)
	})
}

// openSession is called before the target is inspected, so that the round trips of the two overlap.
func (u *upload) openSession(ctx context.Context, entries []comm.Entry) {
	if u.uploader == nil || u.sh.elevated || u.sh.shared { // an uploader has no sudo, and no frames
		return
	}
	var largest int64
	for _, entry := range entries {
		largest = max(largest, entry.Size)
	}
	if u.uploader.Accepts(largest, len(entries)) {
		u.session = u.uploader.Open(ctx, largest)
	}
}

// perform reports whether the shell can take more requests afterwards.
func (u *upload) perform(ctx context.Context) (reusable bool, err error) {
	if u.plan.isEmpty() {
		return true, nil
	}
	u.meter = transfer.NewMeter(u.plan.up.Progress, u.plan.result.Bytes)
	// The shell cleans up by itself if anything fails, the connection included.
	u.sh.preamble += fmt.Sprintf("sp_undo() ( %s; %s || exit\n%s) 2>/dev/null\ntrap sp_undo EXIT; trap exit HUP PIPE TERM\n",
		u.sh.goHome(), enter(u.plan.target.base), u.plan.cleanup())
	u.pending.add("%s", u.plan.prepare())

	files := u.plan.files
	if u.session != nil {
		files, err = u.sendByUploader(ctx)
		if err != nil {
			return false, err
		}
	}
	var size int64
	for _, p := range files {
		size += p.Size
	}
	if size > MaxInline && u.plan.target.hasTar {
		return false, u.sendAsArchive(ctx, files)
	}
	for _, p := range files {
		if err := u.sendInline(ctx, p); err != nil {
			return false, err
		}
	}
	u.pending.add("%s", u.plan.commit())
	err = u.flush(ctx)
	u.sh.preamble += "trap - EXIT HUP PIPE TERM\n"
	return true, err
}

// takePending returns the pending commands, to run in the base.
func (u *upload) takePending() string {
	defer u.pending.Reset()
	return fmt.Sprintf("umask 022; [ -d %[1]s ] || mkdir -p %[1]s; %s\n%s", quote(u.plan.target.base), enter(u.plan.target.base), u.pending.String())
}

func (u *upload) flush(ctx context.Context) error {
	_, err := u.sh.ask(ctx, u.takePending())
	return err
}

// sendByUploader returns the files that are left to send.
func (u *upload) sendByUploader(ctx context.Context) (left []stagedFile, err error) {
	var chosen []stagedFile
	for _, p := range u.plan.files {
		if u.uploader.Accepts(p.Size, len(u.plan.up.Entries)) {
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
	u.pending.add("%s", checksumScript)
	for i, p := range chosen {
		sum, err := u.session.Send(ctx, u.plan.target.absoluteBase()+"/"+p.staged, p.Entry, u.meter)
		if errors.Is(err, errors.ErrUnsupported) {
			return append(left, chosen[i:]...), nil
		}
		if err != nil {
			return nil, err
		}
		u.pending.add(`sp_verify "$(sp_sum <%s)" '%s'`, quote(p.staged), sum)
	}
	return left, nil
}

func (u *upload) sendInline(ctx context.Context, p stagedFile) error {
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
