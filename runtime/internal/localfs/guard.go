package localfs

import (
	"context"
	"crypto/sha256"
	"iter"
	"path"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/starprov/starprov/comm"
	"github.com/starprov/starprov/runtime/diag"
	"github.com/starprov/starprov/runtime/internal/problem"
)

// Writers ranks work by what it can do to local files. Each includes those before it.
type Writers uint8

// The ranks.
const (
	NoWriter Writers = iota
	// RemoteWork can write local files only in a roundabout way, as through a shared disk.
	RemoteWork
	// LocalWork runs on this machine.
	LocalWork
)

// Source is a local file or folder that a step, a trigger or the script reads.
type Source struct {
	// Path is absolute, and Name is the same in every checkout.
	Path, Name string
	Exclude    []string
}

func (s Source) key() string { return s.Name + "\x00" + strings.Join(s.Exclude, "\x00") }

// Guard lets a run use a local file only as its plan saw it, or as the run itself wrote it.
// The zero Guard is ready, and may be used concurrently.
type Guard struct {
	// Pinned lists the folders whose content the lock file vouches for.
	Pinned []string

	mu sync.Mutex
	// seen holds each source as this process first saw it.
	seen map[string]*sighting
	// review, if not nil, is what a saved plan saw. It then counts instead of seen.
	review  *Review
	history history
	// passed holds the least rank of earlier work after which a tree has passed Check.
	passed map[checked]Writers
	// hasUnnamed says that the plan could not name every file that the run may use.
	hasUnnamed bool
	hasBegun   bool
}

type sighting struct {
	source Source
	// tree is nil for a source that was missing, or could not be read.
	tree *Tree
	// least and most rank the work that was still to run before its uses.
	least, most Writers
	// isPlanned is false for a source that only a later round showed.
	isPlanned bool
}

type checked struct {
	source string
	tree   [sha256.Size]byte
}

// Show notes that a plan saw a source, which writers may still write. tree is nil if it is missing.
func (g *Guard) Show(source Source, tree *Tree, writers Writers) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if first := g.seen[source.key()]; first != nil {
		first.least = min(first.least, writers)
		first.most = max(first.most, writers)
		return
	}
	if g.seen == nil {
		g.seen = map[string]*sighting{}
	}
	g.seen[source.key()] = &sighting{source: source, tree: tree, least: writers, most: writers, isPlanned: !g.hasBegun}
}

// Begin notes how the sources that the run may write are before it does anything. What is the same
// later was not written by the run, however close the times. Nothing else may be running.
// candidates is as for [Guard.Listings].
func (g *Guard) Begin(ctx context.Context, files *Cache, candidates iter.Seq2[Source, *Tree]) {
	g.hasBegun = true
	for _, seen := range g.seen {
		if seen.most == NoWriter {
			continue
		}
		tree, _ := files.Scan(ctx, seen.source.Path, seen.source.Exclude) // a step that needs it says what is wrong
		var unreviewed []comm.Entry
		if tree != nil && (g.review != nil || seen.tree == nil || seen.tree.Digest != tree.Digest) {
			unreviewed = g.reviewFor(seen).unreviewed(seen.source, tree)
		}
		g.history.noteBefore(seen.source, tree, unreviewed)
	}
	if g.review == nil || !g.hasUnnamed {
		return
	}
	for source, tree := range candidates {
		g.history.noteBefore(source, tree, g.review.unreviewed(source, tree))
	}
	time.Sleep(fineTick) // any other file is told from this run's only by its time
}

func (g *Guard) reviewFor(seen *sighting) *Review {
	if g.review != nil {
		return g.review
	}
	own := NewReview("", Listings{})
	if seen.tree != nil {
		own.add(seen.source, seen.tree)
	}
	return own
}

// ShowUnnamed notes that the run may use files whose names the plan does not know.
func (g *Guard) ShowUnnamed() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.hasUnnamed = true
}

// Working notes that work of a rank begins. If it can write only one file or folder, product is that
// path. The caller must call done when the work has ended.
func (g *Guard) Working(rank Writers, product string) (done func()) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if product != "" {
		g.history.products = append(g.history.products, product)
		rank = RemoteWork
	}
	for r := RemoteWork; r <= rank; r++ {
		g.history.work[r].begin()
	}
	return func() {
		g.mu.Lock()
		defer g.mu.Unlock()
		for r := RemoteWork; r <= rank; r++ {
			g.history.work[r].end()
		}
	}
}

// Check refuses a source, by the name of a file in it, unless all of it is as the plan saw it or was
// written by this run. after ranks the work that has run, and that the source's user waited for.
func (g *Guard) Check(source Source, tree *Tree, after Writers) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	key := checked{source.key(), tree.Digest}
	if least, ok := g.passed[key]; ok && after >= least || isInAny(g.Pinned, source.Path) {
		return nil
	}
	first := g.seen[key.source]
	trusted := LocalWork
	if g.review == nil {
		// Nobody saw what deferred work uses, and approving that work has allowed it.
		if first == nil || first.tree != nil && first.tree.Digest == tree.Digest {
			return nil
		}
		trusted = RemoteWork
	}
	review := g.reviewFor(first)
	wasWritten := func(entry comm.Entry) bool {
		return after >= trusted && g.history.wrote(source, entry, trusted)
	}
	least := NoWriter
	for _, entry := range review.unreviewed(source, tree) {
		if !wasWritten(entry) {
			return g.refusal(path.Join(source.Name, entry.Path), first != nil && first.isPlanned || review.knows(source, entry))
		}
		least = trusted
	}
	if review.lacksFiles(source, tree) {
		if !slices.ContainsFunc(tree.Entries, func(entry comm.Entry) bool { return entry.Mode.IsDir() && wasWritten(entry) }) {
			return g.refusal(source.Name, true)
		}
		least = trusted
	}
	if g.passed == nil {
		g.passed = map[checked]Writers{}
	}
	g.passed[key] = least
	return nil
}

func (g *Guard) refusal(name string, wasSeen bool) error {
	if g.review == nil {
		return problem.ChangedSincePlan(diag.Pos{}, name)
	}
	if !wasSeen {
		return problem.New(diag.Pos{}, "the saved plan never saw %s, and no step before this one has written it", name).
			WithHint("a plan binds a file that it cannot foresee if its path, or its folder's, stands in quotes in the script")
	}
	return problem.New(diag.Pos{}, "%s is not as the saved plan saw it, and no step before this one has written it", name).
		WithHint("plan again, and review that; if a task makes this file, name that task in depends_on")
}
