package install

import (
	"archive/zip"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

const (
	largestPackage = 8 << 30
	mostFiles      = 10_000
)

// unpack replaces a reserved folder with an archive's files. The folder is never there in part.
func unpack(ctx context.Context, archive, folder string) error {
	staging := folder + ".new"
	defer os.RemoveAll(staging)
	err := os.RemoveAll(staging) // left by a run that was killed
	if err == nil {
		err = extract(ctx, archive, staging)
	}
	if err == nil {
		err = os.RemoveAll(folder)
	}
	if err == nil {
		err = os.Rename(staging, folder)
	}
	if err != nil {
		return fmt.Errorf("cannot unpack %s: %w", archive, err)
	}
	return nil
}

func extract(ctx context.Context, archive, folder string) error {
	reader, err := zip.OpenReader(archive)
	if err != nil {
		return err
	}
	defer reader.Close()
	var size uint64
	for _, entry := range reader.File {
		// The zip reader holds each entry to its stated size.
		size += min(entry.UncompressedSize64, largestPackage+1)
		if size > largestPackage || len(reader.File) > mostFiles {
			return errors.New("it holds more than 8 GiB or 10,000 files")
		}
		if !filepath.IsLocal(entry.Name) || !entry.Mode().IsRegular() && !entry.Mode().IsDir() {
			return fmt.Errorf("%q is not a plain file inside it", entry.Name)
		}
	}
	if err := os.Mkdir(folder, 0o755); err != nil {
		return err
	}
	for _, entry := range reader.File {
		if entry.Mode().IsDir() {
			continue
		}
		if err := extractFile(ctx, entry, filepath.Join(folder, entry.Name)); err != nil {
			return err
		}
	}
	return nil
}

func extractFile(ctx context.Context, entry *zip.File, path string) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	content, err := entry.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	// An archive that was made on Windows does not say which file is the program. Of two entries
	// with one name, the later wins.
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_TRUNC, 0o755)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, cancellable{ctx, content})
	return errors.Join(err, file.Close())
}
