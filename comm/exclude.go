package comm

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/starprov/starprov/internal/fsutil"
	"github.com/starprov/starprov/internal/lazyre"
)

// OwnFolder is the name of the folder beside a script that holds its state, keys and logs. It is
// no part of the folder around it: that would publish secrets, and change with every run.
const OwnFolder = fsutil.OwnFolder

// Excluded reports whether a pattern matches the slash-separated relative path or a folder above
// it. A pattern with no inner slash matches a name at any depth, and ** crosses folders.
func Excluded(patterns []string, relative string) bool {
	for _, pattern := range patterns {
		if isAnchored(pattern) {
			pattern = strings.TrimPrefix(path.Clean(pattern), "/")
		} else {
			pattern = "**/" + path.Clean(pattern)
		}
		for at := relative; at != "." && at != "/"; at = path.Dir(at) {
			if doublestar.MatchUnvalidated(pattern, at) {
				return true
			}
		}
	}
	return false
}

func isAnchored(pattern string) bool { return strings.Contains(strings.TrimRight(pattern, "/"), "/") }

var (
	absolutePath   = lazyre.New(`^(/|~(/|$)|[A-Za-z]:/)`)
	windowsSlash   = lazyre.New(`^(\\.|[^\\])*\\[\pL\pN_]`)
	starsInOneName = lazyre.New(`[^/{,]\*\*|\*\*[^/},]`)
)

// CheckExclude refuses a pattern that would not match what its writer means, in the folder at the
// slash-separated path root. Passed over, it would let a secret be copied or data be deleted.
func CheckExclude(patterns []string, root string) error {
	root = path.Clean(root)
	for _, pattern := range patterns {
		var problem, hint string
		switch rest, isBelow := strings.CutPrefix(path.Clean(pattern), root+"/"); {
		case windowsSlash().MatchString(pattern):
			problem = "has a backslash in a path"
			hint = "separate folders with /, on Windows too"
		case !doublestar.ValidatePattern(pattern):
			problem = "is not a valid glob"
			hint = `close each [ and {, or write \\[ and \\{ for those characters`
		case strings.HasPrefix(pattern, "!"):
			problem = "starts with !, but a pattern cannot bring a name back"
			hint = `list only what to leave out; a name that starts with ! is written \\!`
		case isAnchored(pattern) && starsInOneName().MatchString(pattern):
			problem = "has ** inside a name, where it crosses no folders"
			hint = `write it between slashes, as in "logs/**/*.log"`
		case slices.Contains(strings.Split(pattern, "/"), ".."):
			problem = "has .. in it"
			hint = "a pattern starts inside the folder that is copied"
		case isBelow && absolutePath().MatchString(root):
			problem = "is a full path, but a pattern starts inside the folder that is copied"
			hint = fmt.Sprintf("write %q; for a subfolder that has the folder's own name, start with ./", "./"+rest)
		default:
			continue
		}
		return WithHint(fmt.Errorf("exclude %q %s", pattern, problem), hint)
	}
	return nil
}
