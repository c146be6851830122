package state

import (
	"slices"
	"time"
)

const (
	headKind = "head"
	// inlineSize is how much of the latest changes the head holds itself, so that most commits are
	// a single small write.
	inlineSize = 48 << 10
	// keptVersions is the least number of versions that stay restorable.
	keptVersions = 20
)

// How a state is stored:
//
//   - A version is what one run wrote. It is either a whole copy of the state, or the changes since the
//     version before. A chain is a whole copy and the changes that follow it.
//   - A segment is a piece of a version's records. It has a random name, and never changes.
//   - The head lists the versions and their segments, and holds the newest few changes inline. Each
//     commit replaces it, which is what makes a commit atomic.
//   - The envelope is the checksum or the encryption around each of these.
//   - A journal is a local file of results that the store failed to take. The next run commits them.

// head is the root of a stored state. Its records are the last changes of its last version.
type head struct{ document[manifest] }

type manifest struct {
	Lineage    string   `json:"lineage"`
	Recipients []string `json:"recipients,omitempty"`
	// Unpurged is set from a change of keys until what the old ones protected is erased.
	Unpurged bool `json:"unpurged,omitempty"`
	// Versions is oldest first, and the first is Full.
	Versions []version `json:"versions"`
}

// version is what one run wrote: changes to the version before it or, if Full, to an empty state.
type version struct {
	Run      string    `json:"run"`
	Serial   uint64    `json:"serial"`
	Time     time.Time `json:"time"`
	Holder   Holder    `json:"holder"`
	Full     bool      `json:"full,omitempty"`
	Segments []string  `json:"segments,omitempty"`
	Size     int       `json:"size"`
}

func (h *head) clone() *head {
	next := *h
	next.meta.Versions = slices.Clone(h.meta.Versions)
	next.records = slices.Clip(h.records)
	return &next
}

// last returns the index of the latest version, which is -1 for a state that was never written.
func (h *head) last() int { return len(h.meta.Versions) - 1 }

func (h *head) serial() uint64 {
	if h.last() < 0 {
		return 0
	}
	return h.meta.Versions[h.last()].Serial
}

// chain returns the versions that make up version i, starting with a full one.
func (h *head) chain(i int) []version {
	start := max(i, 0)
	for start > 0 && !h.meta.Versions[start].Full {
		start--
	}
	return h.meta.Versions[start : i+1]
}

func segmentsOf(versions []version) []string {
	names := []string{}
	for _, v := range versions {
		names = append(names, v.Segments...)
	}
	return names
}

// needsFullVersion reports whether the next version should be a whole copy of the state. It should once
// the chain of changes takes much longer to read than such a copy would.
func (h *head) needsFullVersion() bool {
	chain := h.chain(h.last())
	if len(chain) == 0 || len(chain) >= keptVersions {
		return true
	}
	size := 0
	for _, v := range chain {
		size += v.Size
	}
	return size > 2*chain[0].Size+(1<<20) || len(segmentsOf(chain)) > 64+size/(segmentSize/4)
}

// prune forgets old versions, except those that the kept ones are built on.
func (h *head) prune() {
	if oldest := len(h.meta.Versions) - keptVersions; oldest > 0 {
		h.meta.Versions = h.meta.Versions[oldest+1-len(h.chain(oldest)):]
	}
}

// moveToSegments moves the records that the head holds inline, and then batch, into new segments of the
// last version.
func (h *head) moveToSegments(batch Batch, add map[string][]byte) {
	v := &h.meta.Versions[h.last()]
	for chunk := range batch.chunks(h.records) {
		name := randomName()
		add[name] = h.envelope.seal(name, chunk)
		v.Segments = append(slices.Clip(v.Segments), name)
		v.Size += len(chunk)
	}
	h.records = nil
}

// extend adds batch to the last version: inline in the head while that stays small, and else in new
// segments.
func (h *head) extend(batch Batch, add map[string][]byte) {
	h.features = batch.featuresAfter(h.features)
	if len(h.records)+batch.size() > inlineSize {
		h.moveToSegments(batch, add)
	} else {
		h.records = batch.appendTo(h.records)
	}
}
