package engine

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/codec"
	"github.com/starprov/starprov/runtime/program"
)

// folder is a local folder or file whose path differs from one checkout or cache to the next.
type folder struct {
	path string
	// name is the same everywhere: a path from the script's folder, or a library's name and a slash.
	name string
}

func (f folder) isLibrary() bool { return strings.HasSuffix(f.name, "/") }

// folders names paths for plans and fingerprints. The longest path comes first.
type folders []folder

func foldersOf(prog *program.Program) folders {
	all := []folder{{prog.Dir, "."}}
	for dir, name := range prog.Libraries {
		all = append(all, folder{dir, name + "/"})
	}
	return folders{}.with(append(all, foldersNearby(prog.Dir, prog.NearbyPaths)...))
}

func foldersNearby(dir string, paths []string) (near []folder) {
	for _, path := range paths {
		if name := nearby(dir, path); name != path {
			near = append(near, folder{path, name})
		}
	}
	return near
}

// nearby returns path from dir, as in one repository, unless they share nothing but the root.
func nearby(dir, path string) string {
	if relative, err := filepath.Rel(dir, path); err == nil && strings.Count(relative, "..") < strings.Count(dir, string(filepath.Separator)) {
		return filepath.ToSlash(relative)
	}
	return path
}

func (all folders) with(more []folder) folders {
	all = slices.DeleteFunc(slices.Concat(all, more), func(f folder) bool { return len(f.path) < 2 })
	slices.SortFunc(all, func(a, b folder) int { return cmp.Or(len(b.path)-len(a.path), cmp.Compare(a.path, b.path)) })
	return slices.Compact(all)
}

// replace rewrites each folder where it stands in text as a whole path, or as the start of one.
func (all folders) replace(text string, with func(folder) string) string {
	first := slices.IndexFunc(all, func(f folder) bool { return strings.Contains(text, f.path) })
	if first < 0 {
		return text
	}
	var out strings.Builder
	found, rest, from := all[first], all[first+1:], 0
	for at := 0; ; {
		offset := strings.Index(text[at:], found.path)
		if offset < 0 {
			return out.String() + rest.replace(text[from:], with)
		}
		start := at + offset
		if at = start + len(found.path); (start == 0 || !inName(text[start-1])) && (at == len(text) || !inName(text[at])) {
			out.WriteString(rest.replace(text[from:start], with) + with(found))
			from = at
		}
	}
}

func inName(b byte) bool {
	return b >= 0x80 || b == '_' || b == '-' || b == '.' || '0' <= b && b <= '9' || 'a' <= b|0x20 && b|0x20 <= 'z'
}

// named returns text with each folder's name in place of its path.
func (all folders) named(text string) string {
	return all.replace(text, func(f folder) string { return f.name })
}

// portable returns a name for path that is the same in every checkout, if there is one.
func (all folders) portable(dir, path string) string {
	if named := all.named(path); named != path {
		return strings.TrimPrefix(filepath.ToSlash(named), "./")
	}
	return nearby(dir, path)
}

func (s *session) portablePath(path string) string { return s.folders.portable(s.program.Dir, path) }

// localPath makes a path on this machine absolute. An empty one stays so.
func (s *session) localPath(path string) string {
	if path == "" {
		return ""
	}
	return codec.AbsoluteFrom(s.program.Dir, fromHome(path))
}

func startsAtHome(path string) bool { return strings.HasPrefix(filepath.ToSlash(path)+"/", "~/") }

// fromHome puts the user's home folder in place of a leading ~.
func fromHome(path string) string {
	if startsAtHome(path) {
		if home, err := os.UserHomeDir(); err == nil {
			return filepath.Join(home, path[1:])
		}
	}
	return path
}

// marker stands for the folder in a recorded destroy step.
func (f folder) marker() string {
	if f.name == "." {
		return "${starprov:dir}"
	}
	return "${starprov:dir:" + f.name + "}"
}

// relocated returns a recorded folder as this run finds it. A library's recorded copy comes first,
// since the one that the script loads now may be of another commit.
func (s *session) relocated(f folder) folder {
	if !f.isLibrary() {
		f.path = filepath.Join(s.program.Dir, f.name)
	} else if i := slices.IndexFunc(s.folders, func(now folder) bool { return now.name == f.name }); i >= 0 && isMissing(f.path) {
		return s.folders[i]
	}
	return f
}
