package gitload

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"io/fs"
	"strconv"
	"strings"

	"github.com/starprov/starprov/starlarkapi/internal/snapshot"
)

// No link's target and no Git LFS pointer is longer.
const maxPointer = 4096

type blob struct {
	mode, id, path string
	size           int64
}

// extract writes a commit's files and returns their hash. It reads the objects themselves, because
// what a checkout gives depends on the user's line-end settings and filters.
func (r repository) extract(ctx context.Context, commit string, into snapshot.Folder) (string, error) {
	blobs, err := r.blobs(ctx, commit)
	if err != nil {
		return "", err
	}
	writer, err := into.Create()
	if err != nil {
		return "", err
	}
	defer writer.Close()
	var ids bytes.Buffer
	for _, b := range blobs {
		if err := writer.Prepare(b.path); err != nil {
			return "", err
		}
		fmt.Fprintln(&ids, b.id)
	}
	err = r.stream(ctx, &ids, []string{"cat-file", "--batch"}, func(stdout io.Reader) error {
		objects := bufio.NewReaderSize(stdout, 64<<10)
		for _, b := range blobs {
			if err := b.extract(objects, writer); err != nil {
				return fmt.Errorf("%s: %w", b.path, err)
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return writer.Finish()
}

func (r repository) blobs(ctx context.Context, commit string) ([]blob, error) {
	listing, err := r.output(ctx, "ls-tree", "-r", "-z", "--long", "--full-tree", commit)
	if err != nil {
		return nil, err
	}
	var blobs []blob
	var total int64
	for record := range strings.SplitSeq(listing, "\x00") {
		details, name, _ := strings.Cut(record, "\t")
		fields := strings.Fields(details)
		if len(fields) != 4 || fields[1] != "blob" { // a submodule, or the end
			continue
		}
		size, err := strconv.ParseInt(fields[3], 10, 64)
		if err != nil || !fs.ValidPath(name) {
			return nil, fmt.Errorf("the file %q cannot be read, or its name is not valid", name)
		}
		total += size
		if total > snapshot.MaxBytes || len(blobs) == snapshot.MaxFiles {
			return nil, snapshot.ErrTooLarge
		}
		blobs = append(blobs, blob{mode: fields[0], id: fields[2], path: name, size: size})
	}
	return blobs, nil
}

// extract consumes b's part of the output of `git cat-file --batch`. It leaves out an LFS pointer:
// using it is then an error, not the wrong content.
func (b blob) extract(objects *bufio.Reader, writer *snapshot.Writer) error {
	if _, err := objects.ReadString('\n'); err != nil {
		return err
	}
	head, err := objects.Peek(int(min(b.size, maxPointer)))
	if err != nil {
		return err
	}
	start, small := string(head), b.size < maxPointer
	content := io.LimitReader(objects, b.size+int64(len("\n")))
	switch {
	case b.mode == snapshot.ModeLink:
		if small {
			err = writer.Link(b.path, start)
		}
	case !small || !strings.HasPrefix(start, "version https://git-lfs.github.com/spec/"):
		err = writer.File(b.path, b.mode, content, b.size)
	}
	if err != nil {
		return err
	}
	_, err = io.Copy(io.Discard, content)
	return err
}
