package gitload

import (
	"bufio"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strconv"
	"strings"
)

const (
	maxFiles = 100_000
	maxBytes = 1 << 30
	// No link's target and no Git LFS pointer is longer.
	maxPointer = 4096
)

var errTooLarge = errors.New("a library may have at most 100,000 files and 1 GiB")

type blob struct {
	mode, id, path string
	size           int64
}

// extract writes a commit's files and returns their hash. It reads the objects themselves, because
// what a checkout gives depends on the user's line-end settings and filters.
func (s snapshot) extract(ctx context.Context, repo repository, commit string) (string, error) {
	blobs, err := repo.blobs(ctx, commit)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(s.files(), 0o777); err != nil {
		return "", err
	}
	root, err := os.OpenRoot(s.files())
	if err != nil {
		return "", err
	}
	defer root.Close()
	var ids, manifest bytes.Buffer
	for _, b := range blobs {
		// Every folder is made before any link, so that no link can stand in for one.
		if err := root.MkdirAll(path.Dir(b.path), 0o777); err != nil {
			return "", err
		}
		fmt.Fprintln(&ids, b.id)
	}
	err = repo.stream(ctx, &ids, []string{"cat-file", "--batch"}, func(stdout io.Reader) error {
		objects := bufio.NewReaderSize(stdout, 64<<10)
		for _, b := range blobs {
			if err := b.extract(root, objects, &manifest); err != nil {
				return fmt.Errorf("%s: %w", b.path, err)
			}
		}
		return nil
	})
	if err != nil {
		return "", err
	}
	return hashManifest(manifest.Bytes()), os.WriteFile(s.manifest(), manifest.Bytes(), 0o444)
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
		if total > maxBytes || len(blobs) == maxFiles {
			return nil, errTooLarge
		}
		blobs = append(blobs, blob{mode: fields[0], id: fields[2], path: name, size: size})
	}
	return blobs, nil
}

// extract consumes b's part of the output of `git cat-file --batch`. It leaves out a link that points
// outside the library and an LFS pointer: using either is then an error, not the wrong content.
func (b blob) extract(root *os.Root, objects *bufio.Reader, manifest io.Writer) error {
	if _, err := objects.ReadString('\n'); err != nil {
		return err
	}
	head, err := objects.Peek(int(min(b.size, maxPointer)))
	if err != nil {
		return err
	}
	start, small := string(head), b.size < maxPointer
	sum := sha256.New()
	content := io.TeeReader(objects, sum)
	keep := true
	switch {
	case b.mode == modeLink:
		keep = small && staysInside(b.path, start)
		if keep {
			if err := root.Symlink(start, b.path); err != nil && linksAreRequired {
				return err
			}
		}
		_, err = io.CopyN(io.Discard, content, b.size)
	case small && strings.HasPrefix(start, "version https://git-lfs.github.com/spec/"):
		keep = false
		_, err = io.CopyN(io.Discard, content, b.size)
	default:
		err = b.write(root, content)
	}
	if err != nil {
		return err
	}
	if keep {
		fmt.Fprintf(manifest, "%s %x %s\x00", b.mode, sum.Sum(nil), b.path)
	}
	_, err = objects.Discard(len("\n"))
	return err
}

func (b blob) write(root *os.Root, content io.Reader) error {
	permissions := fs.FileMode(0o644)
	if b.mode == modeExecutable {
		permissions = 0o755
	}
	file, err := root.OpenFile(b.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, permissions)
	if err != nil {
		return err
	}
	_, err = io.CopyN(file, content, b.size)
	return errors.Join(err, file.Close())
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
