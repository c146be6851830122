package madeup

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/argument"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/value"
)

const maxLinks = 40

// node is a file, a folder or a link.
type node struct {
	kind                          fs.FileMode
	mode                          uint32
	owner, group, content, target string
}

// files holds the host's paths. A folder around any of them is there too.
type files map[string]node

// readFiles takes a map of paths to a file's text, or to a map that describes what is there.
func readFiles(given value.Value) (files, error) {
	all := files{}
	for name, v := range given.Fields() {
		if v.Kind() != value.KindMap {
			v = value.Map(value.Field{Key: "content", Value: v})
		}
		n, err := readNode(name, v)
		if err != nil {
			return nil, err
		}
		all[path.Clean(name)] = n
	}
	return all, nil
}

func readNode(name string, given value.Value) (node, error) {
	if err := checkKeys("the file "+name, given, "content", "type", "mode", "owner", "group", "target"); err != nil {
		return node{}, err
	}
	a := argument.NewReader("the file "+name, given)
	n := node{mode: 0o644, content: a.Text("content"), target: a.Text("target"), owner: cmp.Or(a.Scalar("owner"), "root"), group: cmp.Or(a.Scalar("group"), "root")}
	switch kind := a.Text("type"); {
	case n.target != "":
		n.kind, n.mode = fs.ModeSymlink, 0o777
	case kind == "directory":
		n.kind, n.mode = fs.ModeDir, 0o755
	case kind != "" && kind != "file":
		a.Refuse("type", `"file" or "directory"; a link has a target`, a.Get("type"))
	}
	if mode := a.Mode(); mode != nil {
		n.mode = *mode
	}
	return n, a.Err()
}

func (f files) look(name string, follow bool) comm.Answer {
	name = path.Clean(name)
	for range maxLinks {
		n, found := f[name]
		switch {
		case !found && f.isFolder(name):
			return comm.Answer{Exists: true, Type: fs.ModeDir, Mode: 0o755, Owner: "root", Group: "root"}
		case !found:
			return comm.Answer{}
		case !follow || n.kind != fs.ModeSymlink:
			return comm.Answer{Exists: true, Type: n.kind, Mode: n.mode, Owner: n.owner, Group: n.group, Target: n.target, Size: int64(len(n.content)), Content: []byte(n.content)}
		case path.IsAbs(n.target):
			name = path.Clean(n.target)
		default:
			name = path.Join(path.Dir(name), n.target)
		}
	}
	return comm.Answer{Err: fmt.Errorf("more than %d links lead to each other", maxLinks)}
}

func (f files) isFolder(name string) bool {
	for other := range f {
		if strings.HasPrefix(other, name+"/") {
			return true
		}
	}
	return name == "/" || name == "."
}

// write does a file step, and reports whether that changed anything.
func (f files) write(st *steps.Step) (changed bool, err error) {
	a := argument.NewReader(string(st.Kind.Name), st.Arguments)
	entries := comm.Bytes([]byte(a.Text("content")))
	if st.Tree != nil {
		entries = st.Tree.Entries
	}
	for _, entry := range entries {
		name := path.Join(a.Text("destination"), entry.Path)
		old, existed := f[name]
		n := node{kind: entry.Mode.Type(), target: entry.Target, mode: uint32(entry.Mode.Perm())}
		n.owner, n.group = cmp.Or(a.Scalar("owner"), old.owner, "root"), cmp.Or(a.Scalar("group"), old.group, "root")
		if existed && old.kind == n.kind {
			n.mode = old.mode
		}
		if entry.Mode.IsRegular() {
			content, err := steps.ReadEntry(entry)
			if err != nil {
				return changed, err
			}
			n.content = string(content)
			if mode := a.Mode(); mode != nil {
				n.mode = *mode
			} else if a.Get("content").HasSecret() {
				n.mode = 0o600
			}
		}
		changed = changed || n != old && (existed || n.kind != fs.ModeDir || !f.isFolder(name))
		f[name] = n
	}
	return changed, nil
}

// texts returns the text of each regular file.
func (f files) texts() value.Value {
	var fields []value.Field
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if f[name].kind == 0 {
			fields = append(fields, value.Field{Key: name, Value: value.String(f[name].content)})
		}
	}
	return value.Map(fields...)
}
