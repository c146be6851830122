// Package folders names local paths in a way that is the same in every checkout, so that plans,
// fingerprints and state do not depend on where the script or a library happens to be.
package folders

import (
	"cmp"
	"path/filepath"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/values"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// Folder is a local folder or file whose path differs from one checkout or cache to the next.
type Folder struct {
	Path string
	// Name is the same everywhere: a path from the script's folder, or a library's name and a slash.
	Name string
}

// IsLibrary reports whether the folder is a library's.
func (f Folder) IsLibrary() bool { return strings.HasSuffix(f.Name, "/") }

// Marker stands for the folder in a recorded destroy step.
func (f Folder) Marker() string {
	if f.Name == "." {
		return "${starprov:dir}"
	}
	return "${starprov:dir:" + f.Name + "}"
}

// Set is the folders that have a name. It is immutable.
type Set struct {
	dir string   // the main script's folder
	all []Folder // the longest path first
}

// Of returns the folders of a program: its own, its libraries' and those nearby.
func Of(prog *program.Program) Set {
	all := []Folder{{prog.Dir, "."}}
	for dir, name := range prog.Libraries {
		all = append(all, Folder{dir, name + "/"})
	}
	return Set{dir: prog.Dir}.With(all).WithNearby(prog.NearbyPaths)
}

// With returns the set with more folders.
func (s Set) With(more []Folder) Set {
	all := slices.Concat(s.all, more)
	all = slices.DeleteFunc(all, func(f Folder) bool { return len(f.Path) < 2 })
	slices.SortFunc(all, func(a, b Folder) int { return cmp.Or(len(b.Path)-len(a.Path), cmp.Compare(a.Path, b.Path)) })
	return Set{s.dir, slices.Compact(all)}
}

// WithNearby returns the set with paths outside the script's folder that move with the checkout.
func (s Set) WithNearby(paths []string) Set {
	var near []Folder
	for _, path := range paths {
		if name := s.nearby(path); name != path {
			near = append(near, Folder{path, name})
		}
	}
	return s.With(near)
}

// nearby returns path from the script's folder, as in one repository, unless they share nothing but the root.
func (s Set) nearby(path string) string {
	relative, err := filepath.Rel(s.dir, path)
	if err != nil || strings.Count(relative, "..") >= strings.Count(s.dir, string(filepath.Separator)) {
		return path
	}
	return filepath.ToSlash(relative)
}

// Replace rewrites each folder where it stands in text as a whole path, or as the start of one.
func (s Set) Replace(text string, with func(Folder) string) string { return replace(s.all, text, with) }

// replace rewrites the longest folder that text holds, and the shorter ones in the text around it.
func replace(all []Folder, text string, with func(Folder) string) string {
	first := slices.IndexFunc(all, func(f Folder) bool { return strings.Contains(text, f.Path) })
	if first < 0 {
		return text
	}
	longest, shorter := all[first], all[first+1:]
	var out strings.Builder
	written, searched := 0, 0
	for {
		offset := strings.Index(text[searched:], longest.Path)
		if offset < 0 {
			return out.String() + replace(shorter, text[written:], with)
		}
		start := searched + offset
		searched = start + len(longest.Path)
		if !inName(text, start-1) && !inName(text, searched) {
			out.WriteString(replace(shorter, text[written:start], with) + with(longest))
			written = searched
		}
	}
}

// inName reports whether text has a byte at i that could be part of a file's name.
func inName(text string, i int) bool {
	if i < 0 || i >= len(text) {
		return false
	}
	b := text[i]
	return b >= 0x80 || b == '_' || b == '-' || b == '.' || '0' <= b && b <= '9' || 'a' <= b && b <= 'z' || 'A' <= b && b <= 'Z'
}

// Named returns text with each folder's name in place of its path.
func (s Set) Named(text string) string {
	return s.Replace(text, func(f Folder) string { return f.Name })
}

// Portable returns a name for path that is the same in every checkout, if there is one.
func (s Set) Portable(path string) string {
	if named := s.Named(path); named != path {
		return strings.TrimPrefix(filepath.ToSlash(named), "./")
	}
	return s.nearby(path)
}

// PortablePaths returns v with each path in it replaced by its portable name.
func (s Set) PortablePaths(v value.Value) value.Value {
	switch {
	case v.Kind() == value.KindPath:
		return value.String(s.Portable(v.AsString())).SecretLike(v)
	case value.HasPath(v):
		return values.MapItems(v, s.PortablePaths)
	}
	return v
}

// Relocated returns a recorded folder as this run finds it. A library's recorded copy comes first,
// since the one that the script loads now may be of another commit.
func (s Set) Relocated(recorded Folder) Folder {
	if !recorded.IsLibrary() {
		return Folder{filepath.Join(s.dir, recorded.Name), recorded.Name}
	}
	loaded := slices.IndexFunc(s.all, func(f Folder) bool { return f.Name == recorded.Name })
	if loaded >= 0 && IsMissing(recorded.Path) {
		return s.all[loaded]
	}
	return recorded
}
