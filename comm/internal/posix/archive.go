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

// sendAsArchive streams files to tar and commits. tar reads the shell's input to its end, so the
// shell cannot be used again. Some tars accept a truncated stream, so the archive ends with a
// trailer file that holds the checksum of all the others, and nothing is committed without it.
func (u *upload) sendAsArchive(ctx context.Context, files []stagedFile) error {
	last := u.plan.stages()[0] + "/" + u.plan.stage
	u.pending.add("sp_say next\ntar -xmof -\n[ -f %[1]s ]\nread -r sp_sent <%[1]s", quote(last))
	u.pending.add("%s", checksumScript)
	u.pending.add(`sp_verify "$(%s)" "$sp_sent"`, sumOfAll(files))
	u.pending.add("%s", u.plan.commit())
	answer := &records{ctx: ctx, reply: u.sh.request(u.takePending(), true)}
	if _, err := io.Copy(io.Discard, answer); err != nil {
		return err
	}
	sourceErr := make(chan error, 1)
	u.sh.queueInput(func(w io.Writer) error {
		if err := writeArchive(ctx, w, files, last, u.meter); !errors.Is(err, errEnded) {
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

// sumOfAll returns a command that prints the checksum of files' content, one after another.
func sumOfAll(files []stagedFile) string {
	if len(files) == 1 {
		return "sp_sum <" + quote(files[0].staged)
	}
	names := make([]string, len(files))
	for i, file := range files {
		names[i] = file.staged
	}
	var s script
	s.each("cat {}", names)
	return "{ " + s.String() + "} | sp_sum"
}

func writeArchive(ctx context.Context, w io.Writer, files []stagedFile, last string, progress io.Writer) error {
	buffered := bufio.NewWriterSize(w, 32<<10)
	archive := tar.NewWriter(buffered)
	buffer := make([]byte, 32<<10)
	var sum Checksum
	for _, p := range files {
		content, err := transfer.Open(p.Entry)
		if err != nil {
			return err
		}
		err = archive.WriteHeader(header(p.staged, p.Size))
		if err == nil {
			_, err = io.CopyBuffer(archive, io.TeeReader(content, io.MultiWriter(progress, &sum)), buffer)
		}
		content.Close()
		if err != nil {
			return err
		}
	}
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	trailer := sum.String() + "\n"
	if err := archive.WriteHeader(header(last, int64(len(trailer)))); err != nil {
		return err
	}
	_, err := io.WriteString(archive, trailer)
	return errors.Join(err, archive.Close(), buffered.Flush())
}

// header uses GNU's format, which every tar reads, because it takes any bytes as a name.
func header(name string, size int64) *tar.Header {
	return &tar.Header{Format: tar.FormatGNU, Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, ModTime: time.Unix(1e9, 0)}
}
