package hostview

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"runtime"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/internal/steps"
)

const (
	// MaxDiffed is the size up to which a file's old and new text are read for a diff.
	MaxDiffed = 256 << 10
	// maxDiffs bounds the files of one folder whose text is read.
	maxDiffs = 50
)

// upload foresees one [comm.Conn.Upload]. It decides as the connections do.
type upload struct {
	Access
	comm.Upload
	// places holds where each entry goes, by the entry's path.
	places map[string]place
	diffs  int
}

// Upload foresees a copy to the machine.
func (a Access) Upload(ctx context.Context, up comm.Upload) error {
	u := &upload{Access: a, Upload: up, places: map[string]place{}}
	root, err := u.findRoot(ctx)
	if err != nil {
		return err
	}
	if root.node.IsDir() {
		for _, entry := range up.Entries[1:] {
			a.expect(root.path, strings.Split(entry.Path, "/"), comm.Question{Digest: entry.Mode.IsRegular(), List: up.Delete})
		}
	}
	if up.Delete && root.node.IsDir() {
		if err := u.removeUnwanted(ctx, root); err != nil {
			return err
		}
	}
	root, err = a.withParents(root)
	if err != nil {
		return err
	}
	u.places["."], err = u.put(ctx, root, up.Entries[0])
	if err != nil {
		return err
	}
	return each(up.Entries[1:], func(entry comm.Entry) error {
		folder, isThere := u.places[path.Dir(entry.Path)]
		if !isThere {
			return ErrPending
		}
		at, err := a.child(ctx, folder, path.Base(entry.Path), comm.Question{Digest: entry.Mode.IsRegular()})
		if err == nil {
			at, err = u.put(ctx, at, entry)
		}
		if err == nil && entry.Mode.IsDir() {
			u.places[entry.Path] = at
		}
		return err
	})
}

// findRoot follows a link at the destination only if that leads to a folder.
func (u *upload) findRoot(ctx context.Context) (place, error) {
	first := u.Entries[0]
	want := comm.Question{List: u.Delete}
	if first.Mode.IsRegular() && first.Size <= MaxDiffed {
		want.Read = steps.MaxRead
	} else if first.Mode.IsRegular() {
		want.Digest = true
	}
	root, err := u.find(ctx, u.Destination, false, want)
	if err != nil || !root.node.IsLink() {
		return root, err
	}
	led, err := u.find(ctx, u.Destination, true, comm.Question{List: u.Delete})
	if err != nil || led.node.IsDir() {
		return led, err
	}
	return root, nil
}

// UploadUnknown foresees the upload of a file or a folder whose content is not known.
func (a Access) UploadUnknown(ctx context.Context, destination, cause string) error {
	at, err := a.find(ctx, destination, false, comm.Question{})
	if err == nil && at.node.IsLink() {
		err = &UnknownError{cause}
	}
	if err == nil {
		at, err = a.withParents(at)
	}
	if err == nil {
		a.view.put(a.key(at.path), at.node, Node{Exists: true, isUnknown: true, doubt: cause})
		a.trace.Changes = append(a.trace.Changes, Change{Key: a.key(at.path), Name: at.name, Before: at.node, After: at.node})
	}
	return err
}

// AddUnknownName says that the folder which holds the path with that key gets a name that cannot be foreseen.
func (v *View) AddUnknownName(key, cause string) {
	if v.unlisted == nil {
		v.unlisted = map[string]string{}
	}
	v.unlisted[path.Dir(key)] = cause
}

func (u *upload) removeUnwanted(ctx context.Context, root place) error {
	wanted := map[string]fs.FileMode{}
	for _, entry := range u.Entries {
		wanted[u.key(entry.Path)] = entry.Mode
	}
	exclude := append(slices.Clip(u.Exclude), comm.OwnFolder)
	for _, pattern := range exclude {
		exclude = append(exclude, u.key(pattern))
	}
	isExcluded := func(relative string) bool {
		return comm.Excluded(exclude, relative) || comm.Excluded(exclude, u.key(relative))
	}
	var clean func(folder place, prefix string) error
	clean = func(folder place, prefix string) error {
		names, err := u.names(ctx, folder)
		if err != nil {
			return err
		}
		return each(names, func(name string) error {
			if isExcluded(prefix + name) {
				return nil
			}
			at, err := u.child(ctx, folder, name, comm.Question{List: true, Digest: true})
			switch mode, isWanted := wanted[u.key(prefix+name)]; {
			case err != nil:
			case !isWanted || conflicts(at.node, mode):
				_, err = u.remove(ctx, at, prefix+name, isExcluded)
			case at.node.IsDir():
				err = clean(at, prefix+name+"/")
			}
			return err
		})
	}
	return clean(root, "")
}

func conflicts(old Node, wanted fs.FileMode) bool {
	return old.Exists && (old.IsDir() != wanted.IsDir() || old.Type == fs.ModeIrregular)
}

// put foresees one entry, at a place whose folder exists.
func (u *upload) put(ctx context.Context, at place, entry comm.Entry) (_ place, err error) {
	if conflicts(at.node, entry.Mode) {
		wanted := Node{Exists: true, Type: entry.Mode.Type()}
		return at, comm.WithHint(fmt.Errorf("%s is a %s on the host, where a %s is to go", at.name, at.node.Kind(), wanted.Kind()), "remove it first")
	}
	if at.node.IsFile() && at.node.Sum == nil {
		at.node, err = u.complete(ctx, at, comm.Question{Digest: true})
	}
	if err == nil && at.node.IsFile() && at.node.Sum == nil && at.node.Size == entry.Size {
		err = at.node.err
	}
	if err != nil {
		return at, err
	}
	content := Node{Exists: true, Type: entry.Mode.Type(), Size: entry.Size, Target: entry.Target}
	if content.IsFile() {
		content.Sum = &entry.SHA256
	}
	if at.node.SameContent(content) {
		return u.keep(at, entry), nil
	}
	return u.create(ctx, at, entry)
}

// keep corrects the owner and the mode of something whose content is right.
func (u *upload) keep(at place, entry comm.Entry) place {
	if u.IsWindows() {
		if u.Owner != "" || entry.Mode.IsRegular() && u.Mode != nil && *u.Mode&0o077 == 0 {
			u.trace.Aside = "the access list of " + at.name + " is not looked at"
		}
		return at
	}
	if entry.Mode.IsDir() && u.Owner == "" && u.Group == "" {
		return at
	}
	after := u.withOwners(at, at.node, u.Owner, u.Group)
	if entry.Mode.IsRegular() {
		after.Mode = u.modeOf(at.node, entry)
	}
	return u.changeInPlace(at, after)
}

func (u *upload) create(ctx context.Context, at place, entry comm.Entry) (_ place, err error) {
	u.checkWritable(at)
	old := at.node
	mode := map[fs.FileMode]uint32{fs.ModeDir: 0o755, fs.ModeSymlink: 0o777, 0: u.modeOf(old, entry)}[entry.Mode.Type()]
	after := u.newNode(at, entry.Mode.Type(), mode)
	after.Size, after.Target = entry.Size, entry.Target
	if after.IsLink() {
		after.Size = int64(len(entry.Target))
	}
	if after.IsFile() {
		after.entry, after.Sum = &entry, &entry.SHA256
	}
	if after.IsFile() && old.IsFile() {
		u.keepOwners(&after, old)
	}
	if !u.IsWindows() {
		after = u.withOwners(at, after, u.Owner, u.Group)
	}
	if after.IsFile() && max(after.Size, old.Size) <= MaxDiffed && u.diffs < maxDiffs {
		u.diffs++
		at.node, err = u.complete(ctx, at, comm.Question{Read: steps.MaxRead})
		if err == nil {
			after, err = after.withText()
		}
	}
	if err != nil {
		return at, err
	}
	return u.change(at, after), nil
}

// keepOwners gives a new file the owner and the group of the one that it replaces, where the user can.
func (u *upload) keepOwners(after *Node, old Node) {
	after.isVague = old.isVague
	if u.owns(old) && (u.isRoot() || old.Group.equal(after.Group) || slices.Contains(u.user.account.Groups, old.Group.String())) {
		after.Owner, after.Group = old.Owner, old.Group
	} else {
		after.isVague = true
	}
}

func (u *upload) modeOf(old Node, entry comm.Entry) uint32 {
	switch {
	case u.Mode != nil:
		return *u.Mode & 0o7777
	case runtime.GOOS == "windows" && old.IsFile() && !u.IsWindows():
		u.trace.doubt("a file from Windows gets its run bit only as it is sent")
		return old.Mode
	case !old.IsFile():
		return uint32(entry.Mode.Perm())
	case entry.Mode&0o100 == 0:
		return old.Mode &^ 0o111
	case old.Mode&0o100 == 0:
		return old.Mode | 0o100 | old.Mode&0o044>>2
	}
	return old.Mode
}
