package hostview

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/steps"
)

// maxLinks bounds the links on the way to one path, as the kernel does.
const maxLinks = 40

// Access is a [View] as one step has it: through a login, as a user.
type Access struct {
	view  *View
	login *Login
	user  *user
	trace *Trace
}

// As returns the view for a step that runs as sudo, or as the login if that is empty. It notes in trace
// all that is done through it.
func (v *View) As(login *Login, sudo string, trace *Trace) Access {
	return Access{v, login, login.user(sudo), trace}
}

// place is a path with no link, . or .. in it, and what is there.
type place struct {
	path string
	node Node
	// name is the path as the step has it.
	name string
	// above holds the folders on the way, from the root.
	above []place
	// isBlocked says that a file or a broken link stands where a folder on the way should be.
	isBlocked bool
}

func (p place) parent() place {
	parent := p.above[len(p.above)-1]
	parent.above = p.above[:len(p.above)-1]
	parent.name = parent.path
	return parent
}

// IsWindows reports whether the machine has Windows's paths and rights.
func (a Access) IsWindows() bool { return a.login.Platform == comm.Windows }

func (a Access) key(name string) string {
	if a.IsWindows() {
		return strings.ToUpper(name)
	}
	return name
}

var windowsRoot = regexp.MustCompile(`^([A-Za-z]:|//[^/]+/[^/]+)`)

// split returns the root that an absolute path starts at, or "" for a relative one, and the names after that.
func (a Access) split(name string) (root string, parts []string) {
	if a.IsWindows() {
		name = strings.ReplaceAll(name, `\`, "/")
		root = windowsRoot.FindString(name)
		name = name[len(root):]
	}
	if root != "" || strings.HasPrefix(name, "/") {
		root += "/"
	}
	return root, slices.DeleteFunc(strings.Split(name, "/"), func(part string) bool { return part == "" || part == "." })
}

// absolute splits a path as a step has it.
func (a Access) absolute(ctx context.Context, name string) (root string, parts []string, err error) {
	if name == "" || strings.ContainsRune(name, 0) {
		return "", nil, errors.New("a path is empty, or holds a NUL character")
	}
	root, parts = a.split(name)
	if root != "" && (root != "/" || !a.IsWindows()) {
		return root, parts, nil
	}
	if a.user.home == "" && a.user.err == nil {
		a.user.isWanted = true
		if err := a.login.await(ctx); err != nil {
			return "", nil, err
		}
	}
	homeRoot, home := a.split(a.user.home)
	if root != "" {
		return homeRoot, parts, a.user.err
	}
	if name[0] == '~' && parts[0] == "~" {
		parts = parts[1:]
	}
	return homeRoot, append(home, parts...), a.user.err
}

func join(folder, name string) string { return strings.TrimSuffix(folder, "/") + "/" + name }

// find follows a path through the view. want says what to learn of the host if the last name is still its own.
func (a Access) find(ctx context.Context, name string, follow bool, want comm.Question) (place, error) {
	root, parts, err := a.absolute(ctx, name)
	if err != nil {
		return place{}, err
	}
	a.expect(root, parts, want)
	at, err := a.root(ctx, root, parts, want)
	// ownParts counts those of parts that are the step's own, and come from no link.
	for links, ownParts := 0, len(parts); err == nil && len(parts) > 0; {
		part, isOwn := parts[0], len(parts) <= ownParts
		parts = parts[1:]
		ownParts = min(ownParts, len(parts))
		switch {
		case part == ".." && !at.node.IsDir():
			return place{}, &UnknownError{name + " leads through a folder that is not there yet"}
		case part == ".." && len(at.above) > 0:
			at = at.parent()
			continue
		case part == "..":
			continue
		}
		var next place
		next, err = a.child(ctx, at, part, wantIf(len(parts) == 0, want))
		if err != nil || !next.node.IsLink() || len(parts) == 0 && !follow {
			at = next
			at.isBlocked = at.isBlocked || !isOwn && !at.node.Exists
			continue
		}
		links++
		if links > maxLinks {
			return place{}, fmt.Errorf("%s leads through too many links", name)
		}
		targetRoot, target := a.split(next.node.Target)
		parts = append(target, parts...)
		if targetRoot != "" {
			at, err = a.root(ctx, targetRoot, parts, want)
		}
		if err == nil || errors.Is(err, ErrPending) {
			a.expect(at.path, parts, want)
		}
	}
	if err != nil {
		return place{}, err
	}
	at.name = name
	at.node, err = a.complete(ctx, at, want)
	return at, err
}

func wantIf(isLast bool, want comm.Question) comm.Question {
	if isLast {
		return want
	}
	return comm.Question{}
}

// expect queues the questions that a path will call for if it has no link in it.
func (a Access) expect(folder string, parts []string, want comm.Question) {
	for i, part := range parts {
		known, wasSeen := a.user.seen[a.key(folder)]
		_, isChanged := a.view.changed[a.key(folder)]
		if wasSeen && !known.answer.Type.IsDir() || isChanged && a.view.changed[a.key(folder)].isNew || a.user.err != nil {
			return
		}
		if part == ".." {
			folder = path.Dir(folder)
			continue
		}
		folder = join(folder, part)
		question := wantIf(i == len(parts)-1, want)
		question.Path = folder
		if _, isChanged := a.view.changed[a.key(folder)]; !isChanged {
			a.user.enqueue(a.key(folder), question)
		}
	}
}

func (a Access) root(ctx context.Context, root string, parts []string, want comm.Question) (place, error) {
	node, err := a.at(ctx, root, wantIf(len(parts) == 0, want))
	return place{path: root, node: node}, err
}

// child returns what is in a folder under a name, without following it.
func (a Access) child(ctx context.Context, folder place, name string, want comm.Question) (_ place, err error) {
	child := place{
		path:      join(folder.path, name),
		name:      join(folder.name, name),
		above:     append(slices.Clip(folder.above), place{path: folder.path, node: folder.node}),
		isBlocked: folder.isBlocked || folder.node.Exists && !folder.node.IsDir(),
	}
	if folder.node.isForeseen && folder.node.IsDir() && !folder.node.allows(a.user.account, maySearch) {
		a.trace.doubt(folder.path + " may be closed to this user by then")
	}
	_, isChanged := a.view.changed[a.key(child.path)]
	if !folder.node.IsDir() || folder.node.isNew && !isChanged {
		a.trace.Seen = append(a.trace.Seen, a.key(child.path))
		return child, nil
	}
	child.node, err = a.at(ctx, child.path, want)
	return child, err
}

// at returns what is at a path whose folder exists.
func (a Access) at(ctx context.Context, name string, want comm.Question) (Node, error) {
	key := a.key(name)
	a.trace.Seen = append(a.trace.Seen, key)
	node, isChanged := a.view.changed[key]
	switch {
	case !isChanged:
		return a.onHost(ctx, name, want)
	case node.isUnknown:
		return Node{}, &UnknownError{node.doubt}
	}
	a.trace.doubt(node.doubt)
	return node, nil
}

// onHost returns what the host has at a path now.
func (a Access) onHost(ctx context.Context, name string, want comm.Question) (Node, error) {
	key := a.key(name)
	want.Path = name
	if a.user.err == nil && a.user.enqueue(key, want) {
		if err := a.login.await(ctx); err != nil {
			return Node{}, err
		}
	}
	if a.user.err != nil {
		return Node{}, a.user.err
	}
	answer := a.user.seen[key].answer
	if !answer.Exists && answer.Err != nil {
		return Node{}, answer.Err
	}
	return nodeOf(answer), nil
}

// complete returns a place's node with what want asks for, as far as that can be had.
func (a Access) complete(ctx context.Context, at place, want comm.Question) (Node, error) {
	node := at.node
	opens := node.IsFile() && (want.Read > 0 || want.Digest) || node.IsDir() && want.List
	if !opens {
		return node, nil
	}
	if node.isForeseen && !node.allows(a.user.account, mayRead) {
		a.trace.doubt(at.path + " may be closed to this user by then")
	}
	switch {
	case node.entry != nil && want.Read > 0:
		return node.withText()
	case node.entry != nil || node.isNew:
		return node, nil
	}
	hosts, err := a.onHost(ctx, at.path, want)
	node.Sum = hosts.Sum
	node.Text = hosts.Text
	node.tooLarge = hosts.tooLarge
	node.names = hosts.names
	node.err = hosts.err
	if node.err != nil && node.isForeseen {
		a.trace.doubt(at.path + " is closed to this user now")
	}
	return node, err
}

// withText reads the content that a step will write.
func (n Node) withText() (Node, error) {
	n.tooLarge = n.Size > steps.MaxRead
	if n.tooLarge || n.Text != nil {
		return n, nil
	}
	content, err := n.entry.Open()
	if err != nil {
		return n, err
	}
	defer content.Close()
	n.Text, err = io.ReadAll(io.NewSectionReader(content, 0, n.Size))
	return n, err
}

// names returns the names in a folder, sorted.
func (a Access) names(ctx context.Context, folder place) ([]string, error) {
	node, err := a.complete(ctx, folder, comm.Question{List: true})
	if err != nil || node.err != nil {
		return nil, errors.Join(err, node.err)
	}
	key := a.key(folder.path)
	a.trace.Seen = append(a.trace.Seen, ListingOf(join(key, "*")))
	a.trace.doubt(a.view.unlisted[key])
	names := map[string]string{}
	for _, name := range node.names {
		names[a.key(name)] = name
	}
	for changedKey, changed := range a.view.changed {
		switch name := path.Base(changedKey); {
		case join(key, name) != changedKey:
		case !changed.Exists && changed.doubt == "":
			delete(names, name)
		case names[name] == "":
			names[name] = name
		}
	}
	return slices.Sorted(maps.Values(names)), nil
}

// ListingOf returns what stands in [Trace.Seen] for the names in the folder that holds the path with that key.
func ListingOf(key string) string { return path.Dir(key) + "/." }

// Stat describes a path without following a last link.
func (a Access) Stat(ctx context.Context, name string) (comm.Answer, error) {
	at, err := a.find(ctx, name, false, comm.Question{})
	node := at.node
	if node.isVague || node.isForeseen && node.Exists && !a.IsWindows() && (node.Owner.Name == "" || node.Group.Name == "") {
		a.trace.doubt("the mode or the owner of " + name + " is not known until apply")
	}
	node.err = nil // it is about the content
	return node.answer(), err
}

// Exists reports whether a path leads to anything.
func (a Access) Exists(ctx context.Context, name string) (bool, error) {
	at, err := a.find(ctx, name, true, comm.Question{})
	return at.node.Exists, err
}

// Digest describes what a path leads to, with its Sum if that is a regular file.
func (a Access) Digest(ctx context.Context, name string) (Node, error) {
	at, err := a.find(ctx, name, true, comm.Question{Digest: true})
	if err == nil && at.node.IsFile() && at.node.Sum == nil {
		err = at.node.err
	}
	return at.node, err
}

// Read describes what a path leads to, with its content if that is a regular file.
func (a Access) Read(ctx context.Context, name string) (comm.Answer, error) {
	at, err := a.find(ctx, name, true, comm.Question{Read: steps.MaxRead})
	return at.node.answer(), err
}

// Excuse says that a command edits what a path or a glob names, so that how it ends up cannot be told.
// It reports whether a step has changed any of that.
func (a Access) Excuse(ctx context.Context, pattern string, onlyAttributes bool) (bool, error) {
	folder, last := path.Split(strings.TrimRight(pattern, "/"))
	if last == "" || last == "." || last == ".." {
		folder, last = pattern, ""
	}
	at, err := a.find(ctx, folder+".", true, comm.Question{})
	if err != nil {
		return false, err
	}
	e := excuse{a.key(path.Join(at.path, last)), onlyAttributes}
	a.view.excuses = append(a.view.excuses, e)
	return slices.ContainsFunc(slices.Collect(maps.Keys(a.view.changed)), e.covers), nil
}
