package comm

import (
	"bytes"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/starprov/starprov/comm/internal/seal"
)

// Bytes returns the entries of an upload of one file that holds content.
func Bytes(content []byte) []Entry {
	return []Entry{{
		Path: ".", Mode: 0o644, Size: int64(len(content)), Sums: Sums{sha256.Sum256(content), seal.Of(content)},
		Open: func() (Content, error) { return memoryContent{bytes.NewReader(content)}, nil },
	}}
}

type memoryContent struct{ *bytes.Reader }

func (memoryContent) Close() error { return nil }

// Hasher returns the sums of the regular file at name, which info describes.
type Hasher func(ctx context.Context, name string, info fs.FileInfo) (Sums, error)

// HashFile is the [Hasher] that reads the file every time.
func HashFile(ctx context.Context, name string, info fs.FileInfo) (Sums, error) {
	file, err := os.Open(name)
	if err != nil {
		return Sums{}, err
	}
	defer file.Close()
	hash := sha256.New()
	sealer := seal.At(0)
	buffer := make([]byte, min(info.Size()+1, 256<<10))
	for ctx.Err() == nil {
		n, err := file.Read(buffer)
		hash.Write(buffer[:n])
		sealer.Add(buffer[:n])
		if err == io.EOF {
			return Sums{[32]byte(hash.Sum(nil)), sealer.Sum()}, nil
		} else if err != nil {
			return Sums{}, err
		}
	}
	return Sums{}, context.Cause(ctx)
}

// Scan lists the file or folder at root for an upload, leaving out what exclude matches and any
// [OwnFolder]. It follows root itself if that is a link, and keeps links below it as links.
func Scan(ctx context.Context, root string, exclude []string, hash Hasher) ([]Entry, error) {
	if err := CheckExclude(exclude, filepath.ToSlash(root)); err != nil {
		return nil, err
	}
	root, err := filepath.EvalSymlinks(root)
	if err != nil {
		return nil, err
	}
	var entries []Entry
	err = filepath.WalkDir(root, func(name string, item fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		relative, err := filepath.Rel(root, name)
		if err != nil {
			return err
		}
		entry := Entry{Path: filepath.ToSlash(relative)}
		if path.Base(entry.Path) == OwnFolder || Excluded(exclude, entry.Path) {
			if item.IsDir() {
				return fs.SkipDir
			}
			return nil
		}
		if err := describe(ctx, &entry, name, item, hash); err != nil {
			return err
		}
		entries = append(entries, entry)
		return ctx.Err()
	})
	return entries, err
}

func describe(ctx context.Context, entry *Entry, name string, item fs.DirEntry, hash Hasher) error {
	info, err := item.Info()
	if err != nil {
		return err
	}
	switch mode := info.Mode(); {
	case mode.IsDir():
		entry.Mode = fs.ModeDir | 0o755
	case mode&fs.ModeSymlink != 0:
		entry.Mode = fs.ModeSymlink | 0o777
		entry.Target, err = os.Readlink(name)
	case mode.IsRegular():
		// Only the run bit travels, as in git: the rest depends on the checkout's umask.
		entry.Mode, entry.Size = 0o644, info.Size()
		if mode&0o100 != 0 {
			entry.Mode = 0o755
		}
		entry.Open = func() (Content, error) { return os.Open(name) }
		entry.Sums, err = hash(ctx, name, info)
	default:
		err = WithHint(fmt.Errorf("%s is a socket, pipe or device, which cannot be copied", name), "leave it out with exclude")
	}
	return err
}
