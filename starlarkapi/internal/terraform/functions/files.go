package functions

import (
	"encoding/base64"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
	"unicode/utf8"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/zclconf/go-cty/cty"
	"github.com/zclconf/go-cty/cty/function"
)

// Files is the only way in which functions reach local files, so that its maker knows all that was
// read. A path may be relative, and has no "~".
type Files interface {
	// Abs returns the absolute form of a path. It reads nothing.
	Abs(path string) string
	// ReadFile returns the exact bytes of a regular file.
	ReadFile(path string) ([]byte, error)
	// Stat follows links. Its error wraps fs.ErrNotExist if nothing is there.
	Stat(path string) (fs.FileInfo, error)
	// Glob returns what [Match] does for the folder dir.
	Glob(dir, pattern string) ([]string, error)
}

// Match returns the slash-separated paths of the regular files in folder that match pattern.
func Match(folder fs.FS, pattern string) ([]string, error) {
	var matches []string
	err := doublestar.GlobWalk(folder, pattern, func(name string, _ fs.DirEntry) error {
		info, err := fs.Stat(folder, name)
		if err == nil && info.Mode().IsRegular() {
			matches = append(matches, name)
		}
		return err
	}, doublestar.WithFailOnIOErrors())
	return matches, err
}

func expandHome(name string) (string, error) {
	rest, found := strings.CutPrefix(name, "~")
	if !found {
		return name, nil
	}
	if rest != "" && rest[0] != '/' && rest[0] != '\\' {
		return "", errors.New("~ stands only for your own home folder")
	}
	home, err := os.UserHomeDir()
	return filepath.Join(home, rest), err
}

// literalAbs takes a "~" for a folder of that name.
func literalAbs(files Files, name string) string {
	if strings.HasPrefix(name, "~") {
		name = "./" + name
	}
	return files.Abs(name)
}

func readBytes(files Files, name string) ([]byte, error) {
	name, err := expandHome(name)
	if err != nil {
		return nil, err
	}
	return files.ReadFile(name)
}

func readText(files Files, name string) (string, error) {
	data, err := readBytes(files, name)
	if err == nil && !utf8.Valid(data) {
		err = fmt.Errorf("%s is not UTF-8 text; filebase64 reads any file", name)
	}
	return string(data), err
}

func fileFunctions(files Files) table {
	all := table{
		"abspath":    transform("path", infallible(func(name string) string { return filepath.ToSlash(literalAbs(files, name)) })),
		"file":       transform("path", func(name string) (string, error) { return readText(files, name) }),
		"fileexists": fileExists(files),
		"fileset":    fileSet(files),
	}
	encodings := digests()
	encodings["base64"] = base64.StdEncoding.EncodeToString
	for name, encode := range encodings {
		all["file"+name] = transform("path", func(name string) (string, error) {
			data, err := readBytes(files, name)
			return encode(data), err
		})
	}
	return all
}

func fileExists(files Files) function.Function {
	return typed(cty.Bool, stringParams("path"), func(args []cty.Value) (cty.Value, error) {
		name, err := expandHome(args[0].AsString())
		if err != nil {
			return cty.NilVal, err
		}
		info, err := files.Stat(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			return cty.False, nil
		case err != nil:
			return cty.NilVal, err
		case !info.Mode().IsRegular():
			return cty.NilVal, fmt.Errorf("%s is there, but is not a regular file", name)
		}
		return cty.True, nil
	})
}

func fileSet(files Files) function.Function {
	return typed(cty.Set(cty.String), stringParams("path", "pattern"), func(args []cty.Value) (cty.Value, error) {
		dir := literalAbs(files, args[0].AsString())
		start, pattern := doublestar.SplitPattern(path.Clean("./" + args[1].AsString()))
		start = filepath.Join(dir, start)
		matches, err := files.Glob(start, pattern)
		if errors.Is(err, doublestar.ErrBadPattern) {
			return cty.NilVal, function.NewArgErrorf(1, "%q is not a pattern; close each [ and {", args[1].AsString())
		}
		if err != nil || len(matches) == 0 {
			return cty.SetValEmpty(cty.String), err
		}
		names := make([]cty.Value, len(matches))
		for i, match := range matches {
			name, err := filepath.Rel(dir, filepath.Join(start, match))
			if err != nil {
				return cty.NilVal, err
			}
			names[i] = cty.StringVal(filepath.ToSlash(name))
		}
		return cty.SetVal(names), nil
	})
}
