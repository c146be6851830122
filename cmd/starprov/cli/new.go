package cli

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
		details:  "A name that ends in .star is taken as the script's own.",
		define:   func(*pflag.FlagSet) action { return runNew },
	}
}

func runNew(_ context.Context, env *environment, operands []string) error {
	path, next := defaultScript, "starprov apply"
	if len(operands) == 1 {
		path = operands[0]
		next += " " + operands[0]
		if filepath.Ext(path) != scriptSuffix {
			path = filepath.Join(path, defaultScript)
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return fileError("make", filepath.Dir(path), err)
	}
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
	return env.printf("Wrote %s. Run `%s` to try it.\n", path, next)
}
