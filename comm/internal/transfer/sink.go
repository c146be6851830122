package transfer

import (
	"cmp"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"runtime"
	"strings"

	"golang.org/x/text/cases"
	"golang.org/x/text/unicode/norm"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/fsutil"
)

// Sink writes a download on this machine. It trusts nothing that the other machine sends.
//
// Names are slash-separated and relative to the source: "." comes first, and each folder before
// what it holds. What Exclude matches is passed over. A Sink is not safe for concurrent use.
type Sink struct {
	down    comm.Download
	meter   *Meter
	root    *os.Root // the destination, or its parent if the source is a single file
	folders map[string]bool
	// written holds the local names so far, by their [looseName].
	written map[string][]string
	result  comm.Transfer
}

// NewSink returns a Sink, which the caller closes. total is for progress, and zero if not known.
func NewSink(down comm.Download, total int64) *Sink {
	down.Destination = filepath.Clean(down.Destination)
	return &Sink{down: down, meter: NewMeter(down.Progress, total), folders: map[string]bool{}, written: map[string][]string{}}
}

// Result counts the files and links written so far.
func (s *Sink) Result() comm.Transfer { return s.result }

// Close frees the Sink.
func (s *Sink) Close() error {
	if s.root == nil {
		return nil
	}
	return s.root.Close()
}

// Folder makes a folder. One that exists keeps its mode.
func (s *Sink) Folder(name string) error {
	if comm.Excluded(s.down.Exclude, name) {
		return nil
	}
	local, err := s.locate(name)
	if err != nil {
		return err
	}
	info, err := s.root.Lstat(local)
	if name == "." {
		info, err = os.Stat(s.down.Destination) // a link that the user named is followed
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = s.root.Mkdir(local, 0o700)
		if err == nil {
			s.result.Adjusted++
			mode := fs.FileMode(s.down.Mode & 0o777)
			err = cmp.Or(s.root.Chmod(local, 0o700|mode|mode&0o444>>2), s.restrict(local))
		}
	case err == nil && !info.IsDir():
		err = Conflict(filepath.Join(s.root.Name(), local), Kind(info.Mode()), "folder")
	}
	if err == nil && name == "." {
		s.root.Close()
		s.root, err = os.OpenRoot(s.down.Destination)
	}
	s.folders[name] = err == nil
	return err
}

// File replaces a file with all of content. If reading that fails, the old file stays whole.
func (s *Sink) File(name string, content io.Reader) error {
	if comm.Excluded(s.down.Exclude, name) {
		_, err := io.Copy(io.Discard, content)
		return err
	}
	source := &watchedReader{Reader: content}
	err := s.replace(name, "file", func(temporary, local string) (bool, error) {
		file, err := s.root.OpenFile(temporary, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
		if err != nil {
			return false, err
		}
		defer file.Close()
		if err := s.restrict(temporary); err != nil {
			return false, err
		}
		hash := sha256.New()
		size, err := io.Copy(io.MultiWriter(file, hash, s.meter), source)
		if err != nil {
			return false, err
		}
		s.result.Bytes += size
		if s.holds(local, size, [32]byte(hash.Sum(nil))) {
			return false, s.adjust(local)
		}
		return true, errors.Join(file.Chmod(s.fileMode()), file.Close())
	})
	switch {
	case source.err == nil:
		return err
	case name == ".":
		return source.err
	}
	return fmt.Errorf("reading %q: %w", name, source.err)
}

// adjust gives its mode to a file whose content is right.
func (s *Sink) adjust(local string) error {
	info, err := s.root.Lstat(local)
	if err != nil {
		return err
	}
	if runtime.GOOS != "windows" && info.Mode() != s.fileMode() {
		s.result.Adjusted++
	}
	return cmp.Or(s.root.Chmod(local, s.fileMode()), s.restrict(local))
}

// watchedReader notes a failure of its own, so that the other machine's is not blamed on this one.
type watchedReader struct {
	io.Reader
	err error
}

func (r *watchedReader) Read(p []byte) (int, error) {
	n, err := r.Reader.Read(p)
	if err != io.EOF {
		r.err = err
	}
	return n, err
}

// Link replaces a symbolic link. Nothing is ever written through it.
func (s *Sink) Link(name, target string) error {
	if comm.Excluded(s.down.Exclude, name) {
		return nil
	}
	return s.replace(name, "link", func(temporary, local string) (bool, error) {
		if old, err := s.root.Readlink(local); err == nil && old == target {
			return false, nil
		}
		return true, s.root.Symlink(target, temporary)
	})
}

// replace renames what create makes over name, if create says that it differs.
func (s *Sink) replace(name, kind string, create func(temporary, local string) (differs bool, err error)) error {
	local, err := s.locate(name)
	if err != nil {
		return err
	}
	shown := filepath.Join(s.root.Name(), local)
	info, err := s.root.Lstat(local)
	if name == "." {
		info, err = os.Stat(shown)
	}
	if err == nil && !info.Mode().IsRegular() && info.Mode()&fs.ModeSymlink == 0 {
		return Conflict(shown, Kind(info.Mode()), kind)
	}
	temporary := filepath.Join(filepath.Dir(local), ".starprov-"+rand.Text())
	differs, err := create(temporary, local)
	if err == nil && differs {
		err = s.root.Rename(temporary, local)
		if err == nil {
			s.result.Copied++
			return nil
		}
	}
	_ = s.root.Remove(temporary) // it may never have been made
	if err != nil {
		return fmt.Errorf("writing %s: %w", shown, err)
	}
	s.result.Unchanged++
	return nil
}

// locate turns a name from the other machine into one below s.root.
func (s *Sink) locate(name string) (string, error) {
	if name == "." && s.root == nil {
		if err := checkExclude(s.down.Exclude, s.down.Source); err != nil {
			return "", err
		}
		parent := filepath.Dir(s.down.Destination)
		err := os.MkdirAll(parent, 0o755)
		if err == nil {
			s.root, err = os.OpenRoot(parent)
		}
		return filepath.Base(s.down.Destination), err
	}
	local := filepath.FromSlash(name)
	foreignSeparator := filepath.Separator != '/' && strings.ContainsRune(name, filepath.Separator)
	if name == "." || !inside(name) || !s.folders[path.Dir(name)] || foreignSeparator || !filepath.IsLocal(local) {
		return "", fmt.Errorf("the host sent %q, which has no place inside %s", name, s.down.Destination)
	}
	return local, s.claim(local)
}

// claim refuses a name that this machine's file system takes for an earlier one of the download.
func (s *Sink) claim(local string) error {
	key := looseName(local)
	for _, earlier := range s.written[key] {
		first, firstErr := s.root.Lstat(earlier)
		second, secondErr := s.root.Lstat(local)
		if earlier != local && firstErr == nil && secondErr == nil && os.SameFile(first, second) {
			return comm.WithHint(fmt.Errorf("%q and %q are one name in %s", filepath.ToSlash(earlier), filepath.ToSlash(local), s.down.Destination),
				"leave one out with exclude, and download it by itself")
		}
	}
	s.written[key] = append(s.written[key], local)
	return nil
}

// looseName drops what some file system ignores: case, how an accent is encoded, and trailing dots and spaces.
func looseName(name string) string {
	return strings.TrimRight(norm.NFD.String(cases.Fold().String(name)), ". ")
}

func (s *Sink) holds(local string, size int64, sum [32]byte) bool {
	if info, err := s.root.Lstat(local); err != nil || !info.Mode().IsRegular() || info.Size() != size {
		return false
	}
	file, err := s.root.Open(local)
	if err != nil {
		return false
	}
	defer file.Close()
	hash := sha256.New()
	_, err = io.Copy(hash, file)
	return err == nil && [32]byte(hash.Sum(nil)) == sum
}

// restrict is what a mode that gives nothing to group and others means on Windows.
func (s *Sink) restrict(local string) error {
	if s.down.Mode&0o077 != 0 {
		return nil
	}
	return fsutil.Restrict(filepath.Join(s.root.Name(), local))
}

func (s *Sink) fileMode() fs.FileMode {
	mode := fs.FileMode(s.down.Mode & 0o777)
	if runtime.GOOS == "windows" { // where a file that is read-only cannot be replaced
		return mode | 0o200
	}
	for bit, flag := range map[uint32]fs.FileMode{0o4000: fs.ModeSetuid, 0o2000: fs.ModeSetgid, 0o1000: fs.ModeSticky} {
		if s.down.Mode&bit != 0 {
			mode |= flag
		}
	}
	return mode
}
