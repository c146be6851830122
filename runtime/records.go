package runtime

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

	"github.com/starprov/starprov/runtime/state"
)

// records is a state as the runtime sees it: resources with their lives, and those with their tasks.
type records struct {
	*table
	lineage string
	serial  uint64

	mu        sync.Mutex
	byAddress map[string][]*life // by generation
	byID      map[string]*life
}

// life is one life of a resource. Only the vertices that work on it change it, and they never overlap.
type life struct {
	resourceRecord
	tasks map[string]*taskRecord

	// object is the resource as last known, once that has been decoded.
	object    *Object
	refreshed bool
	gone      bool
	// approvedToEnd is set once an approved plan of this run has deleted or replaced it.
	approvedToEnd bool
	// home, if not nil, is an earlier configuration of its provider, which alone can still see it.
	home *boundProvider
}

func loadRecords(snapshot *state.Snapshot) (*records, error) {
	r := &records{
		table: &table{rows: maps.Clone(snapshot.Records)}, lineage: snapshot.Lineage, serial: snapshot.Serial,
		byAddress: make(map[string][]*life, len(snapshot.Records)), byID: make(map[string]*life, len(snapshot.Records)),
	}
	if r.rows == nil {
		r.rows = map[string][]byte{}
	}
	for key, data := range r.rows {
		if !strings.HasPrefix(key, resourcePrefix) {
			continue
		}
		record, err := decodeRecord[resourceRecord](key, data)
		if err != nil {
			return nil, err
		} else if record.key() != key || record.Life == "" {
			return nil, damaged(key, errors.New("it does not describe the resource that its key names"))
		}
		r.index(&life{resourceRecord: *record})
	}
	return r, r.loadTasks()
}

func (r *records) loadTasks() error {
	for _, key := range r.keys(taskPrefix) {
		record, err := decodeRecord[taskRecord](key, r.rows[key])
		if err != nil {
			return err
		}
		id, name, _ := strings.Cut(key[len(taskPrefix):], "/")
		if r.byID[id] == nil {
			return damaged(key, errors.New("its resource is missing"))
		}
		r.byID[id].setTask(name, record)
	}
	return nil
}

func (l *life) setTask(name string, record *taskRecord) {
	if l.tasks == nil {
		l.tasks = map[string]*taskRecord{}
	}
	l.tasks[name] = record
}

// task returns a task's record, or nil; l may be nil too.
func (l *life) task(name string) *taskRecord {
	if l == nil {
		return nil
	}
	return l.tasks[name]
}

// taskNames returns the names of l's tasks in the order they were declared.
func (l *life) taskNames() []string {
	return slices.SortedFunc(maps.Keys(l.tasks), func(a, b string) int {
		return cmp.Or(cmp.Compare(l.tasks[a].Index, l.tasks[b].Index), cmp.Compare(a, b))
	})
}

func (l *life) hasDestroySteps() bool {
	for _, task := range l.tasks {
		if len(task.Destroy) > 0 {
			return true
		}
	}
	return false
}

func (l *life) taskKey(name string) string { return taskPrefix + l.Life + "/" + name }

func randomID() string {
	var id [8]byte
	_, _ = rand.Read(id[:]) // it cannot fail
	return hex.EncodeToString(id[:])
}

func (r *records) index(l *life) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lives := append(slices.Clip(r.byAddress[l.Address]), l)
	slices.SortFunc(lives, func(a, b *life) int { return cmp.Compare(a.Generation, b.Generation) })
	r.byAddress[l.Address], r.byID[l.Life] = lives, l
}

func (r *records) unindex(l *life) {
	r.mu.Lock()
	defer r.mu.Unlock()
	lives := slices.DeleteFunc(slices.Clone(r.byAddress[l.Address]), func(other *life) bool { return other == l })
	if r.byAddress[l.Address] = lives; len(lives) == 0 {
		delete(r.byAddress, l.Address)
	}
	delete(r.byID, l.Life)
}

// lives returns an address's lives, oldest first.
func (r *records) lives(address string) []*life {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byAddress[address]
}

// current returns the life that an address stands for, or nil.
func (r *records) current(address string) *life {
	for _, l := range slices.Backward(r.lives(address)) {
		if l.Status != statusCreating {
			return l
		}
	}
	return nil
}

func (r *records) find(id string) *life {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.byID[id]
}

// filter returns the lives that keep accepts, by address and generation.
func (r *records) filter(keep func(*life) bool) []*life {
	r.mu.Lock()
	lives := slices.Collect(maps.Values(r.byID))
	r.mu.Unlock()
	if keep != nil {
		lives = slices.DeleteFunc(lives, func(l *life) bool { return !keep(l) })
	}
	slices.SortFunc(lives, func(a, b *life) int {
		return cmp.Or(cmp.Compare(a.Address, b.Address), cmp.Compare(a.Generation, b.Generation))
	})
	return lives
}

// begin returns a new life of address, which is not saved yet.
func (r *records) begin(address string) *life {
	l := &life{resourceRecord: resourceRecord{Address: address, Generation: 1, Life: randomID()}, refreshed: true}
	if lives := r.lives(address); len(lives) > 0 {
		l.Generation = lives[len(lives)-1].Generation + 1
	}
	r.index(l)
	return l
}

func (r *records) save(l *life) { r.put(l.key(), encodeRecord(&l.resourceRecord)) }

func (r *records) saveTask(l *life, name string, record *taskRecord) {
	l.setTask(name, record)
	r.put(l.taskKey(name), encodeRecord(record))
}

func (r *records) forgetTask(l *life, name string) {
	delete(l.tasks, name)
	r.put(l.taskKey(name), nil)
}

// forget removes a life and its tasks.
func (r *records) forget(l *life) {
	batch := state.Batch{l.key(): nil}
	for name := range l.tasks {
		batch[l.taskKey(name)] = nil
	}
	r.putAll(batch) // first, as a new life may take the key once this one is out of the index
	r.unindex(l)
}

// sweep removes the shared records that nothing refers to any more. Nothing else may be running.
func (r *records) sweep() {
	if !r.changed {
		return
	}
	used := map[string]bool{}
	var useWaits func(items []string)
	useWaits = func(items []string) {
		for _, item := range items {
			if isWaitsKey(item) && !used[item] {
				used[item] = true
				useWaits(r.waitsIn(item))
			}
		}
	}
	for _, l := range r.byID {
		used[l.Config] = true
		useWaits(l.Needs)
		useWaits(l.Uses)
	}
	for _, key := range r.keys(hostKeyPrefix) {
		pin, err := readRecord[hostKeyRecord](r.table, key)
		used[key] = err != nil || !slices.ContainsFunc(pin.Machines, func(id string) bool { return r.byID[id] == nil })
	}
	r.dropUnused(used, waitsPrefix, providerPrefix, hostKeyPrefix)
	r.markBlobs(used)
	r.dropUnused(used, blobPrefix)
}

func (r *records) markBlobs(used map[string]bool) {
	r.table.mu.Lock()
	defer r.table.mu.Unlock()
	for key, data := range r.rows {
		for found := !strings.HasPrefix(key, blobPrefix); found; {
			if _, data, found = bytes.Cut(data, []byte(`"`+blobTag+`":"`)); found {
				id, _, _ := bytes.Cut(data, []byte(`"`))
				used[blobPrefix+string(id)] = true
			}
		}
	}
}

func (r *records) dropUnused(used map[string]bool, prefixes ...string) {
	for _, prefix := range prefixes {
		for _, key := range r.keys(prefix) {
			if !used[key] {
				r.put(key, nil)
			}
		}
	}
}

// isWaitsKey tells a waits record's key from an address in a module of that name, which has a dot.
func isWaitsKey(item string) bool {
	return strings.HasPrefix(item, waitsPrefix) && !strings.Contains(item, ".")
}

// waitsIn returns the items of a waits record. One that cannot be read orders nothing.
func (r *records) waitsIn(key string) []string {
	if items, _ := readRecord[[]string](r.table, key); items != nil {
		return *items
	}
	return nil
}
