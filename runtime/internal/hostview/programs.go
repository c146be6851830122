package hostview

import (
	"context"
	"fmt"
	"io/fs"
	"slices"
	"strconv"
	"strings"

	"github.com/starprov/starprov/comm"
)

// call is a command line of one of the standard programs whose effect is foreseen.
type call struct {
	// flags holds the letters of its options, and mode the value of -m.
	flags, mode string
	operands    []string
}

func (c call) has(flag string) bool { return strings.Contains(c.flags, flag) }

// program says which calls of a standard program are understood, and foresees them.
type program struct {
	flags string
	// leading counts the operands before the paths.
	leading int
	foresee func(a Access, ctx context.Context, c call, name string) error
}

var programs = map[string]program{
	"mkdir": {"pm", 0, Access.mkdir},
	"chmod": {"", 1, Access.chmod},
	"chown": {"h", 1, Access.chown},
	"chgrp": {"h", 1, Access.chgrp},
	"ln":    {"sfn", 1, Access.symlink},
	"rm":    {"rf", 0, Access.rm},
	"rmdir": {"", 0, Access.rmdir},
}

// parse reads the options that stand before the operands. A -- may also follow a leading operand.
func (p program) parse(words []string) (c call, ok bool) {
	for len(words) > 0 && words[0] != "--" && strings.HasPrefix(words[0], "-") {
		c.flags += words[0][1:]
		if words[0] == "-m" && len(words) > 1 {
			words = words[1:]
			c.mode = words[0]
		}
		words = words[1:]
	}
	end := slices.Index(words, "--")
	isOption := func(word string) bool { return strings.HasPrefix(word, "-") }
	if end > p.leading || end < 0 && slices.ContainsFunc(words, isOption) {
		return c, false
	}
	c.operands = words
	if end >= 0 {
		c.operands = slices.Delete(slices.Clone(words), end, end+1)
	}
	return c, strings.Trim(c.flags, p.flags) == "" && len(c.operands) > p.leading && c.has("m") == (c.mode != "")
}

// Run foresees a command that changes something. It reports false unless that is a call of a standard
// program, with no shell, that it understands.
func (a Access) Run(ctx context.Context, command comm.Command) (bool, error) {
	_, setsPath := command.Env["PATH"]
	if len(command.Argv) == 0 || a.IsWindows() || setsPath {
		return false, nil
	}
	p, isKnown := programs[command.Argv[0]]
	c, isUnderstood := p.parse(command.Argv[1:])
	if !isKnown || !isUnderstood || command.Argv[0] == "ln" && (!c.has("s") || len(c.operands) != 2) {
		return false, nil
	}
	return true, each(c.operands[p.leading:], func(name string) error {
		// The program knows no ~, and follows a link whose name ends in a slash or a dot.
		if base := name[strings.LastIndex(name, "/")+1:]; base == "" || base == "." || base == ".." {
			at, err := a.find(ctx, within(command.Dir, name), false, comm.Question{})
			if err != nil {
				return err
			}
			if at.node.Exists && !at.node.IsDir() || base != "" {
				return &UnknownError{"what " + name + " stands for depends on the program"}
			}
		}
		return p.foresee(a, ctx, c, within(command.Dir, name))
	})
}

func within(dir, name string) string {
	switch {
	case strings.HasPrefix(name, "/"), dir == "" && !strings.HasPrefix(name, "~"):
		return name
	case dir == "":
		return "./" + name
	}
	return join(dir, name)
}

func willFail(format string, arguments ...any) error {
	return &UnknownError{fmt.Sprintf(format, arguments...) + ", so it may fail"}
}

// parseMode returns the mode that chmod gives a node for an octal text.
func parseMode(text string, old Node) (mode uint32, isVague bool, _ error) {
	parsed, err := strconv.ParseUint(text, 8, 12)
	if err != nil {
		return 0, false, &UnknownError{"the mode " + text + " is not in octal"}
	}
	// GNU's chmod leaves a folder's set-id bits unless it is given five digits, and others clear them.
	if kept := old.Mode & 0o6000 &^ uint32(parsed); old.IsDir() && kept != 0 && len(text) < 5 {
		return uint32(parsed) | kept, true, nil
	}
	return uint32(parsed), false, nil
}

func (a Access) mkdir(ctx context.Context, c call, name string) error {
	at, err := a.find(ctx, name, c.has("p"), comm.Question{})
	switch {
	case err != nil || c.has("p") && at.node.IsDir():
		return err
	case at.node.Exists || at.isBlocked || len(at.above) == 0 || !c.has("p") && !at.parent().node.Exists:
		return willFail("%s cannot be made", name)
	}
	at, err = a.withParents(at)
	if err != nil {
		return err
	}
	a.checkWritable(at)
	node := a.newNode(at, fs.ModeDir, 0o755)
	if c.mode != "" {
		node.Mode, node.isVague, err = parseMode(c.mode, node)
	}
	if err == nil {
		a.change(at, node)
	}
	return err
}

func (a Access) findExisting(ctx context.Context, name string, follow bool) (place, error) {
	at, err := a.find(ctx, name, follow, comm.Question{})
	if err == nil && !at.node.Exists {
		err = willFail("%s is missing", name)
	}
	return at, err
}

// setAttributes is changeInPlace for a program, which counts as a change whatever it finds.
func (a Access) setAttributes(at place, after Node) {
	if at.node.isVague || after.isVague {
		a.change(at, after)
	} else {
		a.changeInPlace(at, after)
	}
}

func (a Access) chmod(ctx context.Context, c call, name string) error {
	at, err := a.findExisting(ctx, name, true)
	if err != nil {
		return err
	}
	after := at.node
	after.Mode, after.isVague, err = parseMode(c.operands[0], at.node)
	// Of a new folder only the mode is vague, and of a file the owner too.
	after.isVague = after.isVague || at.node.isVague && !at.node.IsDir()
	if err == nil {
		a.setAttributes(at, after)
	}
	return err
}

func (a Access) chown(ctx context.Context, c call, name string) error {
	owner, group, hasGroup := strings.Cut(c.operands[0], ":")
	if hasGroup && group == "" || strings.Contains(owner, ".") {
		return &UnknownError{"what " + c.operands[0] + " stands for depends on the host"}
	}
	return a.giveAway(ctx, c, name, owner, group)
}

func (a Access) chgrp(ctx context.Context, c call, name string) error {
	return a.giveAway(ctx, c, name, "", c.operands[0])
}

func (a Access) giveAway(ctx context.Context, c call, name, owner, group string) error {
	at, err := a.findExisting(ctx, name, !c.has("h"))
	if err != nil {
		return err
	}
	after := a.withOwners(at, at.node, owner, group)
	after.isVague = after.isVague || after.IsFile() && after.Mode&0o6000 != 0 // the kernel may clear those
	a.setAttributes(at, after)
	return nil
}

func (a Access) symlink(ctx context.Context, c call, name string) error {
	at, err := a.find(ctx, name, false, comm.Question{Digest: true})
	switch {
	case err != nil:
		return err
	case at.node.IsDir() || at.node.IsLink() && !c.has("n"):
		return &UnknownError{"the link may be made inside " + name}
	case at.node.Exists && !c.has("f") || len(at.above) == 0 || !at.parent().node.IsDir():
		return willFail("%s cannot be made", name)
	}
	a.checkWritable(at)
	node := a.newNode(at, fs.ModeSymlink, 0o777)
	node.Target = c.operands[0]
	node.Size = int64(len(node.Target))
	a.change(at, node)
	return nil
}

func (a Access) rm(ctx context.Context, c call, name string) error {
	at, err := a.find(ctx, name, false, comm.Question{Digest: true, List: c.has("r")})
	switch {
	case err != nil:
		return err
	case !at.node.Exists && !c.has("f"), at.node.IsDir() && !c.has("r"):
		return willFail("%s cannot be removed", name)
	}
	_, err = a.remove(ctx, at, ".", nil)
	return err
}

func (a Access) rmdir(ctx context.Context, _ call, name string) error {
	at, err := a.find(ctx, name, false, comm.Question{List: true})
	if err != nil {
		return err
	}
	isGone := false
	if at.node.IsDir() {
		isGone, err = a.remove(ctx, at, ".", func(relative string) bool { return relative != "." })
	}
	if err == nil && !isGone {
		return willFail("%s is no empty folder", name)
	}
	return err
}
