package main

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"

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

// readInput reads a file, or the standard input for "-".
func readInput(con *console, path string) ([]byte, error) {
	reader := con.stdin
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

// writePrivate gives path the content data and mode 0600, wholly or not at all.
func writePrivate(path string, data []byte) error {
	if filepath.Ext(path) == ".star" {
		return &runtime.Diagnostic{Summary: path + " is a script's name, and is not written over", Hint: "--out takes the file to write"}
	}
	var err error
	if info, statErr := os.Lstat(path); statErr == nil && !info.Mode().IsRegular() {
		err = os.WriteFile(path, data, 0o600) // a link, a pipe or a device stays what it is
	} else {
		err = replaceFile(path, data)
	}
	if err != nil {
		return fileError("write", path, err)
	}
	return nil
}

func replaceFile(path string, data []byte) error {
	draft, err := os.CreateTemp(filepath.Dir(path), ".starprov-draft-")
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	if _, err = draft.Write(data); err == nil {
		err = draft.Sync()
	}
	if closeErr := draft.Close(); err == nil {
		err = closeErr
	}
	if err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
