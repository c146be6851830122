package localfs

import (
	"crypto/sha256"
	"encoding/hex"
	"iter"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/starprov/starprov/comm"
)

// Listings is the local files that a plan saw, as a saved plan has them. Under the digest of each
// source's name it maps those of its entries' names to those of their content. All are salted.
type Listings map[string]map[string]string

// Review tells whether files are as a plan saw them.
type Review struct {
	salt     string
	listings Listings
	// entries holds the entries of all listings, since a step may use part of what another showed.
	entries map[string]string
}

// NewReview returns the review that listings, made with salt, stand for.
func NewReview(salt string, listings Listings) *Review {
	r := &Review{salt, listings, map[string]string{}}
	for _, listing := range listings {
		maps.Copy(r.entries, listing)
	}
	return r
}

func (r *Review) digest(parts ...string) string {
	sum := sha256.Sum256([]byte(r.salt + "\x00" + strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:16])
}

func (r *Review) nameOf(source Source, entry comm.Entry) string {
	return r.digest(path.Join(source.Name, entry.Path))
}

func (r *Review) contentOf(entry comm.Entry) string {
	return r.digest(entry.Mode.String(), entry.Target, string(entry.SHA256[:]))
}

func (r *Review) add(source Source, tree *Tree) {
	listing := make(map[string]string, len(tree.Entries))
	for _, entry := range tree.Entries {
		listing[r.nameOf(source, entry)] = r.contentOf(entry)
	}
	r.listings[r.digest(source.key())] = listing
	maps.Copy(r.entries, listing)
}

func (r *Review) knows(source Source, entry comm.Entry) bool {
	return r.entries[r.nameOf(source, entry)] != ""
}

// unreviewed returns the entries of tree that are new or changed.
func (r *Review) unreviewed(source Source, tree *Tree) []comm.Entry {
	var found []comm.Entry
	for _, entry := range tree.Entries {
		if r.entries[r.nameOf(source, entry)] != r.contentOf(entry) {
			found = append(found, entry)
		}
	}
	return found
}

// lacksFiles reports whether the source had an entry that tree does not.
func (r *Review) lacksFiles(source Source, tree *Tree) bool {
	listing := r.listings[r.digest(source.key())]
	left := len(listing)
	for _, entry := range tree.Entries {
		if _, had := listing[r.nameOf(source, entry)]; had {
			left--
		}
	}
	return left > 0
}

// Follow makes the guard go by a saved plan's review. It must come before any other call.
func (g *Guard) Follow(review *Review) { g.review = review }

// Stale names the files that are not as the saved plan saw them, and that no local work is still to write.
func (g *Guard) Stale() []string { return g.differing(RemoteWork) }

// Changed names all the files that are not as the saved plan saw them.
func (g *Guard) Changed() []string { return g.differing(LocalWork) }

// differing leaves out the sources behind work that ranks above most.
func (g *Guard) differing(most Writers) []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	var names []string
	for _, seen := range g.seen {
		if g.review == nil || seen.least > most || seen.tree == nil {
			continue
		}
		for _, entry := range g.review.unreviewed(seen.source, seen.tree) {
			names = append(names, path.Join(seen.source.Name, entry.Path))
		}
		if g.review.lacksFiles(seen.source, seen.tree) {
			names = append(names, seen.source.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Writable names the sources that exist, and that local work may still write.
func (g *Guard) Writable() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	var names []string
	for _, seen := range g.seen {
		if seen.least == LocalWork && seen.tree != nil {
			names = append(names, seen.source.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// Listings returns what the plan saw, to be saved with it. If the plan could not name every file that
// the run may use, candidates is asked for those that it is likely to.
func (g *Guard) Listings(salt string, candidates iter.Seq2[Source, *Tree]) Listings {
	g.mu.Lock()
	defer g.mu.Unlock()
	r := NewReview(salt, Listings{})
	if g.hasUnnamed {
		for source, tree := range candidates {
			r.add(source, tree)
		}
	}
	for _, seen := range g.seen {
		if seen.tree != nil {
			r.add(seen.source, seen.tree)
		}
	}
	return r.listings
}
