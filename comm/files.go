package comm

import (
	"context"
	"io"
	"io/fs"
)

// Entry is one file, folder or symbolic link to upload.
type Entry struct {
	// Path is slash-separated and relative to the destination; "." is the destination itself.
	Path string
	// Mode holds the type (a regular file, fs.ModeDir or fs.ModeSymlink) and the permissions:
	// 0755 for folders and runnable files, else 0644.
	Mode fs.FileMode
	Size int64
	Sums
	// Target is where a link points.
	Target string
	// Open opens a regular file's content, any number of times and concurrently.
	Open func() (Content, error)
}

// Sums identify a regular file's content.
type Sums struct {
	SHA256 [32]byte
	// Seal lets each upload check what it sends without hashing it again. [HashFile] and [Bytes] set
	// it, and it holds only in this process. If it is zero, uploads check SHA256, and are slower.
	Seal uint64
}

// Content is an open file. If it no longer matches its Entry, the upload fails.
type Content interface {
	io.ReaderAt
	io.Closer
}

// Upload describes a copy to the machine. Missing parents of Destination are made.
type Upload struct {
	// Destination is the path of the copy itself. A relative one starts at the login's home, and a
	// trailing slash changes nothing.
	Destination string
	// Entries lists "." first, and each folder before what it holds.
	Entries []Entry

	// Mode, if not nil, is given to every regular file, which is never more open than that on its
	// way. Its low twelve bits are as for chmod. Without it a new file gets its entry's
	// permissions, and a replaced one keeps its own, but for the run bit.
	Mode *uint32
	// Owner and Group, if set, are given to every entry. Without them a replaced file keeps its
	// own where the login may see to that.
	Owner, Group string
	// Sudo names the user to write as; empty means the login itself.
	Sudo string
	// Delete removes from a destination folder what Entries lacks, except what Exclude matches.
	Delete  bool
	Exclude []string

	// Progress, if not nil, is told the bytes sent so far. It may be called concurrently.
	Progress func(done, total int64)
}

// Download describes a copy from the machine. Missing parents of Destination are made.
type Download struct {
	Source string
	// Destination is an absolute path on this machine.
	Destination string
	// Mode is given to every regular file. Folders get the same, with search bits for its read bits.
	Mode uint32
	// Sudo names the user to read as; empty means the login itself.
	Sudo    string
	Exclude []string

	// Progress is as for [Upload]; total is zero when it is not known.
	Progress func(done, total int64)
}

// Transfer counts what an upload or a download did.
type Transfer struct {
	Copied, Unchanged, Deleted int
	Bytes                      int64
	// Adjusted counts the folders that were made, and the entries whose content was right and whose mode
	// or owner was not. A file or a link among those also counts as Unchanged.
	Adjusted int
	// BackedUp counts the replaced files that a [BackupUploader] kept.
	BackedUp int
}

// Changed reports whether the transfer changed anything.
func (t Transfer) Changed() bool { return t.Copied+t.Deleted+t.Adjusted > 0 }

// BackupUploader is a [Conn] that can keep the files that an upload replaces.
type BackupUploader interface {
	// UploadWithBackups is Upload, but each regular file whose content is replaced stays, with its owner
	// and its access, under its own name plus suffix.
	UploadWithBackups(ctx context.Context, up Upload, suffix string) (Transfer, error)
}
