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
	answer, err := sh.ask(ctx, fmt.Sprintf(sourceScript, quote(source)))
	if err != nil {
		return comm.Transfer{}, err
	}
	items, total := []listEntry{{path: "."}}, int64(0)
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
	stream := &records{ctx: ctx, reply: sh.request(commands, false)}
	for _, it := range items {
		if err := receive(sink, it, stream); err != nil {
			return sink.Result(), err
		}
	}
	return sink.Result(), stream.finish()
}

// readScript ends each file with a mark, not a size, so that one that grows or is in /proc arrives whole.
func readScript(source string, items []listEntry) (string, error) {
	var s script
	s.add(":")
	for _, it := range items {
		name := source
		if it.path != "." {
			name += "/" + it.path
		}
		switch it.kind {
		case fs.ModeDir:
		case fs.ModeSymlink:
			s.add("readlink %s; sp_say next", quote(name))
		case fs.ModeIrregular:
			return "", comm.WithHint(fmt.Errorf("%q is a socket, pipe or device, which cannot be copied", path.Clean(name)), "leave it out with exclude")
		default:
			s.add("cat %s; sp_say next", quote(name))
		}
	}
	return s.String(), nil
}

func receive(sink *transfer.Sink, it listEntry, stream io.Reader) error {
	const maxTarget = 16 << 10
	switch it.kind {
	case fs.ModeDir:
		return sink.Folder(it.path)
	case fs.ModeSymlink:
		target, err := io.ReadAll(io.LimitReader(stream, maxTarget))
		if err != nil {
			return err
		}
		if len(target) == maxTarget {
			return errGarbled
		}
		return sink.Link(it.path, strings.TrimSuffix(string(target), "\n"))
	}
	return sink.File(it.path, stream)
}

func trimSlashes(name string) string {
	if trimmed := strings.TrimRight(name, "/"); trimmed != "" {
		return trimmed
	}
	return "/"
}
