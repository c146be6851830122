package posix

import (
	"context"
	"errors"
	"io/fs"
	"path"
	"strings"

	"github.com/starprov/starprov/comm"
)

var errGarbled = errors.New("the host's list of files is not understood")

// listEntry is one name in a folder on the machine.
type listEntry struct {
	path     string
	kind     fs.FileMode
	excluded bool
}

// listScript starts no program, and so is the same everywhere.
const listScript = `sp_list() {
	for d; do
		[ -r "$d" ] && [ -x "$d" ] || { printf '%s: Permission denied\n' "$d" >&2; exit 1; }
		for f in "$d"/* "$d"/.[!.]* "$d"/..?*; do
			if [ -L "$f" ]; then k=l; elif [ -d "$f" ]; then k=d; elif [ -f "$f" ]; then k=-; elif [ -e "$f" ]; then k=p; else continue; fi
			printf '%s%s\000' $k "$f"
		done
	done
}`

// list returns all that root holds, each folder before its content. It takes a round trip for each
// level, and so never enters a folder that is excluded.
func (sh *shell) list(ctx context.Context, root string, exclude []string) ([]listEntry, error) {
	var items []listEntry
	for level := []string{"."}; len(level) > 0; {
		var s script
		s.add("%s\n%s", enter(root), listScript)
		s.each("sp_list {}", level)
		answer, err := sh.ask(ctx, s.String())
		if err != nil {
			return nil, err
		}
		level = nil
		for record := range strings.SplitSeq(answer, "\x00") {
			if record == "" {
				continue
			}
			name, ok := strings.CutPrefix(record[1:], "./")
			if !ok || path.Clean("/"+name) != "/"+name || name == "" || len(items) == maxItems {
				return nil, listError(len(items))
			}
			it := listEntry{name, kindOf(record[0]), comm.Excluded(exclude, name)}
			items = append(items, it)
			if it.kind.IsDir() && !it.excluded {
				level = append(level, record[1:])
			}
		}
	}
	return items, nil
}

// maxItems bounds a listing, which a host could otherwise make endless.
const maxItems = 1_000_000

func listError(count int) error {
	if count == maxItems {
		return comm.WithHint(errors.New("the folder on the host holds more than a million names"), "leave some out with exclude")
	}
	return errGarbled
}
