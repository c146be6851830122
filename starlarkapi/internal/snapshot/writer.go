package snapshot

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"slices"
	"strings"
)

// The most that a Folder may hold.
const (
	MaxFiles = 100_000
	MaxBytes = 1 << 30
)

// ErrTooLarge is for more than MaxFiles or MaxBytes.
var ErrTooLarge = errors.New("a library may have at most 100,000 files and 1 GiB")

// Writer fills a new Folder. It cannot write outside it.
type Writer struct {
	folder  Folder
	root    *os.Root
	records []string
}

// Create makes the folder. The caller must close the Writer.
func (s Folder) Create() (*Writer, error) {
	if err := os.MkdirAll(s.Files(), 0o777); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(s.Files())
	return &Writer{folder: s, root: root}, err
}

// Close leaves what was written.
func (w *Writer) Close() error { return w.root.Close() }

// Prepare makes the folder that a file or a link goes in. Every folder must be made before any link, so
// that no link can stand in for one.
func (w *Writer) Prepare(name string) error { return w.root.MkdirAll(path.Dir(name), 0o777) }

// File writes size bytes of content to a new file.
func (w *Writer) File(name, mode string, content io.Reader, size int64) error {
	permissions := fs.FileMode(0o644)
	if mode == ModeExecutable {
		permissions = 0o755
	}
	file, err := w.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	sum := sha256.New()
	_, err = io.CopyN(io.MultiWriter(file, sum), content, size)
	w.records = append(w.records, fmt.Sprintf("%s %x %s\x00", mode, sum.Sum(nil), name))
	return errors.Join(err, file.Close())
}

// Link makes a link. It leaves out one that points outside the folder: using that is then an error, not the wrong content.
func (w *Writer) Link(name, target string) error {
	if !staysInside(name, target) {
		return nil
	}
	if err := w.root.Symlink(target, name); err != nil && linksAreRequired {
		return err
	}
	w.records = append(w.records, fmt.Sprintf("%s %x %s\x00", ModeLink, sha256.Sum256([]byte(target)), name))
	return nil
}

// Sort makes the hash the same in whatever order the files were written.
func (w *Writer) Sort() { slices.Sort(w.records) }

// Finish writes the manifest, and returns the hash.
func (w *Writer) Finish() (string, error) {
	manifest := []byte(strings.Join(w.records, ""))
	return hashManifest(manifest), os.WriteFile(w.folder.manifest(), manifest, 0o444)
}

// staysInside allows ".." only at the start of a target, where no other link can redirect it.
func staysInside(link, target string) bool {
	descended := false
	for part := range strings.SplitSeq(target, "/") {
		if part == ".." && descended {
			return false
		}
		descended = descended || part != ".." && part != "."
	}
	return target != "" && !path.IsAbs(target) && !strings.ContainsAny(target, "\\:\x00") && fs.ValidPath(path.Join(path.Dir(link), target))
}
