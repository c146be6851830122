package record

import (
	"errors"
	"maps"
	"slices"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/state"
)

// A holding is kept under an id of its own and not in a life, since what a task made may outlast the task
// and its resource.
const (
	holdingPrefix   = "owned/"
	featureHoldings = state.FeaturePrefix + "prune"
)

// Holding is what one task declares on one machine, and which of that it owns.
type Holding struct {
	ID     string          `json:"id"`
	Task   address.Address `json:"task"`
	Module address.Address `json:"module,omitempty"`
	// Prunes says that the task had prune. Without it, it owns nothing.
	Prunes bool `json:"prunes,omitempty"`

	Endpoint *Endpoint `json:"connection"`
	// Direct says that Endpoint is its machine's own connection, and so leads there whatever its address.
	Direct  bool `json:"direct,omitempty"`
	Windows bool `json:"windows,omitempty"`
	// Home is where the login's relative paths start.
	Home string `json:"home,omitempty"`
	// HostKey is the key that the machine last showed, if any. Once the machine's life has been replaced, all
	// this holds only if it still shows that key.
	HostKey string `json:"host_key,omitempty"`

	// Heard lists the fingerprints of the steps of which Things has all that they declare.
	Heard  []string `json:"heard,omitempty"`
	Things []*Thing `json:"things,omitempty"`
	// Reactions holds, by key, the steps that the removal of some thing notifies.
	Reactions map[string]RemovalReaction `json:"reactions,omitempty"`
}

// RemovalReaction is a step that a removal notifies. Step is nil if state cannot hold it.
type RemovalReaction struct {
	Heading string        `json:"heading"`
	Step    *NotifiedStep `json:"step,omitempty"`
	// IsHere says that it runs on the holding's machine.
	IsHere bool `json:"here,omitempty"`
}

// Thing is something on a machine that a step declares, or did.
type Thing struct {
	Key Value `json:"key"`
	// Path is the file or folder that it is, or is a part of, if its operation has said so.
	Path Value `json:"path,omitempty"`
	// Steps lists the fingerprints of the task's steps that declare it. By names the last one's operation, if
	// it is one, and ByItself says that this declared it, and no step that it did.
	Steps    []string `json:"steps,omitempty"`
	By       string   `json:"by,omitempty"`
	ByItself bool     `json:"by_itself,omitempty"`
	// Call is set if its operation names it only when it makes it.
	Call *Call `json:"call,omitempty"`

	// Made is zero unless the task owns it, and else greater for what was made later.
	Made int64 `json:"made,omitempty"`
	// Undo holds the steps of its removal that have not run. A file step's things have none, and are
	// removed as the user Sudo.
	Undo []Destroy `json:"undo,omitempty"`
	Sudo string    `json:"sudo,omitempty"`
	// Notify and NestedNotify hold the keys of the reactions that its step names, and that steps in an operation do.
	Notify       []string `json:"notify,omitempty"`
	NestedNotify []string `json:"nested_notify,omitempty"`
	// Undone says that it is removed, and that only those are left to run.
	Undone bool `json:"undone,omitempty"`
	// Secrets holds the fingerprint of each secret variable that Key, Path and Undo name.
	Secrets map[string]string `json:"secrets,omitempty"`
}

// Call tells the calls of an operation that stand for a thing.
type Call struct {
	Operation string `json:"operation"`
	// Arguments is a digest of all of them, and Words lists those that the thing's key is made of.
	Arguments string   `json:"arguments"`
	Words     []string `json:"words,omitempty"`
}

func (r *Records) loadHoldings() error {
	for _, key := range r.Keys(holdingPrefix) {
		h, err := Read[Holding](r.Table, key)
		if err != nil {
			return err
		}
		if holdingPrefix+h.ID != key || h.Endpoint == nil || slices.Contains(h.Things, nil) {
			return Damaged(key, errors.New("it does not say what a task owns, and where"))
		}
		r.noteHolding(h)
	}
	return nil
}

func (r *Records) noteHolding(h *Holding) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.holdings == nil {
		r.holdings = map[string]*Holding{}
	}
	r.holdings[h.ID] = h
}

// Holdings returns every holding, in the order of their ids.
func (r *Records) Holdings() []*Holding {
	r.mu.Lock()
	defer r.mu.Unlock()
	var list []*Holding
	for _, id := range slices.Sorted(maps.Keys(r.holdings)) {
		list = append(list, r.holdings[id])
	}
	return list
}

// SaveHoldings stages holdings, to be committed together. One that says nothing is removed.
func (r *Records) SaveHoldings(list ...*Holding) {
	batch := state.Batch{}
	for _, h := range list {
		if len(h.Things)+len(h.Heard) > 0 {
			r.noteHolding(h)
			batch[featureHoldings] = []byte("true")
			batch[holdingPrefix+h.ID] = Encode(h)
			continue
		}
		r.mu.Lock()
		delete(r.holdings, h.ID)
		r.mu.Unlock()
		batch[holdingPrefix+h.ID] = nil
	}
	r.putAll(batch)
}

// ForgetHolding removes a holding.
func (r *Records) ForgetHolding(h *Holding) {
	h.Things, h.Heard = nil, nil
	r.SaveHoldings(h)
}

// Owns reports whether the task owns anything.
func (h *Holding) Owns() bool {
	return slices.ContainsFunc(h.Things, func(thing *Thing) bool { return thing.Made != 0 })
}

func (r *Records) renameHoldings(rename Renamer, batch state.Batch) {
	for _, h := range r.Holdings() {
		if task, module := rename(h.Task), rename(h.Module); task != h.Task || module != h.Module {
			h.Task, h.Module = task, module
			batch[holdingPrefix+h.ID] = Encode(h)
		}
	}
}
