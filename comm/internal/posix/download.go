package posix

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/transfer"
)

// Download implements [comm.Conn].
func (h *Host) Download(ctx context.Context, down comm.Download) (comm.Transfer, error) {
	if down.Source == "" || strings.ContainsRune(down.Source+down.Sudo, 0) {
		return comm.Transfer{}, errors.New("the source is empty, or holds a NUL character")
	}
	return h.withShell(ctx, down.Sudo, func(ctx context.Context, sh *shell) (comm.Transfer, bool, error) {
		result, err := sh.download(ctx, down)
		if err != nil {
			err = fmt.Errorf("cannot download %q: %w", down.Source, err)
		}
		return result, true, err
	})
}

// withShell lends a shell to a transfer, which reports whether the shell can be used again.
func (h *Host) withShell(ctx context.Context, user string, work func(context.Context, *shell) (comm.Transfer, bool, error)) (comm.Transfer, error) {
	ctx, done, err := h.begin(ctx)
	if err != nil {
		return comm.Transfer{}, err
	}
	defer done()
	sh, err := h.take(ctx, user, false)
	if err != nil {
		return comm.Transfer{}, err
	}
	result, reusable, err := work(ctx, sh)
	if err == nil && reusable {
		h.release(sh)
	} else {
		h.discard(sh)
	}
	return result, err
}

const sourceScript = `if [ -d %[1]s ]; then echo folder
elif [ -f %[1]s ]; then ls -lnL %[1]s
elif [ -e %[1]s ]; then echo 'it is a device, pipe or socket' >&2; exit 1
else ls -dL %[1]s; exit 1
fi`

func (sh *shell) download(ctx context.Context, down comm.Download) (comm.Transfer, error) {
	source := operand(trimSlashes(down.Source))
	answer, err := sh.ask(ctx, sh.requireHome(source)+"\n"+fmt.Sprintf(sourceScript, quote(source)))
	if err != nil {
		return comm.Transfer{}, err
	}
	items := []listEntry{{path: "."}}
	total := int64(0)
	if answer == "folder\n" {
		items, err = sh.list(ctx, source, down.Exclude)
		if err != nil {
			return comm.Transfer{}, err
		}
		items = slices.DeleteFunc(items, func(it listEntry) bool { return it.excluded })
		items = slices.Insert(items, 0, listEntry{path: ".", kind: fs.ModeDir})
	} else if fields := strings.Fields(answer); len(fields) > 4 {
		total, _ = strconv.ParseInt(fields[4], 10, 64) // only for progress
	}
	commands, err := readScript(source, items)
	if err != nil {
		return comm.Transfer{}, err
	}
	sink := transfer.NewSink(down, total)
	defer sink.Close()
	changed, err := receiveAll(sink, items, &records{ctx: ctx, reply: sh.request(commands, false)})
	if err != nil || len(changed) == 0 {
		return sink.Result(), err
	}
	if changed[0].path == "." { // a Sink takes the source itself only once
		sink = transfer.NewSink(down, total)
		defer sink.Close()
	}
	err = sh.downloadChanging(ctx, sink, source, changed)
	return sink.Result(), err
}

// readScript prints the checksums of all files, and then each file and link. A file ends with a
// mark, not a size, so that one that grows or is in /proc arrives whole.
func readScript(source string, items []listEntry) (string, error) {
	var files []string
	var reads script
	for _, it := range items {
		name := it.below(source)
		switch it.kind {
		case fs.ModeDir:
		case fs.ModeSymlink:
			reads.add("readlink %s; sp_say next", quote(name))
		case fs.ModeIrregular:
			return "", comm.WithHint(fmt.Errorf("%q is a socket, pipe or device, which cannot be copied", path.Clean(name)), "leave it out with exclude")
		default:
			files = append(files, name)
			reads.add("cat %s; sp_say next", quote(name))
		}
	}
	var s script
	s.add("%s", checksumScript)
	s.each("sp_sum {} 2>/dev/null || :", files) // cat says what is wrong
	s.add("sp_say next")
	return s.String() + reads.String(), nil
}

func (it listEntry) below(source string) string {
	if it.path == "." {
		return source
	}
	return source + "/" + it.path
}

// receiveAll reads readScript's output. It does not write the files that differ from their checksum,
// and returns them: most likely they changed between the two reads.
func receiveAll(sink *transfer.Sink, items []listEntry, stream *records) (changed []listEntry, err error) {
	printed, err := stream.text()
	if err != nil {
		return nil, err
	}
	sums := parseChecksums(printed)
	for _, it := range items {
		switch it.kind {
		case fs.ModeDir:
			err = sink.Folder(it.path)
		case fs.ModeSymlink:
			err = receiveLink(sink, it.path, stream)
		default:
			err = sink.File(it.path, &verifiedReader{source: stream, expected: func() (checksums, error) { return sums, nil }})
		}
		if errors.Is(err, errDamaged) {
			changed = append(changed, it)
		} else if err != nil {
			return nil, err
		}
	}
	return changed, stream.finish()
}

func receiveLink(sink *transfer.Sink, name string, stream io.Reader) error {
	const maxTarget = 16 << 10
	target, err := io.ReadAll(io.LimitReader(stream, maxTarget))
	if err != nil {
		return err
	}
	if len(target) == maxTarget {
		return errGarbled
	}
	return sink.Link(name, strings.TrimSuffix(string(target), "\n"))
}

// readOnceScript prints a file and then the checksum of those very bytes, at the cost of three more
// programs. The last cat gives tee a pipe that it may open under sudo too.
const readOnceScript = `{
	sp_read=$({ cat %s || echo unreadable >&3; } | tee /dev/stderr 2>&3 | sp_sum)
	sp_say next; echo "$sp_read"; sp_say next
} 3>&1 | cat`

// downloadChanging copies files whose content does not stay the same, such as logs.
func (sh *shell) downloadChanging(ctx context.Context, sink *transfer.Sink, source string, files []listEntry) error {
	var s script
	s.add("%s", checksumScript)
	for _, it := range files {
		s.add(readOnceScript, quote(it.below(source)))
	}
	stream := &records{ctx: ctx, reply: sh.request(s.String(), false)}
	nextRecord := func() (checksums, error) {
		printed, err := stream.text()
		return parseChecksums(printed), err
	}
	for _, it := range files {
		if err := sink.File(it.path, &verifiedReader{source: stream, expected: nextRecord}); err != nil {
			return err
		}
	}
	return stream.finish()
}

var errDamaged = comm.WithHint(errors.New(damagedText), sharedStreamsHint)

// verifiedReader ends with errDamaged instead of io.EOF unless what it read has an expected checksum.
type verifiedReader struct {
	source   io.Reader
	expected func() (checksums, error)
	sum      Checksum
}

func (r *verifiedReader) Read(p []byte) (int, error) {
	n, err := r.source.Read(p)
	_, _ = r.sum.Write(p[:n]) // never fails
	if err != io.EOF {        //nolint:errorlint // a lost connection's error may wrap io.EOF
		return n, err
	}
	sums, err := r.expected()
	switch {
	case err != nil:
		return n, err
	case !sums.has(r.sum):
		return n, errDamaged
	}
	return n, io.EOF
}

func trimSlashes(name string) string {
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" {
		return trimmed
	}
	return "/"
}
