package hostview

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
)

const (
	setGroupID = 0o2000
	sticky     = 0o1000
	// maxRemoved bounds what is looked at in a folder that is removed.
	maxRemoved = 20_000
)

// change notes that a place will hold after, and returns it so.
func (a Access) change(at place, after Node) place {
	key := a.key(at.path)
	if a.view.Frozen[key] {
		return at
	}
	after.doubt = at.node.doubt
	a.view.put(key, at.node, after)
	a.trace.Changes = append(a.trace.Changes, Change{Key: key, Name: at.name, Before: at.node, After: after})
	at.node = a.view.changed[key]
	return at
}

func (a Access) isRoot() bool { return a.user.account == nil || a.user.account.UID == "0" }

// self returns the user and the group that the step runs as.
func (a Access) self() (owner, group Ident) {
	if account := a.user.account; account != nil {
		return Ident{account.User, account.UID}, Ident{account.Group, account.GID}
	}
	return Ident{}, Ident{}
}

func (a Access) owns(node Node) bool {
	self, _ := a.self()
	return a.isRoot() || node.Owner.equal(self)
}

// checkWritable doubts a change of name at a place, if the user may not be able to make it.
func (a Access) checkWritable(at place) {
	folder := at.parent().node
	isWritable := folder.writable
	if folder.isForeseen {
		isWritable = folder.allows(a.user.account, mayWrite|maySearch)
	}
	if !isWritable || folder.Mode&sticky != 0 && at.node.Exists && !a.owns(folder) && !a.owns(at.node) {
		a.trace.doubt("this user may not write in " + at.parent().path + ", so it may fail")
	}
}

// newNode returns what the user makes at a place whose folder exists.
func (a Access) newNode(at place, kind fs.FileMode, mode uint32) Node {
	node := Node{Exists: true, Type: kind, isNew: kind.IsDir()}
	account := a.user.account
	if account == nil {
		node.isVague = true
		return node
	}
	folder := at.parent().node
	node.Mode = mode
	node.Owner, node.Group = a.self()
	passesGroup := folder.Mode&setGroupID != 0
	if passesGroup || !account.Linux {
		node.Group = folder.Group
	}
	if passesGroup && account.Linux && kind.IsDir() {
		node.Mode |= setGroupID
	}
	// A default ACL, which is not looked at, has a say in a new folder's mode.
	node.isVague = kind.IsDir() || kind == fs.ModeSymlink && !account.Linux
	return node
}

// namedParent is parent, with a relative name if the step has one that leads through it.
func (p place) namedParent() place {
	parent := p.parent()
	below := strings.TrimPrefix(strings.TrimPrefix(p.name, "~/"), "./")
	if strings.Contains(below, "/") && strings.HasSuffix(p.path, "/"+below) {
		parent.name = p.name[:strings.LastIndexByte(p.name, '/')]
	}
	return parent
}

// withParents makes the folders above a place that are missing.
func (a Access) withParents(at place) (place, error) {
	if at.isBlocked {
		return at, fmt.Errorf("%s cannot be made: something on the way to it is not a folder", at.name)
	}
	if len(at.above) == 0 || at.parent().node.Exists {
		return at, nil
	}
	parent, err := a.withParents(at.namedParent())
	if err != nil || len(parent.above) == 0 {
		return at, errors.Join(err, fmt.Errorf("%s: %w", parent.path, fs.ErrNotExist))
	}
	a.checkWritable(parent)
	parent = a.change(parent, a.newNode(parent, fs.ModeDir, 0o755))
	at.above = append(slices.Clip(parent.above), parent)
	return at, nil
}

// withOwners returns a node with the owner and the group that a step names, if any.
func (a Access) withOwners(at place, node Node, owner, group string) Node {
	self, ownGroup := a.self()
	isOwner, ownerIsSure := node.Owner.is(owner)
	isGroup, groupIsSure := node.Group.is(group)
	if !ownerIsSure || !groupIsSure {
		a.trace.doubt("the owner or the group of " + at.name + " is given by name in one step, and by number in another")
	}
	mayNot := !isOwner || !isGroup && a.user.account != nil && (!a.owns(node) || !slices.Contains(a.user.account.Groups, group))
	if mayNot && !a.isRoot() {
		a.trace.doubt("this user may not give " + at.name + " away, so it may fail")
	}
	if !isOwner {
		node.Owner = identOf(owner, self, at.node.Owner, Ident{"root", "0"})
	}
	if !isGroup {
		node.Group = identOf(group, ownGroup, at.node.Group)
	}
	return node
}

// changeInPlace is change for a mode or an owner, which all the names of a file share.
func (a Access) changeInPlace(at place, after Node) place {
	if at.node.isVague {
		a.trace.doubt("the mode or the owner of " + at.name + " is not known until apply")
	}
	if after.sameAttributes(at.node) {
		return at
	}
	if !a.owns(at.node) {
		a.trace.doubt("this user does not own " + at.name + ", so it may fail")
	}
	if at.node.HasOtherNames() {
		a.trace.doubt(at.name + " has other names too, which may have changed it already")
	}
	return a.change(at, after)
}

// remove removes what is at a place and all that it holds, but for what keep accepts by its path from there.
// It reports whether the place itself goes.
func (a Access) remove(ctx context.Context, at place, relative string, keep func(relative string) bool) (bool, error) {
	if !at.node.Exists {
		return true, nil
	}
	if keep != nil && keep(relative) {
		return false, nil
	}
	if len(a.trace.Changes) > maxRemoved {
		return false, &UnknownError{fmt.Sprintf("it removes more than %d files", maxRemoved)}
	}
	if len(at.above) == 0 {
		return false, &UnknownError{"it removes " + at.path}
	}
	if at.node.IsDir() {
		isEmpty, err := a.removeIn(ctx, at, relative+"/", keep)
		if err != nil || !isEmpty {
			return false, err
		}
	}
	var err error
	at.node, err = a.complete(ctx, at, comm.Question{Digest: true})
	if err != nil {
		return false, err
	}
	a.checkWritable(at)
	a.change(at, Node{})
	return true, nil
}

// removeIn is remove for each name in a folder. It reports whether that is empty then.
func (a Access) removeIn(ctx context.Context, folder place, prefix string, keep func(string) bool) (bool, error) {
	names, err := a.names(ctx, folder)
	if err != nil {
		return false, err
	}
	isEmpty := true
	err = each(names, func(name string) error {
		child, err := a.child(ctx, folder, name, comm.Question{List: true, Digest: true})
		if err != nil {
			return err
		}
		isGone, err := a.remove(ctx, child, prefix+name, keep)
		isEmpty = isEmpty && isGone
		return err
	})
	return isEmpty, err
}

// each calls do for each item until that fails. It goes on after [ErrPending], so that one batch serves all.
func each[T any](items []T, do func(T) error) (pending error) {
	for _, item := range items {
		err := do(item)
		if errors.Is(err, ErrPending) {
			pending = err
		} else if err != nil && pending == nil {
			return err
		}
	}
	return pending
}
