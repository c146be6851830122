package sources

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/bzip2"
	"compress/gzip"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/snapshot"
)

const longestLink = 4096

// member is an entry of an archive. A link's content is its target.
type member struct {
	name    string
	mode    fs.FileMode
	size    int64
	content io.Reader
}

// extract writes an archive's files, and returns their hash. That depends on neither the archive's format nor its order.
func extract(ctx context.Context, archive *os.File, into snapshot.Folder) (string, error) {
	writer, err := into.Create()
	if err != nil {
		return "", err
	}
	defer writer.Close()
	u := unpacker{writer: writer, links: map[string]string{}}
	err = walk(archive, func(m member) error {
		if ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return u.add(m)
	})
	if err != nil {
		return "", err
	}
	for _, name := range slices.Sorted(maps.Keys(u.links)) {
		if err := writer.Link(name, u.links[name]); err != nil {
			return "", err
		}
	}
	writer.Sort()
	return writer.Finish()
}

type unpacker struct {
	writer *snapshot.Writer
	// links holds the targets of links, which are made last.
	links        map[string]string
	count, bytes int64
}

func (u *unpacker) add(m member) error {
	name := path.Clean(strings.ReplaceAll(m.name, `\`, "/"))
	u.count++
	u.bytes += min(m.size, snapshot.MaxBytes+1)
	switch {
	case u.count > snapshot.MaxFiles || u.bytes > snapshot.MaxBytes || m.size < 0:
		return snapshot.ErrTooLarge
	case m.mode.IsDir() || strings.HasSuffix(m.name, `\`):
		return nil
	case !fs.ValidPath(name) || !filepath.IsLocal(name):
		return fmt.Errorf("%q is not a path inside it", m.name)
	}
	if err := u.writer.Prepare(name); err != nil {
		return err
	}
	switch {
	case m.mode&fs.ModeSymlink != 0:
		target, err := io.ReadAll(io.LimitReader(m.content, longestLink))
		u.links[name] = string(target)
		return err
	case !m.mode.IsRegular():
		return fmt.Errorf("%q is not a file, a folder or a symbolic link", m.name)
	case m.mode&0o100 != 0:
		return u.writer.File(name, snapshot.ModeExecutable, m.content, m.size)
	}
	return u.writer.File(name, snapshot.ModeFile, m.content, m.size)
}

// walk tells an archive's format from its first bytes, since many URLs have no extension.
func walk(archive *os.File, visit func(member) error) error {
	info, err := archive.Stat()
	if err != nil {
		return err
	}
	content := io.NewSectionReader(archive, 0, info.Size())
	head := make([]byte, 512)
	_, _ = content.ReadAt(head, 0) // what is shorter matches nothing, or fails later
	switch {
	case bytes.HasPrefix(head, []byte("PK")):
		return walkZip(content, visit)
	case bytes.HasPrefix(head, []byte("\x1f\x8b")):
		plain, err := gzip.NewReader(content)
		if err != nil {
			return err
		}
		return walkTar(plain, visit)
	case bytes.HasPrefix(head, []byte("BZh")):
		return walkTar(bzip2.NewReader(content), visit)
	case bytes.HasPrefix(head[257:], []byte("ustar")):
		return walkTar(content, visit)
	}
	return errors.New("it is not a zip, tar, tar.gz or tar.bz2 archive")
}

func walkZip(archive *io.SectionReader, visit func(member) error) error {
	reader, err := zip.NewReader(archive, archive.Size())
	if err != nil {
		return err
	}
	for _, entry := range reader.File {
		content, err := entry.Open()
		if err != nil {
			return err
		}
		err = visit(member{entry.Name, entry.Mode(), int64(entry.UncompressedSize64), content})
		if err == nil {
			_, err = io.Copy(io.Discard, content) // the checksum is compared at the end
		}
		if err := errors.Join(err, content.Close()); err != nil {
			return err
		}
	}
	return nil
}

func walkTar(archive io.Reader, visit func(member) error) error {
	reader := tar.NewReader(archive)
	for {
		header, err := reader.Next()
		if errors.Is(err, io.EOF) {
			_, err = io.Copy(io.Discard, io.LimitReader(archive, 1<<20)) // up to gzip's checksum
			return err
		} else if err != nil {
			return err
		}
		m := member{header.Name, header.FileInfo().Mode(), header.Size, reader}
		switch header.Typeflag {
		case tar.TypeXGlobalHeader: // git archive's note of the commit
			m.mode = fs.ModeDir
		case tar.TypeSymlink:
			m.content = strings.NewReader(header.Linkname)
		case tar.TypeLink:
			m.mode = fs.ModeIrregular
		}
		if err := visit(m); err != nil {
			return err
		}
	}
}
