package record

import (
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/state"
)

// What a task owes is kept under its address and not in a life: the machine that awaits a restart may
// outlast the task's resource, and a watcher's resource may not exist yet.
const (
	owedPrefix = "owed/" // + a task's address: its notified steps that have not succeeded
	// + a watcher's address + causeSeparator + that of a task that has changed something since it succeeded.
	// A late module stands in for the watchers that it may declare.
	watchPrefix    = "watch/"
	causeSeparator = "*" // which no name holds

	featureDebts = state.FeaturePrefix + "reactions"
)

// Reaction is a notified step that is owed.
type Reaction struct {
	Key     string `json:"key"`
	Heading string `json:"heading"`
	// By is the heading of the step that notified it.
	By string `json:"by"`
	// Nested says that an operation named it. That need not happen again, so Step holds it if state can.
	Nested bool          `json:"nested,omitempty"`
	Step   *NotifiedStep `json:"step,omitempty"`
}

// NotifiedStep holds all that it takes to run a notified step without the operation that named it.
type NotifiedStep struct {
	Destroy
	// Operation is the origin of its function, if it is one.
	Operation string         `json:"operation,omitempty"`
	Machine   string         `json:"machine,omitempty"`
	Notify    []NotifiedStep `json:"notify,omitempty"`
}

// causes indexes the watch records by their watchers.
type causes struct {
	mu sync.Mutex
	of map[address.Address]map[address.Address]bool
}

func (c *causes) add(watcher, cause address.Address) (isNew bool) {
	if c.of == nil {
		c.of = map[address.Address]map[address.Address]bool{}
	}
	if c.of[watcher] == nil {
		c.of[watcher] = map[address.Address]bool{}
	}
	isNew = !c.of[watcher][cause]
	c.of[watcher][cause] = true
	return isNew
}

func (r *Records) loadCauses() {
	for _, key := range r.Keys(watchPrefix) {
		watcher, cause, _ := strings.Cut(key[len(watchPrefix):], causeSeparator)
		r.causes.add(address.Address(watcher), address.Address(cause))
	}
}

func watchKey(watcher, cause address.Address) string {
	return watchPrefix + watcher.String() + causeSeparator + cause.String()
}

// Owed returns the notified steps that a task owes.
func (r *Records) Owed(task address.Address) ([]Reaction, error) {
	owed, err := Read[[]Reaction](r.Table, owedPrefix+task.String())
	if owed == nil {
		return nil, err
	}
	return *owed, nil
}

// SetOwed stages the notified steps that a task owes.
func (r *Records) SetOwed(task address.Address, owed []Reaction) {
	if len(owed) == 0 {
		r.Put(owedPrefix+task.String(), nil)
		return
	}
	r.use(featureDebts)
	r.Put(owedPrefix+task.String(), Encode(owed))
}

// Causes returns, sorted, the tasks whose changes a watcher has not reacted to.
func (r *Records) Causes(watcher address.Address) []address.Address {
	r.causes.mu.Lock()
	defer r.causes.mu.Unlock()
	return slices.Sorted(maps.Keys(r.causes.of[watcher]))
}

// AddCause stages that a watcher must react to a task, and reports whether that is news.
func (r *Records) AddCause(watcher, cause address.Address) bool {
	r.use(featureDebts)
	r.Put(watchKey(watcher, cause), []byte("true"))
	r.causes.mu.Lock()
	defer r.causes.mu.Unlock()
	return r.causes.add(watcher, cause)
}

// RemoveCause undoes AddCause.
func (r *Records) RemoveCause(watcher, cause address.Address) {
	r.Put(watchKey(watcher, cause), nil)
	r.causes.mu.Lock()
	defer r.causes.mu.Unlock()
	delete(r.causes.of[watcher], cause)
	if len(r.causes.of[watcher]) == 0 {
		delete(r.causes.of, watcher)
	}
}

// Debtors returns, sorted, the tasks that owe a reaction, and the late modules that stand in for some.
func (r *Records) Debtors() []address.Address {
	r.causes.mu.Lock()
	debtors := slices.Collect(maps.Keys(r.causes.of))
	r.causes.mu.Unlock()
	for _, key := range r.Keys(owedPrefix) {
		debtors = append(debtors, address.Address(key[len(owedPrefix):]))
	}
	return address.SortedSet(debtors)
}

// ForgetDebts stages that a task owes nothing.
func (r *Records) ForgetDebts(task address.Address) {
	r.SetOwed(task, nil)
	for _, cause := range r.Causes(task) {
		r.RemoveCause(task, cause)
	}
}

func (r *Records) renameDebts(rename Renamer, batch state.Batch) {
	renamed := state.Batch{}
	for _, key := range r.Keys(owedPrefix) {
		batch[key] = nil
		renamed[owedPrefix+rename(address.Address(key[len(owedPrefix):])).String()] = r.Get(key)
	}
	r.causes.mu.Lock()
	defer r.causes.mu.Unlock()
	old := r.causes.of
	r.causes.of = nil
	for watcher, list := range old {
		for cause := range list {
			batch[watchKey(watcher, cause)] = nil
			renamed[watchKey(rename(watcher), rename(cause))] = []byte("true")
			r.causes.add(rename(watcher), rename(cause))
		}
	}
	maps.Copy(batch, renamed)
}
