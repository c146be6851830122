package posix

import (
	"context"
	"fmt"
	"io/fs"
	"path"
	"slices"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/comm/internal/transfer"
)

func isSystemFolder(name string) bool {
	return slices.Contains([]string{
		"/", "/bin", "/boot", "/dev", "/etc", "/home", "/lib", "/sbin", "/usr", "/usr/bin", "/usr/lib", "/usr/sbin", "/var", "/var/lib",
	}, path.Clean(name))
}

// findUnwanted lists a destination folder for Delete, and refuses to delete system files or the
// login's authorized_keys.
func (sh *shell) findUnwanted(ctx context.Context, s *target, up comm.Upload) error {
	base := s.absoluteBase()
	if isSystemFolder(base) {
		return comm.WithHint(fmt.Errorf("delete = True would remove the system's own files from %s", path.Clean(base)), transfer.CopyItselfHint)
	}
	exclude := append(slices.Clip(up.Exclude), comm.OwnFolder) // never sent, so always lacking
	items, err := sh.list(ctx, s.base, exclude)
	if err != nil {
		return err
	}
	s.chooseUnwanted(up.Entries, items, exclude)
	keys := path.Join(s.home, ".ssh/authorized_keys")
	if slices.ContainsFunc(s.unwanted, func(it listEntry) bool { return path.Join(base, it.path) == keys }) {
		return comm.WithHint(fmt.Errorf("delete = True would remove %s, and lock the login out", keys), transfer.CopyItselfHint+"; or spare the file with exclude")
	}
	return nil
}

// chooseUnwanted decides what Delete removes, and takes that out of existing.
func (s *target) chooseUnwanted(entries []comm.Entry, items []listEntry, exclude []string) {
	wanted := make(map[string]fs.FileMode, len(entries))
	for _, entry := range entries {
		wanted[entry.Path] = entry.Mode
	}
	// Only a name that is listed as it is spelled counts as there: the file system may ignore case.
	kept := map[string]bool{".": true}
	for _, it := range slices.Backward(items) {
		mode, isWanted := wanted[it.path]
		if it.excluded || kept[it.path] || isWanted && !conflicts(it.kind, mode) {
			kept[it.path] = true
			kept[path.Dir(it.path)] = true
		} else {
			s.unwanted = append(s.unwanted, it)
		}
	}
	slices.Reverse(s.unwanted)
	for name := range s.existing {
		if !kept[name] && !comm.Excluded(exclude, name) {
			delete(s.existing, name)
		}
	}
}
