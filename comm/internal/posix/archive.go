package posix

import (
	"archive/tar"
	"bufio"
	"context"
	"errors"
	"io"
	"time"

	"github.com/starprov/starprov/comm/internal/transfer"
)

// sendAsArchive streams parcels to tar and commits, which uses the shell up. A tar may take a
// stream that was cut short for a whole one, so nothing is committed without its last member.
func (u *upload) sendAsArchive(ctx context.Context, parcels []parcel) error {
	last := u.stages()[0] + "/" + u.stage
	u.pending.add("sp_say next\ntar -xmof -\n[ -f %s ]\n%s", quote(last), u.commit())
	answer := &records{ctx: ctx, reply: u.sh.request(u.takePending(), true)}
	if _, err := io.Copy(io.Discard, answer); err != nil {
		return err
	}
	sourceErr := make(chan error, 1)
	u.sh.feed(func(w io.Writer) error {
		if err := writeArchive(ctx, w, parcels, last, u.meter); !errors.Is(err, errEnded) {
			sourceErr <- err
		}
		return io.EOF
	})
	err := answer.finish()
	select {
	case cause := <-sourceErr:
		if cause != nil {
			return cause
		}
	default:
	}
	return err
}

func writeArchive(ctx context.Context, w io.Writer, parcels []parcel, last string, progress io.Writer) error {
	buffered := bufio.NewWriterSize(w, 32<<10)
	archive := tar.NewWriter(buffered)
	buffer := make([]byte, 32<<10)
	for _, p := range parcels {
		content, err := transfer.Open(p.Entry)
		if err != nil {
			return err
		}
		if err = archive.WriteHeader(header(p.staged, p.Size)); err == nil {
			_, err = io.CopyBuffer(archive, io.TeeReader(content, progress), buffer)
		}
		if content.Close(); err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return errors.Join(archive.WriteHeader(header(last, 0)), archive.Close(), buffered.Flush())
}

// header uses GNU's format, which every tar reads, because it takes any bytes as a name.
func header(name string, size int64) *tar.Header {
	return &tar.Header{Format: tar.FormatGNU, Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, ModTime: time.Unix(1e9, 0)}
}
