package posix

import (
	"context"
	"io/fs"
	"path"
	"strings"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/transfer"
)

// target is what an upload finds on the machine.
type target struct {
	// The upload works in base, where the destination is called root. That is "." if it is a folder
	// that exists; otherwise base is its parent.
	base, root string
	// home is the absolute path at which a relative base starts.
	home   string
	hasTar bool
	// existing holds, by the entry's path, what stands where an entry goes; same, which of those
	// already have the entry's content.
	existing map[string]fileInfo
	same     map[string]bool
	// unwanted is what Delete removes, each folder before what it holds.
	unwanted []listEntry
}

// name returns an entry's path from base.
func (s *target) name(entryPath string) string { return path.Join(s.root, entryPath) }

// absoluteBase is not cleaned, since .. may follow a link.
func (s *target) absoluteBase() string {
	if path.IsAbs(s.base) {
		return s.base
	}
	return s.home + "/" + s.base
}

// inspectTarget takes one round trip where there is nothing to compare, and two where there is.
func (sh *shell) inspectTarget(ctx context.Context, up comm.Upload) (*target, error) {
	s, err := sh.describeTarget(ctx, up)
	if err != nil {
		return nil, err
	}
	if old, exists := s.existing["."]; exists && conflicts(old.kind, up.Entries[0].Mode) {
		return nil, transfer.Conflict(up.Destination, transfer.Kind(old.kind), transfer.Kind(up.Entries[0].Mode))
	}
	if up.Delete && s.root == "." {
		if err := sh.findUnwanted(ctx, s, up); err != nil {
			return nil, err
		}
	}
	for _, entry := range up.Entries {
		if old, exists := s.existing[entry.Path]; exists && conflicts(old.kind, entry.Mode) {
			err := transfer.Conflict(path.Join(up.Destination, entry.Path), transfer.Kind(old.kind), transfer.Kind(entry.Mode))
			if old.kind == fs.ModeSymlink { // such as /lib, which is better not removed
				return nil, comm.WithHint(err, "links inside the destination are not followed: to write where it leads, make it the destination of a step of its own")
			}
			return nil, comm.WithHint(err, "remove it; delete = True does, unless it holds something that exclude matches")
		}
	}
	return s, sh.compare(ctx, s, up.Entries)
}

// conflicts reports whether one kind of thing cannot be renamed over another, or should not be.
func conflicts(old, wanted fs.FileMode) bool {
	return old.IsDir() != wanted.IsDir() || old == fs.ModeIrregular
}

func (sh *shell) describeTarget(ctx context.Context, up comm.Upload) (*target, error) {
	destination := operand(trimSlashes(up.Destination))
	names := make([]string, len(up.Entries))
	for i, entry := range up.Entries {
		names[i] = "./" + entry.Path
	}
	var text script
	text.add("%s", sh.requireHome(destination))
	text.add("pwd; sp_emit %[1]s; ! command -v tar; sp_emit %[1]s", sh.token)
	text.add("if [ -e %[1]s ] || [ -L %[1]s ]; then", quote(destination))
	text.add(describeScript, sh.token)
	text.add("if [ -d %s ]; then %s", quote(destination), enter(destination))
	text.each("sp_describe {} 2>/dev/null || :", names)
	text.add("else sp_describe %s; fi; fi", quote(destination))
	answer, err := sh.ask(ctx, text.String())
	if err != nil {
		return nil, err
	}
	records := strings.Split(answer, sh.token)
	if len(records) < 3 {
		return nil, errGarbled
	}
	s := &target{base: destination, root: ".", home: strings.TrimSuffix(records[0], "\n"), hasTar: records[1] != ""}
	s.existing, err = parseDescriptions(records[3:])
	if err != nil || s.existing["."].kind.IsDir() {
		return s, err
	}
	s.base, s.root = path.Split(destination)
	if old, exists := s.existing[path.Clean(destination)]; exists {
		s.existing = map[string]fileInfo{".": old}
	}
	if s.root == "." || s.root == ".." || s.root == "" {
		return nil, fs.ErrNotExist
	}
	return s, nil
}

// compare finds out which files and links are already as they should be.
func (sh *shell) compare(ctx context.Context, s *target, entries []comm.Entry) error {
	var files, links []string
	for _, entry := range entries {
		switch old, exists := s.existing[entry.Path]; {
		case !exists || old.kind != entry.Mode.Type():
		case old.kind == fs.ModeSymlink:
			links = append(links, s.name(entry.Path))
		case old.kind.IsRegular() && old.size == entry.Size:
			files = append(files, s.name(entry.Path))
		}
	}
	if len(files)+len(links) == 0 {
		return nil
	}
	digests, err := sh.digests(ctx, s.base, files, links)
	s.same = map[string]bool{}
	for _, entry := range entries {
		wanted := entry.Target
		if entry.Mode.IsRegular() {
			wanted = hexSum(entry.SHA256)
		}
		s.same[entry.Path] = wanted != "" && digests[s.name(entry.Path)] == wanted
	}
	return err
}
