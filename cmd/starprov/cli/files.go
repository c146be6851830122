package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/runtime"
)

// maxInputFile bounds a saved plan or an exported state.
const maxInputFile = 1 << 30

// fileError says that a file could not be used, without the name of the system call.
func fileError(verb, path string, err error) error {
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathError.Err
	}
	return fmt.Errorf("cannot %s %s: %w", verb, path, err)
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// readInput reads a file, or the standard input for "-".
func readInput(ctx context.Context, env *environment, path string) ([]byte, error) {
	return terminal.UnlessInterrupted(ctx, func() ([]byte, error) { return readFileOr(env.stdin, path) })
}

func readFileOr(reader io.Reader, path string) ([]byte, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, fileError("read", path, err)
		}
		defer file.Close()
		reader = file
	}
	data, err := io.ReadAll(io.LimitReader(reader, maxInputFile+1))
	if len(data) > maxInputFile {
		err = errors.New("it is larger than 1 GiB")
	}
	if err != nil {
		return nil, fileError("read", path, err)
	}
	return data, nil
}

// refuseToOverwriteInput catches a flag that took the script, or the state, for the file to write.
func refuseToOverwriteInput(flag, path string) error {
	var what string
	switch {
	case filepath.Ext(path) == scriptSuffix:
		what = "a script's name"
	case isDatabase(path):
		what = "a database"
	default:
		return nil
	}
	return &runtime.Diagnostic{Summary: path + " is " + what + ", and is not written over", Hint: flag + " takes the file to write"}
}

func isDatabase(path string) bool {
	const magic = "SQLite format 3\x00"
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	head, _ := io.ReadAll(io.LimitReader(file, int64(len(magic))))
	return string(head) == magic
}

// writePrivate gives path the content data and mode 0600, wholly or not at all.
func writePrivate(path string, data []byte) error {
	if err := refuseToOverwriteInput("--out", path); err != nil {
		return err
	}
	var err error
	if info, statErr := os.Lstat(path); statErr == nil && !info.Mode().IsRegular() {
		err = writeThrough(path, data)
	} else {
		err = fsutil.Replace(path, data, fsutil.ReplaceOptions{})
	}
	if err != nil {
		return fileError("write", path, err)
	}
	return nil
}

// writeThrough leaves a link, a pipe or a device what it is.
func writeThrough(path string, data []byte) error {
	if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() {
		if err := cmp.Or(os.Chmod(path, 0o600), fsutil.Restrict(path)); err != nil {
			return err
		}
	}
	return os.WriteFile(path, data, 0o600)
}
