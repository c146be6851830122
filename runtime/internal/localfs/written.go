package localfs

import (
	"crypto/sha256"
	"io/fs"
	"iter"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/internal/fsutil"
)

// history says whether this run wrote a file. It does not guess what a step writes: it notes when work
// runs and how files were before, and looks at when they last changed.
type history struct {
	// work holds the times at which work ran, by its rank.
	work [LocalWork + 1]periods
	// products lists the paths of work that writes nothing else, as a download does.
	products []string
	// unreviewed holds, by path, the files that were not as reviewed when the run began to act.
	unreviewed map[string]version
	// folders holds the folders in and around sources as they were then; nil is one that was missing.
	folders map[string]fs.FileInfo
	// listed holds the sources all of whose folders are in folders.
	listed map[string]bool
}

type version struct {
	sum      [sha256.Size]byte
	modified time.Time
}

func pathOf(source Source, entry comm.Entry) string {
	return filepath.Join(source.Path, filepath.FromSlash(entry.Path))
}

// noteBefore remembers a source before the run does anything. tree is nil if it is missing.
func (h *history) noteBefore(source Source, tree *Tree, unreviewed []comm.Entry) {
	if h.folders == nil {
		h.unreviewed = map[string]version{}
		h.folders = map[string]fs.FileInfo{}
		h.listed = map[string]bool{}
	}
	for _, entry := range unreviewed {
		path := pathOf(source, entry)
		h.unreviewed[path] = version{entry.SHA256, modified(path)}
	}
	for path := range upward(source.Path) {
		if _, noted := h.folders[path]; noted {
			break
		}
		h.folders[path], _ = os.Lstat(path)
	}
	h.listed[source.Path] = true
	if tree == nil {
		return
	}
	for _, entry := range tree.Entries {
		if entry.Mode.IsDir() {
			h.folders[pathOf(source, entry)], _ = os.Lstat(pathOf(source, entry))
		}
	}
}

// upward yields path and each folder around it.
func upward(path string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for yield(path) && filepath.Dir(path) != path {
			path = filepath.Dir(path)
		}
	}
}

func modified(path string) time.Time {
	info, err := os.Stat(path)
	if err != nil {
		return time.Time{}
	}
	return info.ModTime()
}

// wrote reports whether work of a rank wrote an entry, or put it in its place.
func (h *history) wrote(source Source, entry comm.Entry, rank Writers) bool {
	path := pathOf(source, entry)
	// A folder changes with what is put in it.
	isAround := func(product string) bool { return entry.Mode.IsDir() && isInAny([]string{path}, product) }
	if isInAny(h.products, path) || slices.ContainsFunc(h.products, isAround) {
		rank = RemoteWork
	}
	if before, was := h.unreviewed[path]; was && before.sum == entry.SHA256 && before.modified.Equal(modified(path)) {
		return false // a chmod moves the change time too
	}
	changed := changeTime(path)
	if changed.IsZero() && !hasChangeTimes {
		// An old modification time may be one that a copy has kept.
		return h.listed[source.Path] || h.work[rank].holds(modified(path))
	}
	return h.work[rank].holds(changed) || h.placed(source, path, rank)
}

// placed reports whether work made a link on the way to path, or moved a folder there. Neither changes the file itself.
func (h *history) placed(source Source, path string, rank Writers) bool {
	for around := range upward(path) {
		now, err := os.Lstat(around)
		if err != nil || now.Mode().IsRegular() {
			continue
		}
		before, noted := h.folders[around]
		isNew := noted && (before == nil || !os.SameFile(before, now)) || !noted && h.listed[source.Path]
		if (isNew || now.Mode()&fs.ModeSymlink != 0) && h.work[rank].holds(ownChangeTime(around)) {
			return true
		}
	}
	return false
}

func isInAny(roots []string, path string) bool {
	return slices.ContainsFunc(roots, func(root string) bool {
		_, inside := fsutil.Within(root, path)
		return inside
	})
}
