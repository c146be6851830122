package starlarkapi

import (
	"go.starlark.net/syntax"

	"github.com/starprov/starprov/starlarkapi/internal/source"
)

// FileOptions returns the dialect of Starlark that scripts are written in.
func FileOptions() *syntax.FileOptions {
	return source.FileOptions()
}

// Parse decodes a script as [DecodeText] does, and parses it with its comments, within the limits on
// size and nesting. name is for positions. Its error is a *[runtime.Diagnostic].
func Parse(name string, content []byte) (text string, file *syntax.File, err error) {
	return source.Parse(name, content)
}

// DecodeText returns the text of a file, however an editor saved it: as UTF-8, with or without a byte
// order mark, or as UTF-16 with one, and with CRLF line ends, which become LF. Anything else, a NUL
// included, gives a *[runtime.Diagnostic] whose Pos lacks only the File.
func DecodeText(data []byte) (string, error) {
	return source.DecodeText(data)
}

// ProjectRoot returns the nearest folder around a file that has a main.star, a lock file or a .git, or
// else the file's own. For a test, that is where "//" starts and where its libraries are pinned.
func ProjectRoot(file string) string {
	return source.ProjectRoot(file)
}
