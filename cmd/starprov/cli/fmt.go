package cli

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starprov/starprov/cmd/starprov/internal/terminal"
	"github.com/starprov/starprov/starlarkapi/format"
)

func fmtCommand() command {
	return command{
		name:     "fmt",
		operands: "[PATH...]",
		summary:  "Format scripts, and list those that changed",
		details:  "A folder stands for all the .star files in it, and - for the standard input.",
		define:   defineFmt,
	}
}

func defineFmt(flags *pflag.FlagSet) action {
	check := flags.Bool("check", false, "change nothing, and exit with 1 if a script is not formatted")
	return func(ctx context.Context, env *environment, operands []string) error {
		if len(operands) == 0 {
			operands = []string{"."}
		}
		paths, failure := findScripts(operands)
		unformatted := false
		for _, path := range paths {
			if ctx.Err() != nil {
				return ctx.Err()
			}
			differs, err := formatScript(ctx, env, path, *check)
			unformatted, failure = unformatted || differs, errors.Join(failure, err)
		}
		if failure == nil && unformatted && *check {
			return exitStatus(statusError)
		}
		return failure
	}
}

// findScripts replaces each folder with its scripts. It enters no hidden folder and follows no link.
func findScripts(operands []string) (paths []string, failure error) {
	for _, operand := range operands {
		if info, err := os.Stat(operand); err != nil || !info.IsDir() || operand == "-" {
			paths = append(paths, filepath.Clean(operand))
			continue
		}
		_ = fs.WalkDir(os.DirFS(operand), ".", func(name string, entry fs.DirEntry, err error) error {
			switch path := filepath.Join(operand, name); {
			case err != nil:
				failure = errors.Join(failure, fileError("read", path, err))
			case entry.IsDir() && name != "." && strings.HasPrefix(entry.Name(), "."):
				return fs.SkipDir
			case entry.Type().IsRegular() && filepath.Ext(name) == scriptSuffix:
				paths = append(paths, path)
			}
			return nil
		})
	}
	slices.Sort(paths)
	return slices.Compact(paths), failure
}

func formatScript(ctx context.Context, env *environment, path string, check bool) (differs bool, err error) {
	before, err := readInput(ctx, env, path)
	if err != nil {
		return false, err
	}
	after, err := format.Source(filepath.ToSlash(path), before)
	switch {
	case err != nil:
		return false, err
	case path == "-" && !check:
		return false, env.printf("%s", after)
	case bytes.Equal(before, after):
		return false, nil
	case !check:
		if err := overwrite(path, before, after); err != nil {
			return true, fileError("write", path, err)
		}
	}
	return true, env.printf("%s\n", terminal.EscapeLines(path))
}

// overwrite keeps the file's owner, mode and links. It frees no space before the new text is
// written, so on a full disk the old one can be put back.
func overwrite(path string, before, after []byte) error {
	file, err := os.OpenFile(path, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	_, err = file.Write(after)
	if err != nil {
		_, _ = file.WriteAt(before, 0) // the first error is the one to report
		after = before
	}
	return errors.Join(err, file.Truncate(int64(len(after))), file.Close())
}
