package record

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/hex"
	"errors"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/plugins"
	"github.com/starprov/starprov/runtime/provider"
	"github.com/starprov/starprov/runtime/state"
)

// Addresses returns the address of every life, each followed by those of its tasks.
func (r *Records) Addresses() []address.Address {
	var addresses []address.Address
	for _, l := range r.Filter(nil) {
		addresses = append(addresses, l.Address)
		for _, name := range l.TaskNames() {
			addresses = append(addresses, l.Address.Task(name))
		}
	}
	for _, h := range r.Holdings() {
		if resource, name, _ := h.Task.CutTask(); r.Current(resource).Task(name) == nil {
			addresses = append(addresses, h.Task)
		}
	}
	return addresses
}

// Records is a state as the runtime sees it: resources with their lives, and those with their tasks.
type Records struct {
	*Table
	Lineage string
	Serial  uint64

	mu        sync.Mutex
	ByAddress map[address.Address][]*Life // by generation
	byID      map[string]*Life
	holdings  map[string]*Holding
	causes    causes
}

// Life is one life of a resource. Only the vertices that work on it change it, and they never overlap.
type Life struct {
	Resource
	Tasks map[string]*Task

	// Object is the resource as last known, once that has been decoded.
	Object    *provider.Object
	Refreshed bool
	Gone      bool
	// Home, if not nil, is an earlier configuration of its provider, which alone can still see it.
	Home *plugins.Bound
}

// Load reads the resources and tasks of a snapshot.
func Load(snapshot *state.Snapshot) (*Records, error) {
	room := len(snapshot.Records)
	r := &Records{
		Table:     newTable(snapshot.Records),
		Lineage:   snapshot.Lineage,
		Serial:    snapshot.Serial,
		ByAddress: make(map[address.Address][]*Life, room),
		byID:      make(map[string]*Life, room),
	}
	if err := r.checkFeatures(); err != nil {
		return nil, err
	}
	for key, data := range r.rows {
		if !strings.HasPrefix(key, resourcePrefix) {
			continue
		}
		record, err := decodeRecord[Resource](key, data)
		if err != nil {
			return nil, err
		} else if record.Key() != key || record.Life == "" {
			return nil, Damaged(key, errors.New("it does not describe the resource that its key names"))
		}
		r.index(&Life{Resource: *record})
	}
	r.loadCauses()
	return r, errors.Join(r.loadTasks(), r.loadHoldings())
}

func (r *Records) loadTasks() error {
	for _, key := range r.Keys(taskPrefix) {
		record, err := decodeRecord[Task](key, r.rows[key])
		if err != nil {
			return err
		}
		id, name, _ := strings.Cut(key[len(taskPrefix):], "/")
		if r.byID[id] == nil {
			return Damaged(key, errors.New("its resource is missing"))
		}
		r.byID[id].SetTask(name, record)
	}
	return nil
}

// Expect makes room for that many lives in a state that has none yet.
func (r *Records) Expect(lives int) {
	if len(r.byID) == 0 {
		r.ByAddress = make(map[address.Address][]*Life, lives)
		r.byID = make(map[string]*Life, lives)
		rows := make(map[string][]byte, lives+len(r.rows))
		maps.Copy(rows, r.rows)
		r.rows = rows
	}
}

// SetTask changes a task's record in memory only.
func (l *Life) SetTask(name string, record *Task) {
	if l.Tasks == nil {
		l.Tasks = map[string]*Task{}
	}
	l.Tasks[name] = record
}

// Task returns a task's record, or nil; l may be nil too.
func (l *Life) Task(name string) *Task {
	if l == nil {
		return nil
	}
	return l.Tasks[name]
}

// TaskNames returns the names of l's tasks in the order they were declared.
func (l *Life) TaskNames() []string {
	return slices.SortedFunc(maps.Keys(l.Tasks), func(a, b string) int {
		return cmp.Or(cmp.Compare(l.Tasks[a].Index, l.Tasks[b].Index), cmp.Compare(a, b))
	})
}

// HasDestroySteps reports whether any of l's tasks has destroy steps.
func (l *Life) HasDestroySteps() bool {
	for _, task := range l.Tasks {
		if len(task.Destroy) > 0 {
			return true
		}
	}
	return false
}

// TaskKey returns the key of a task's record.
func (l *Life) TaskKey(name string) string { return taskPrefix + l.Life + "/" + name }

// RandomID returns a new id for a life or a run.
func RandomID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it cannot fail
	return hex.EncodeToString(id[:])
}

func (r *Records) index(l *Life) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lives := append(slices.Clip(r.ByAddress[l.Address]), l)
	slices.SortFunc(lives, func(a, b *Life) int { return cmp.Compare(a.Generation, b.Generation) })
	r.ByAddress[l.Address], r.byID[l.Life] = lives, l
}

func (r *Records) unindex(l *Life) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lives := slices.DeleteFunc(slices.Clone(r.ByAddress[l.Address]), func(other *Life) bool { return other == l })
	r.ByAddress[l.Address] = lives
	if len(lives) == 0 {
		delete(r.ByAddress, l.Address)
	}
	delete(r.byID, l.Life)
}

// Lives returns an address's lives, oldest first.
func (r *Records) Lives(addr address.Address) []*Life {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.ByAddress[addr]
}

// Current returns the life that an address stands for, or nil.
func (r *Records) Current(addr address.Address) *Life {
	for _, l := range slices.Backward(r.Lives(addr)) {
		if l.Status != StatusCreating {
			return l
		}
	}
	return nil
}

// Find returns the life with that id, or nil.
func (r *Records) Find(id string) *Life {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[id]
}

// Filter returns the lives that keep accepts, by address and generation.
func (r *Records) Filter(keep func(*Life) bool) []*Life {
	r.mu.Lock()
	lives := slices.Collect(maps.Values(r.byID))
	r.mu.Unlock()
	if keep != nil {
		lives = slices.DeleteFunc(lives, func(l *Life) bool { return !keep(l) })
	}
	slices.SortFunc(lives, func(a, b *Life) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Generation, b.Generation))
	})
	return lives
}

// Begin returns a new life of address, which is not saved yet.
func (r *Records) Begin(addr address.Address) *Life {
	l := &Life{Resource: Resource{Address: addr, Generation: 1, Life: RandomID()}, Refreshed: true}
	if lives := r.Lives(addr); len(lives) > 0 {
		l.Generation = lives[len(lives)-1].Generation + 1
	}
	r.index(l)
	return l
}

// Save stages a life's record.
func (r *Records) Save(l *Life) {
	if l.LeftOver != "" {
		r.use(featureLeftOver)
	}
	if l.usesIdentity() {
		r.use(featureIdentity)
	}
	if l.Adopted {
		r.use(featureAdopted)
	}
	if l.Keyed != "" {
		r.use(featureKeyed)
	}
	r.Put(l.Key(), Encode(&l.Resource))
}

// SaveTask stages a task's record.
func (r *Records) SaveTask(l *Life, name string, record *Task) {
	r.noteTask(l, name, record)
	r.Put(l.TaskKey(name), Encode(record))
}

// SaveTaskIntent is SaveTask for a record that guards an effect: see [Table.PutIntent].
func (r *Records) SaveTaskIntent(l *Life, name string, record *Task) {
	r.noteTask(l, name, record)
	r.PutIntent(l.TaskKey(name), Encode(record))
}

func (r *Records) noteTask(l *Life, name string, record *Task) {
	if record.Depth != 0 {
		r.use(featureTaskOrder)
	}
	if record.Peer != "" {
		r.use(featureTurns)
	}
	l.SetTask(name, record)
}

// ForgetTask removes a task's record.
func (r *Records) ForgetTask(l *Life, name string) {
	delete(l.Tasks, name)
	r.Put(l.TaskKey(name), nil)
}

// Forget removes a life and its tasks.
func (r *Records) Forget(l *Life) {
	batch := state.Batch{l.Key(): nil}
	for name := range l.Tasks {
		batch[l.TaskKey(name)] = nil
	}
	r.putAll(batch) // first, as a new life may take the key once this one is out of the index
	r.unindex(l)
}

// Sweep removes the shared records that nothing refers to any more. Nothing else may be running.
func (r *Records) Sweep() {
	if !r.changed {
		return
	}
	used := map[string]bool{}
	var useWaits func(items []address.Address)
	useWaits = func(items []address.Address) {
		for _, item := range items {
			if IsWaitsKey(item) && !used[item.String()] {
				used[item.String()] = true
				useWaits(r.waitsIn(item))
			}
		}
	}
	for _, l := range r.byID {
		used[l.Config] = true
		useWaits(l.Needs)
		useWaits(l.Uses)
	}
	for _, key := range r.Keys(HostKeyPrefix) {
		pin, err := Read[HostKey](r.Table, key)
		used[key] = err != nil || !slices.ContainsFunc(pin.Machines, func(id string) bool { return r.byID[id] == nil })
	}
	r.markFeatures(used)
	r.dropUnused(used, WaitsPrefix, ProviderPrefix, HostKeyPrefix, state.FeaturePrefix)
	if len(r.Keys(BlobPrefix)) > 0 {
		r.markBlobs(used)
		r.dropUnused(used, BlobPrefix)
	}
}

func (r *Records) markBlobs(used map[string]bool) {
	r.Table.mu.Lock()
	defer r.Table.mu.Unlock()
	for key, data := range r.rows {
		for found := !strings.HasPrefix(key, BlobPrefix); found; {
			_, data, found = bytes.Cut(data, []byte(`"`+BlobTag+`":"`))
			if found {
				id, _, _ := bytes.Cut(data, []byte(`"`))
				used[BlobPrefix+string(id)] = true
			}
		}
	}
}

func (r *Records) dropUnused(used map[string]bool, prefixes ...string) {
	for _, prefix := range prefixes {
		for _, key := range r.Keys(prefix) {
			if !used[key] {
				r.Put(key, nil)
			}
		}
	}
}

// IsWaitsKey tells a waits record's key from the address of a resource in a module of that name.
func IsWaitsKey(item address.Address) bool {
	return strings.HasPrefix(item.String(), WaitsPrefix) && !item.HasType()
}

// waitsIn returns the items of a waits record. One that cannot be read orders nothing.
func (r *Records) waitsIn(key address.Address) []address.Address {
	items, _ := Read[[]address.Address](r.Table, key.String())
	if items == nil {
		return nil
	}
	return *items
}
