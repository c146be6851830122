package hostview

import (
	"fmt"
	"io/fs"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
)

// Node is what is at a path.
type Node struct {
	Exists       bool
	Type         fs.FileMode
	Mode         uint32
	Owner, Group Ident
	Size         int64
	Target       string
	// Sum is a regular file's SHA-256, if that is known.
	Sum *[32]byte
	// Text is a regular file's content, if that has been read.
	Text []byte

	// isForeseen is false for what the host has said.
	isForeseen bool
	// entry is the content that a step writes. It is nil while the file has the host's.
	entry *comm.Entry
	// isNew marks a folder that a step makes, and in which the host therefore has nothing.
	isNew bool
	// isVague says that the mode, the owner and the group are only the likely ones.
	isVague bool
	// doubt says why the node may turn out otherwise. With isUnknown there is not even a likely one.
	doubt     string
	isUnknown bool

	links    int
	writable bool
	tooLarge bool
	names    []string
	// err says why its content or its names cannot be seen.
	err error
}

// Ident is a user or a group. Of one that a step names, only the name or only the number is known.
type Ident struct{ Name, ID string }

func (i Ident) String() string {
	if i.Name == "" {
		return i.ID
	}
	return i.Name
}

func isNumber(text string) bool { return text != "" && strings.Trim(text, "0123456789") == "" }

// is reports whether i is the one that a step names, and whether that can be told.
func (i Ident) is(spelled string) (is, isSure bool) {
	if spelled == "" || spelled == i.Name || spelled == i.ID {
		return true, true
	}
	if isNumber(spelled) {
		return false, i.ID != ""
	}
	return false, i.Name != ""
}

func (i Ident) equal(other Ident) bool {
	return i == other || i.Name != "" && i.Name == other.Name || i.ID != "" && i.ID == other.ID
}

// identOf returns the user or group that a step names, in full if it is one of known.
func identOf(spelled string, known ...Ident) Ident {
	for _, ident := range known {
		if spelled == ident.Name || spelled == ident.ID {
			return ident
		}
	}
	if isNumber(spelled) {
		return Ident{ID: spelled}
	}
	return Ident{Name: spelled}
}

func nodeOf(answer comm.Answer) Node {
	return Node{
		Exists: answer.Exists, Type: answer.Type, Mode: answer.Mode, Size: answer.Size, Target: answer.Target,
		Owner: Ident{answer.Owner, answer.UID}, Group: Ident{answer.Group, answer.GID},
		Sum: answer.SHA256, Text: answer.Content,
		links: answer.Links, writable: answer.Writable, tooLarge: answer.TooLarge, names: answer.Names, err: answer.Err,
	}
}

func (n Node) answer() comm.Answer {
	return comm.Answer{
		Exists: n.Exists, Err: n.err, Type: n.Type, Mode: n.Mode, Size: n.Size, Target: n.Target,
		Owner: n.Owner.String(), Group: n.Group.String(), Content: n.Text, TooLarge: n.tooLarge,
	}
}

// IsVague reports whether the node's mode, owner and group are only the likely ones.
func (n Node) IsVague() bool { return n.isVague }

// HasOtherNames reports whether n is a file with hard links.
func (n Node) HasOtherNames() bool { return n.IsFile() && n.links > 1 }

// IsFile reports whether n is a regular file.
func (n Node) IsFile() bool { return n.Exists && n.Type.IsRegular() }

// IsDir reports whether n is a folder.
func (n Node) IsDir() bool { return n.Exists && n.Type.IsDir() }

// IsLink reports whether n is a symbolic link.
func (n Node) IsLink() bool { return n.Exists && n.Type == fs.ModeSymlink }

// Kind names the type of a node that exists, as operations do.
func (n Node) Kind() string {
	switch {
	case n.IsFile():
		return "file"
	case n.IsDir():
		return "directory"
	case n.IsLink():
		return "link"
	}
	return "other"
}

// Summary returns a text that differs for nodes that do.
func (n Node) Summary() string {
	var sum []byte
	if n.Sum != nil {
		sum = n.Sum[:]
	}
	return fmt.Sprintf("%t %v %o %q %q %q %x", n.Exists, n.Type, n.Mode, n.Owner, n.Group, n.Target, sum)
}

// SameContent reports whether two nodes are equal but for their modes and owners.
func (n Node) SameContent(other Node) bool {
	switch {
	case n.Exists != other.Exists || n.Type != other.Type:
		return false
	case n.IsFile():
		return n.Size == other.Size && (n.Sum == nil && other.Sum == nil || n.Sum != nil && other.Sum != nil && *n.Sum == *other.Sum)
	}
	return n.Target == other.Target
}

func (n Node) sameAttributes(other Node) bool {
	return !n.Exists || n.Mode == other.Mode && n.Owner.equal(other.Owner) && n.Group.equal(other.Group)
}

// The rights that a user may have, as the bits of a mode.
const (
	mayRead   = 4
	mayWrite  = 2
	maySearch = 1
)

// allows reports whether a foreseen node is sure to give an account some rights. A nil account has all.
func (n Node) allows(account *comm.Account, rights uint32) bool {
	if account == nil || account.UID == "0" {
		return true
	}
	mode := n.Mode
	switch {
	case n.Owner.equal(Ident{account.User, account.UID}):
		mode >>= 6
	case slices.Contains(account.Groups, n.Group.String()):
		mode >>= 3
	}
	return mode&rights == rights
}
