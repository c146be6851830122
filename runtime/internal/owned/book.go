// Package owned keeps what tasks declare on machines and which of that they own, and says what nothing
// declares any more. It removes nothing, and knows of no graph.
package owned

import (
	"cmp"
	"slices"
	"strings"
	"sync"

	"github.com/starprov/starprov/runtime/internal/address"
	"github.com/starprov/starprov/runtime/internal/connect"
	"github.com/starprov/starprov/runtime/internal/lives"
	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/value"
)

// Book is the holdings of a state. It may be used concurrently.
type Book struct {
	store    *lives.Store
	script   lives.Script
	machines Machines

	mu       sync.Mutex
	holdings []*Holding
	index    index[*Holding]
	names    map[*record.Thing]name
	lastMade int64
	byTask   map[address.Address][]*Holding

	// sources and anywhere hold the script's steps, and frozen the holdings that count as they are recorded.
	sources  index[*Source]
	anywhere []*Source
	frozen   map[*Holding]bool
	censuses map[string]*census
}

// Machines is what a book asks about machines.
type Machines struct {
	// Follow points a recorded endpoint at where its machine is now, and Locate says which machine that is.
	Follow func(*connect.Endpoint)
	Locate func(*connect.Endpoint) Machine
	// HostKey returns the key that an endpoint's machine has shown in this run, or "".
	HostKey func(*connect.Endpoint) string
	// Superseded reports whether another system may have the address that a life had.
	Superseded func(life string) bool
}

// Holding is a record with its machine. Only the book changes it.
type Holding struct {
	*record.Holding
	Machine Machine
	// Route is the recorded endpoint, unless Err says why that cannot be read.
	Route *connect.Endpoint
	Err   error
}

// name is what tells a thing from the others on its machine.
type name struct {
	key value.Value
	// id is the same for all the spellings of a path. path is empty for any other thing.
	id, path string
	// within is the path that another kind of thing is at, or is a part of.
	within string
	// stale says that its record needs an earlier value of a secret.
	stale bool
}

// Open reads the holdings that state has.
func Open(store *lives.Store, script lives.Script, machines Machines) *Book {
	b := &Book{store: store, script: script, machines: machines, names: map[*record.Thing]name{}, byTask: map[address.Address][]*Holding{}, frozen: map[*Holding]bool{}}
	b.forgetCensuses()
	for _, rec := range store.Records.Holdings() {
		h := &Holding{Holding: rec}
		h.Route, h.Err = connect.FromRecord(rec.Endpoint, store.Codec, store.Secrets, store.Records)
		route := h.Route
		if h.Err != nil {
			route = &connect.Endpoint{Kind: rec.Endpoint.Kind, Arguments: value.Unknown(), Machines: rec.Endpoint.Machines}
		}
		route.Direct = rec.Direct
		machines.Follow(route)
		h.Machine = machines.Locate(route)
		b.add(h)
		for _, thing := range rec.Things {
			b.lastMade = max(b.lastMade, thing.Made)
		}
	}
	slices.SortStableFunc(b.holdings, func(x, y *Holding) int { return cmp.Compare(x.Task, y.Task) })
	return b
}

func (b *Book) add(h *Holding) {
	b.holdings = append(b.holdings, h)
	b.byTask[h.Task] = append(b.byTask[h.Task], h)
	b.index.add(h.Machine, h)
}

// Holdings returns the holdings, by their tasks.
func (b *Book) Holdings() []*Holding {
	b.mu.Lock()
	defer b.mu.Unlock()
	return slices.Clone(b.holdings)
}

// Login returns what is known of the holding's login.
func (h *Holding) Login() steps.Login { return steps.Login{Windows: h.Windows, Home: h.Home} }

func nameOf(key value.Value, windows bool) name {
	_, path, isPath := steps.CutPath(key.AsString())
	if !isPath {
		return name{key: key, id: key.AsString()}
	}
	return name{key: key, id: pathID(path, windows), path: path}
}

func pathID(path string, windows bool) string {
	if windows {
		path = strings.ToLower(path)
	}
	return "\x00" + path
}

func (b *Book) nameOf(h *Holding, thing *record.Thing) name {
	n, known := b.names[thing]
	if known {
		return n
	}
	key, err := b.store.Codec.Decode(thing.Key)
	if err == nil && b.store.Secrets.HasVariables(thing.Secrets) {
		b.store.Secrets.Hide(key)
		n = nameOf(key, h.Windows)
		n.within = b.pathOf(thing)
	} else {
		n = name{key: key, id: "\x01" + string(thing.Key) + string(record.Encode(thing.Secrets)), stale: true}
	}
	b.names[thing] = n
	return n
}

// pathOf returns the path that a thing is within, or "" if it has none that can be read.
func (b *Book) pathOf(thing *record.Thing) string {
	if len(thing.Path) == 0 {
		return ""
	}
	path, _ := b.store.Codec.Decode(thing.Path)
	return path.AsString()
}

// byID indexes a holding's things.
func (b *Book) byID(h *Holding) map[string]*record.Thing {
	things := make(map[string]*record.Thing, len(h.Things))
	for _, thing := range h.Things {
		things[b.nameOf(h, thing).id] = thing
	}
	return things
}

// holdingOf returns a task's holding on a machine, which is not saved if it is new.
func (b *Book) holdingOf(task Task, machine Machine, route *connect.Endpoint) *Holding {
	for _, h := range b.index.on(machine) {
		if h.Task == task.Address {
			return h
		}
	}
	h := &Holding{Holding: &record.Holding{ID: record.RandomID(), Task: task.Address, Module: task.Module, Prunes: task.Prunes}, Machine: machine}
	b.reroute(h, route)
	b.add(h)
	return h
}

func (b *Book) reroute(h *Holding, route *connect.Endpoint) {
	h.Route, h.Err = route, nil
	h.Endpoint, h.Direct = route.Record(b.store.Codec, b.script.Dir), route.Direct
}

// save stages holdings, without the reactions that none of their things notifies.
func (b *Book) save(list ...*Holding) {
	b.forgetCensuses()
	var records []*record.Holding
	for _, h := range list {
		used := map[string]record.RemovalReaction{}
		for _, thing := range h.Things {
			for _, key := range slices.Concat(thing.Notify, thing.NestedNotify) {
				used[key] = h.Reactions[key]
			}
		}
		h.Reactions = used
		records = append(records, h.Holding)
	}
	b.store.Records.SaveHoldings(records...)
}

// Task is a task as the book knows it.
type Task struct {
	Address, Module address.Address
	Prunes          bool
}

func disown(thing *record.Thing) {
	*thing = record.Thing{Key: thing.Key, Path: thing.Path, Steps: thing.Steps, By: thing.By, ByItself: thing.ByItself, Call: thing.Call, Secrets: thing.Secrets}
}

// drop takes things out of the holding, which then no longer has all that their steps declare.
func (h *Holding) drop(isDropped func(*record.Thing) bool) {
	unheard := map[string]bool{}
	h.Things = slices.DeleteFunc(h.Things, func(thing *record.Thing) bool {
		if !isDropped(thing) {
			return false
		}
		for _, digest := range thing.Steps {
			unheard[digest] = true
		}
		return true
	})
	h.Heard = slices.DeleteFunc(h.Heard, func(digest string) bool { return unheard[digest] })
}

func addOnce(list []string, item string) []string {
	if item == "" || slices.Contains(list, item) {
		return list
	}
	return append(list, item)
}

// InDoubt reports whether a holding is from a system that another may have taken the place of.
func (b *Book) InDoubt(h *Holding) bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.inDoubt(h)
}

func (b *Book) inDoubt(h *Holding) bool {
	return slices.ContainsFunc(h.Machine.Lives, b.machines.Superseded)
}

// ForgetUnreachable forgets the holdings on machines that state no longer has, but for those in doubt that
// a task may yet find to be on the same system. It returns those in which something was owned.
func (b *Book) ForgetUnreachable() (lost []*Holding) {
	b.mu.Lock()
	defer b.mu.Unlock()
	records := b.store.Records
	for _, h := range b.holdings {
		isGone := slices.ContainsFunc(h.Machine.Lives, func(life string) bool { return records.Find(life) == nil })
		if !isGone || h.HostKey != "" && len(b.sources.on(h.Machine)) > 0 {
			continue
		}
		if h.Owns() {
			lost = append(lost, h)
		}
		records.ForgetHolding(h.Holding)
	}
	return lost
}

// StepsWithThings returns the fingerprints of a task's steps that declared something while it had prune.
func (b *Book) StepsWithThings(task address.Address) map[string]bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	found := map[string]bool{}
	for _, h := range b.byTask[task] {
		for _, thing := range h.Things {
			for _, digest := range thing.Steps {
				found[digest] = found[digest] || h.Prunes
			}
		}
	}
	return found
}

// Locate says which machine an endpoint leads to.
func (b *Book) Locate(e *connect.Endpoint) Machine { return b.machines.Locate(e) }
