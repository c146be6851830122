package main

import (
	"context"
	_ "embed"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/runtime"
)

//go:embed embedded/starter.star
var starterScript []byte

func newCommand() command {
	return command{
		name:     "new",
		operands: "[DIR]",
		summary:  "Write a starter main.star that needs no host or account",
		define:   func(*pflag.FlagSet) action { return runNew },
	}
}

func runNew(_ context.Context, con *console, operands []string) error {
	dir, next := ".", "starprov apply"
	if len(operands) == 1 {
		dir, next = operands[0], "starprov apply "+operands[0]
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return fileError("make", dir, err)
	}
	path := filepath.Join(dir, defaultScript)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if errors.Is(err, fs.ErrExist) {
		return &runtime.Diagnostic{Summary: path + " already exists", Hint: "name another folder: starprov new DIR"}
	}
	if err == nil {
		_, err = file.Write(starterScript)
		err = errors.Join(err, file.Close())
	}
	if err != nil {
		return fileError("write", path, err)
	}
	return con.printf("Wrote %s. Run `%s` to try it.\n", path, next)
}
