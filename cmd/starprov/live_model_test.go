//go:build linux

package main

import (
	"fmt"
	"io/fs"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"github.com/starprov/starprov/internal/testenv/sshfleet"
)

// liveLibrary heads each drawn script.
const liveLibrary = `load("@std//files.star", "block_in_file", "line_in_file")

def _directory(host, path, mode):
    found = host.stat(path)
    if not found:
        host.do(remote_exec(argv = ["mkdir", "-p", "--", path]))
    if not found or found.mode != mode:
        host.do(remote_exec(argv = ["chmod", mode, "--", path]))

def _link(host, path, target):
    found = host.stat(path)
    if not found or found.target != target:
        host.do(remote_exec(argv = ["ln", "-sfn", "--", target, path]))

def _absent(host, path):
    if host.stat(path):
        host.do(remote_exec(argv = ["rm", "-rf", "--", path]))

def _mirror(host, source, path):
    host.do(file(path, content = "copy of " + (host.read(source) or "nothing\n")))

def _describe(host, source, path):
    found = host.stat(source)
    host.do(file(path, content = "%s %s %s %s\n" % (found.type, found.mode, found.owner, found.group) if found else "none\n"))

def _count(host, source, path):
    host.do(file(path, content = host.ask('cat "$F" | wc -c', env = {"F": source}).stdout + "\n"))

def _ensure(host, path):
    if host.ask(["test", "-e", path]).exit_code != 0:
        host.do(remote_exec('echo made >"$F"', env = {"F": path}))

def _both(host, path, content):
    if host.do(file(path, content = content)).changed:
        host.do(remote_exec("true"))

directory, link, absent, mirror, describe, count, ensure, both = [
    operation(fn) for fn in [_directory, _link, _absent, _mirror, _describe, _count, _ensure, _both]
]
`

// The paths of a drawn script, from its own folder on the host. l is a link to d or to e.
var (
	liveFiles   = []string{"a", "b", "d/a", "d/sub/b", "e/a", "l/a", "t/one"}
	liveFolders = []string{"d", "d/sub", "e", "t"}
	liveTexts   = []string{"", "x\n", "y\n", "x\ny\n", "key 1\nx\n", "key 2\n"}
)

// liveDraw draws scripts and edits by hand.
type liveDraw struct {
	*rand.Rand
	// root is the script's folder as the host sees it, and disk as this machine does.
	root, disk string
	serial     int
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (d *liveDraw) path(choices ...string) string {
	return strconv.Quote(d.root + "/" + pick(d.Rand, choices...))
}

func (d *liveDraw) text() string { return strconv.Quote(pick(d.Rand, liveTexts...)) }

// step returns the source of a step. What it derives from other files goes to a path of its own.
func (d *liveDraw) step() string {
	d.serial++
	own, file := d.path(fmt.Sprint("own", d.serial)), d.path(liveFiles...)
	var call string
	switch d.IntN(20) {
	case 0, 1, 2:
		call = fmt.Sprintf("file(%s, content = %s%s", file, d.text(), pick(d.Rand, "", "", `, mode = "0640"`, `, mode = "0755"`))
	case 3:
		call = fmt.Sprintf(`file(%s, content = %s, sudo = True, owner = "deploy", group = %s`, d.path("a", "b"), d.text(), pick(d.Rand, `"app"`, `"deploy"`))
	case 4, 5:
		call = fmt.Sprintf(`file(%s, source = %s, delete = %s`, d.path("t", "e"), pick(d.Rand, `"tree1"`, `"tree2"`), pick(d.Rand, "True", "False"))
	case 6, 7:
		call = fmt.Sprintf(`line_in_file(%s, %s`, d.path("a", "b", "d/a"), pick(d.Rand, `"y"`, `"key 3", match = "^key "`, `"x", state = "absent"`))
	case 8:
		call = fmt.Sprintf(`block_in_file(%s, %s`, d.path("a", "b"), pick(d.Rand, `"one"`, `"two"`))
	case 9:
		call = fmt.Sprintf(`directory(%s, %s`, d.path(liveFolders...), pick(d.Rand, `"0750"`, `"0755"`))
	case 10:
		call = fmt.Sprintf(`link(%s, %s`, d.path("l"), pick(d.Rand, `"d"`, `"./d/../e"`, d.path("d")))
	case 11:
		call = fmt.Sprintf(`absent(%s`, d.path("a", "d/sub", "t", "l/a"))
	case 12, 13:
		call = fmt.Sprintf(`%s(%s, %s`, pick(d.Rand, "mirror", "describe"), file, own)
	case 14:
		call = fmt.Sprintf(`count(%s, %s`, file, own)
	case 15:
		call = fmt.Sprintf(`ensure(%s`, own)
	case 16:
		call = fmt.Sprintf(`both(%s, %s`, file, d.text())
	case 17:
		call = fmt.Sprintf(`remote_exec("touch " + %s, creates = %[1]s`, own)
	case 18:
		call = fmt.Sprintf(`remote_exec("touch " + %s, unless = "test -e " + %[1]s`, own)
	default:
		call = pick(d.Rand, `remote_exec("true"`, `remote_exec("true", read_only = True`, `remote_exec("true", changed_when = lambda r: False`)
	}
	if d.IntN(4) == 0 {
		call += ", notify = " + pick(d.Rand, `remote_exec("true # one")`, `remote_exec("true # two")`, fmt.Sprintf(`file(%s, content = "told\n")`, d.path("told")))
	}
	return call + ")"
}

// tasks returns the steps of a few tasks.
func (d *liveDraw) tasks() [][]string {
	tasks := make([][]string, 1+d.IntN(3))
	for i := range tasks {
		for range 1 + d.IntN(4) {
			tasks[i] = append(tasks[i], d.step())
		}
	}
	return tasks
}

// editByHand changes something in the script's folder, and says what.
func (d *liveDraw) editByHand(tree liveTree) (string, error) {
	name := pick(d.Rand, slices.Sorted(maps.Keys(tree))...)
	full := filepath.Join(d.disk, name)
	switch kind := tree[name].kind; {
	case kind == "directory":
		full = filepath.Join(full, pick(d.Rand, "stray", "a"))
		_ = os.Remove(full) // it may be a hard link
		return "write " + full, writeAsLogin(full, pick(d.Rand, liveTexts...))
	case name == "l" || name == "t/link" || name == "e/link":
		return "point " + name + " at e", replaceLink(full, "e")
	case d.IntN(4) == 0:
		return "remove " + name, os.Remove(full)
	case d.IntN(3) == 0:
		return "chmod " + name, os.Chmod(full, pick[fs.FileMode](d.Rand, 0o664, 0o755, 0o640))
	case d.IntN(6) == 0:
		_ = os.Remove(filepath.Join(d.disk, "twin"))
		return "give " + name + " a second name", os.Link(full, filepath.Join(d.disk, "twin"))
	}
	return "edit " + name, os.WriteFile(full, []byte(tree[name].text+pick(d.Rand, "z\n", "x\n", "key 9\n")), 0)
}

func writeAsLogin(name, text string) error {
	if err := os.WriteFile(name, []byte(text), 0o644); err != nil {
		return err
	}
	return os.Chown(name, sshfleet.UserID, sshfleet.UserID)
}

func replaceLink(name, target string) error {
	_ = os.Remove(name)
	if err := os.Symlink(target, name); err != nil {
		return err
	}
	return os.Lchown(name, sshfleet.UserID, sshfleet.UserID)
}

// liveTree is all that a folder holds, by path.
type liveTree map[string]liveEntry

type liveEntry struct {
	// text is a file's content or a link's target.
	kind, text, mode, owner, group string
	// times holds when it was last written, and last changed in any way.
	times [2]syscall.Timespec
}

func readLiveTree(root string) (liveTree, error) {
	names := map[uint32]string{0: "root", sshfleet.UserID: sshfleet.User, sshfleet.OtherID: sshfleet.OtherUser}
	tree := liveTree{}
	return tree, filepath.Walk(root, func(full string, info fs.FileInfo, err error) error {
		if err != nil {
			return err
		}
		stat := info.Sys().(*syscall.Stat_t)
		entry := liveEntry{"directory", "", fmt.Sprintf("%04o", stat.Mode&0o7777), names[stat.Uid], names[stat.Gid], [2]syscall.Timespec{stat.Mtim, stat.Ctim}}
		switch info.Mode().Type() {
		case fs.ModeSymlink:
			entry.kind = "link"
			entry.text, err = os.Readlink(full)
		case 0:
			var content []byte
			content, err = os.ReadFile(full)
			entry.kind, entry.text = "file", string(content)
		}
		name, _ := filepath.Rel(root, full)
		tree[name] = entry
		return err
	})
}

// withoutTimes returns a copy of the tree that has no times.
func (t liveTree) withoutTimes() liveTree {
	bare := liveTree{}
	for name, entry := range t {
		entry.times = [2]syscall.Timespec{}
		bare[name] = entry
	}
	return bare
}

// replay changes the tree as a difference of a plan says. What that does not say becomes "?".
func (t liveTree) replay(root string, d liveDifference) error {
	name := strings.TrimPrefix(d.Path, root+"/")
	if rest, isBehindLink := strings.CutPrefix(name, "l/"); isBehindLink && t["l"].kind == "link" {
		name = path.Join(strings.TrimPrefix(t["l"].text, root+"/"), rest)
	}
	entry, exists := t[name]
	if exists == (d.Action == "create") {
		return fmt.Errorf("the plan says %s of %s, and it is %v", d.Action, name, entry)
	}
	if d.Action == "delete" {
		delete(t, name)
		return nil
	}
	if !exists {
		entry = liveEntry{kind: "file", mode: "?", owner: "?", group: "?"}
	}
	for _, note := range d.Notes {
		words := strings.Fields(note)
		switch last := words[len(words)-1]; words[0] {
		case "directory", "link":
			entry.kind = words[0]
		case "a":
			entry = liveEntry{kind: words[1], mode: "?", owner: "?", group: "?"}
		case "target":
			entry.text = last
		case "mode":
			entry.mode = last
		case "owner":
			entry.owner = last
		case "group":
			entry.group = last
		}
	}
	var err error
	entry.text, err = patched(entry.text, d.Diff)
	if d.HiddenAdded+d.HiddenRemoved > 0 {
		entry.text = "?"
	}
	t[name] = entry
	return err
}

// patched applies the hunks of a unified diff to a text whose every line has an end.
func patched(text, hunks string) (string, error) {
	old, used := slices.Collect(strings.Lines(text)), 0
	var result strings.Builder
	for line := range strings.Lines(hunks) {
		switch {
		case line[0] == '@':
			var start int
			_, _ = fmt.Sscanf(line, "@@ -%d", &start)
			for ; used < start-1 && used < len(old); used++ {
				result.WriteString(old[used])
			}
		case line[0] == '+':
			result.WriteString(line[1:])
		case used == len(old) || old[used] != line[1:]:
			return "", fmt.Errorf("the diff\n%sdoes not fit\n%s", hunks, text)
		case line[0] == ' ':
			result.WriteString(line[1:])
			used++
		default:
			used++
		}
	}
	return result.String() + strings.Join(old[used:], ""), nil
}

// differsFrom names a path at which the tree is not as foreseen, or returns "".
func (t liveTree) differsFrom(foreseen liveTree) string {
	for _, name := range slices.Concat(slices.Sorted(maps.Keys(t)), slices.Sorted(maps.Keys(foreseen))) {
		got, want := t[name], foreseen[name]
		for _, pair := range [][2]string{{got.kind, want.kind}, {got.text, want.text}, {got.mode, want.mode}, {got.owner, want.owner}, {got.group, want.group}} {
			if pair[0] != pair[1] && pair[1] != "?" {
				return fmt.Sprintf("%s is %q, and not %q", name, fmt.Sprint(got), fmt.Sprint(want))
			}
		}
	}
	return ""
}
