// Package transfer holds what every transport needs to move files: checked reading of an upload's
// entries, progress, and safe writing of a download on this machine.
package transfer

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path"
	"strings"
	"sync/atomic"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/seal"
)

// Validate refuses an upload that breaks the rules of [comm.Upload], before anything is written.
func Validate(up comm.Upload) error {
	if up.Destination == "" {
		return errors.New("the destination is empty")
	}
	if len(up.Entries) == 0 || up.Entries[0].Path != "." {
		return errors.New("there is nothing to upload")
	}
	if strings.ContainsRune(up.Destination+up.Owner+up.Group+up.Sudo, 0) {
		return errors.New("a destination, owner, group or user cannot hold a NUL character")
	}
	isFolder := map[string]bool{".": up.Entries[0].Mode.IsDir()}
	for _, entry := range up.Entries[1:] {
		_, twice := isFolder[entry.Path]
		if twice || !inside(entry.Path) || !isFolder[path.Dir(entry.Path)] || strings.ContainsRune(entry.Target, 0) {
			return fmt.Errorf("%q has no place of its own in the folder to upload", entry.Path)
		}
		isFolder[entry.Path] = entry.Mode.IsDir()
	}
	return checkExclude(up.Exclude, up.Destination)
}

// CopyItselfHint is for those who take the destination for the folder to copy into, as with scp.
const CopyItselfHint = "the destination is the path of the copy itself, so add the source's name to it"

// checkExclude takes root as a user writes it for either platform.
func checkExclude(patterns []string, root string) error {
	return comm.CheckExclude(patterns, strings.ReplaceAll(root, `\`, "/"))
}

// inside is [fs.ValidPath] for names that need not be UTF-8.
func inside(name string) bool {
	return fs.ValidPath(strings.ToValidUTF8(name, "?")) && !strings.ContainsRune(name, 0)
}

// Open returns a regular file's content. If that no longer matches entry, the reader fails instead
// of giving its last bytes, so a receiver that counts bytes never takes a wrong file for whole.
func Open(entry comm.Entry) (io.ReadCloser, error) {
	content, err := entry.Open()
	if err != nil {
		return nil, err
	}
	reader := &checkedReader{Content: content, entry: entry}
	if entry.Seal != 0 {
		sealer := seal.At(0)
		reader.hash, reader.matches = sealer, func() bool { return sealer.Sum() == entry.Seal }
	} else {
		hash := sha256.New()
		reader.hash, reader.matches = hash, func() bool { return [32]byte(hash.Sum(nil)) == entry.SHA256 }
	}
	if entry.Size == 0 {
		if err := reader.check(); err != nil {
			content.Close()
			return nil, err
		}
	}
	return reader, nil
}

type checkedReader struct {
	comm.Content
	entry   comm.Entry
	hash    io.Writer
	matches func() bool
	offset  int64
}

func (r *checkedReader) Read(p []byte) (int, error) {
	if r.offset == r.entry.Size {
		return 0, io.EOF
	}
	p = p[:min(int64(len(p)), r.entry.Size-r.offset)]
	if n, err := r.ReadAt(p, r.offset); n < len(p) {
		if errors.Is(err, io.EOF) {
			err = changed(r.entry)
		}
		return 0, err
	}
	_, _ = r.hash.Write(p) // never fails
	if r.offset+int64(len(p)) == r.entry.Size {
		if err := r.check(); err != nil {
			return 0, err
		}
	}
	r.offset += int64(len(p))
	return len(p), nil
}

func (r *checkedReader) check() error {
	if hasGrown(r.Content, r.entry) || !r.matches() {
		return changed(r.entry)
	}
	return nil
}

func hasGrown(content comm.Content, entry comm.Entry) bool {
	extra, _ := content.ReadAt(make([]byte, 1), entry.Size)
	return extra > 0
}

func changed(entry comm.Entry) error {
	name := "the source"
	if entry.Path != "." {
		name = fmt.Sprintf("the source file %q", entry.Path)
	}
	return comm.WithHint(fmt.Errorf("%s changed while it was being sent", name), "apply again once nothing writes to it")
}

// Meter reports progress. It is safe for concurrent use.
type Meter struct {
	report func(done, total int64)
	total  int64
	done   atomic.Int64
}

// NewMeter returns a Meter that calls report, which may be nil.
func NewMeter(report func(done, total int64), total int64) *Meter {
	return &Meter{report: report, total: total}
}

// Write counts p, so that a Meter can be the other end of an [io.TeeReader].
func (m *Meter) Write(p []byte) (int, error) {
	done := m.done.Add(int64(len(p)))
	if m.report != nil {
		m.report(done, m.total)
	}
	return len(p), nil
}

// Conflict is the error for a path where one kind of thing ("folder", "file", "link") stands in
// the way of another.
func Conflict(name, found, wanted string) error {
	hint := "remove it, or choose another destination"
	if found == "folder" {
		hint = "the destination is the path of the copy itself: add the file's name to it, or remove the folder"
	}
	return comm.WithHint(fmt.Errorf("%q is a %s, so it cannot become a %s", name, found, wanted), hint)
}

// Kind names the type in mode for [Conflict].
func Kind(mode fs.FileMode) string {
	switch {
	case mode.IsDir():
		return "folder"
	case mode&fs.ModeSymlink != 0:
		return "link"
	case mode.IsRegular():
		return "file"
	}
	return "device, pipe or socket"
}
