package powershell

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"io"
	"strconv"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/transfer"
)

// remoteEntry is a folder, a file with its size, or a link with its target.
type remoteEntry struct{ kind, name, detail string }

// Download implements [comm.Conn].
func (s Shell) Download(ctx context.Context, down comm.Download) (result comm.Transfer, err error) {
	if err := refuseSudo(down.Sudo); err != nil {
		return result, err
	}
	if down.Source == "" || !isText(down.Source) {
		return result, fmt.Errorf("%q cannot be a path on Windows", down.Source)
	}
	err = s.converse(ctx, "download", func(d *dialogue) error {
		entries, err := list(d, down)
		if err != nil {
			return err
		}
		order, total := []string{"send"}, int64(0)
		for _, entry := range entries {
			if entry.kind == "file" {
				size, _ := strconv.ParseInt(entry.detail, 10, 64) // only progress depends on it
				order, total = append(order, entry.name), total+size
			}
		}
		d.fields(order...)
		if err := d.flush(); err != nil {
			return err
		}
		sink := transfer.NewSink(down, total)
		defer sink.Close()
		err = store(d, entries, sink)
		result = sink.Result()
		return err
	})
	return result, err
}

// list walks the source one level at a time, so that what is excluded is never opened.
func list(d *dialogue, down comm.Download) ([]remoteEntry, error) {
	d.fields(down.Source)
	if err := d.flush(); err != nil {
		return nil, err
	}
	answer, err := d.answer(3)
	if err != nil {
		return nil, err
	}
	entries := []remoteEntry{{answer[0], answer[1], answer[2]}}
	for walked := 0; ; {
		order := []string{"list"}
		for ; walked < len(entries); walked++ {
			if entries[walked].kind == "folder" {
				order = append(order, entries[walked].name)
			}
		}
		if len(order) == 1 {
			return entries, nil
		}
		d.fields(order...)
		children, err := listing(d, down.Exclude)
		if err != nil {
			return nil, err
		}
		entries = append(entries, children...)
	}
}

// listing sends the order that is queued, and reads its answer.
func listing(d *dialogue, exclude []string) (entries []remoteEntry, err error) {
	if err := d.flush(); err != nil {
		return nil, err
	}
	for {
		answer, err := d.answer(3)
		if err != nil || answer[0] == "end" {
			return entries, err
		}
		if !comm.Excluded(exclude, answer[1]) {
			entries = append(entries, remoteEntry{answer[0], answer[1], answer[2]})
		}
	}
}

func store(d *dialogue, entries []remoteEntry, sink *transfer.Sink) (err error) {
	for _, entry := range entries {
		switch entry.kind {
		case "folder":
			err = sink.Folder(entry.name)
		case "link":
			err = sink.Link(entry.name, entry.detail)
		case "file":
			err = sink.File(entry.name, &remoteContent{dialogue: d, hash: sha256.New()})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// remoteContent reads a file's pieces up to an empty line, and ends well only if the checksum
// that follows is theirs.
type remoteContent struct {
	dialogue *dialogue
	hash     hash.Hash
	piece    []byte
	end      error
}

func (r *remoteContent) Read(p []byte) (int, error) {
	if len(r.piece) == 0 && r.end == nil {
		r.piece, r.end = r.dialogue.line()
		if r.end == nil && len(r.piece) == 0 {
			r.end = cmp.Or(r.verify(), io.EOF)
		}
		r.hash.Write(r.piece)
	}
	n := copy(p, r.piece)
	r.piece = r.piece[n:]
	return n, r.end
}

func (r *remoteContent) verify() error {
	answer, err := r.dialogue.answer(2)
	if err == nil && answer[1] != base64.StdEncoding.EncodeToString(r.hash.Sum(nil)) {
		return errors.New("it was damaged on its way: its checksum differs")
	}
	return err
}
