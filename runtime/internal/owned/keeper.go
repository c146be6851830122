package owned

import (
	"context"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
	"github.com/starprov/starprov/runtime/program"
	"github.com/starprov/starprov/runtime/value"
)

// keeper is the [steps.Keeper] of one run of a task.
type keeper struct {
	book *Book
	task Task
	// incomplete holds the steps of the script in which an operation was skipped, or failed.
	incomplete map[*steps.Step]bool
	// made holds what each operation that is running has said it makes.
	made map[*steps.Step][]*record.Thing
}

// Keeper returns what the steps of one run of a task report to.
func (b *Book) Keeper(task Task) steps.Keeper {
	return &keeper{book: b, task: task, incomplete: map[*steps.Step]bool{}, made: map[*steps.Step][]*record.Thing{}}
}

func (k *keeper) Owns() bool { return k.task.Prunes }

// open returns the task's holding on a step's machine, and all that are there.
func (k *keeper) open(st *steps.Step) (own *Holding, all []*Holding) {
	b, machine := k.book, k.book.machines.Locate(st.Endpoint)
	own = b.holdingOf(k.task, machine, st.Endpoint)
	return own, b.index.on(machine)
}

// connected is open for a step that has logged in. Its host key settles the holdings that were in doubt.
func (k *keeper) connected(st *steps.Step) (own *Holding, all []*Holding) {
	b, key := k.book, k.book.machines.HostKey(st.Endpoint)
	own, all = k.open(st)
	for _, h := range all {
		if !b.inDoubt(h) {
			continue
		}
		if h.HostKey != key || key == "" {
			h.Things, h.Heard = nil, nil
		}
		h.Machine = k.book.machines.Locate(st.Endpoint)
		b.index.add(h.Machine, h)
		b.reroute(h, st.Endpoint)
		b.save(h)
	}
	b.reroute(own, st.Endpoint)
	own.HostKey = key
	own.Prunes = own.Prunes || k.task.Prunes
	return own, all
}

func (k *keeper) Declare(ctx context.Context, st *steps.Step, on steps.Login, things []steps.Thing) error {
	if err := k.checkSecrets(ctx, st, things); err != nil {
		return err
	}
	hasMade, err := k.declare(st, on, things)
	if err != nil || !hasMade {
		return err
	}
	return k.book.store.Records.Commit(ctx)
}

func (k *keeper) declare(st *steps.Step, on steps.Login, things []steps.Thing) (hasMade bool, err error) {
	b := k.book
	b.mu.Lock()
	defer b.mu.Unlock()
	own, all := k.connected(st)
	own.Windows = on.Windows
	if on.Home != "" {
		own.Home = on.Home
	}
	known, removed := b.byID(own), map[string]bool{}
	for _, thing := range things {
		thing.Key = b.store.Secrets.Classify(thing.Key)
		n := nameOf(thing.Key, on.Windows)
		if thing.Origin == program.Removed {
			removed[n.id] = true
			continue
		}
		if thing.Origin == program.Found && b.ownsAll(all, thing.Replaces) {
			thing.Origin = program.Made
		}
		rec := k.note(own, known, n, st)
		if !thing.Path.IsNull() {
			rec.Path = b.store.Codec.Encode(thing.Path)
			delete(b.names, rec)
		}
		rec.By = operationOf(st.Top())
		rec.ByItself = st.Outer == nil || st.Top().Standard != ""
		rec.Call = nil
		if thing.Origin == program.JustMade {
			rec.Call = b.callOf(st, thing.Key.AsString())
		}
		if thing.Origin != program.Found && k.task.Prunes {
			b.lastMade++
			rec.Made, hasMade = b.lastMade, true
			k.made[st] = append(k.made[st], rec)
		} else if rec.Undone {
			disown(rec) // it was removed, and someone else has made it again
		}
		if rec.Made != 0 {
			err = b.noteRemoval(own, rec, thing, st)
		}
		if err != nil {
			return false, err
		}
	}
	if len(removed) > 0 {
		b.dropAll(all, func(_ *record.Thing, n name) bool { return removed[n.id] })
	}
	b.save(own)
	return hasMade, nil
}

// ownsAll reports whether there are keys, and each names a thing that one of the holdings owns.
func (b *Book) ownsAll(holdings []*Holding, keys []value.Value) bool {
	for _, key := range keys {
		owns := func(h *Holding) bool {
			thing := b.byID(h)[nameOf(key, h.Windows).id]
			return thing != nil && thing.Made != 0 && !thing.Undone
		}
		if !slices.ContainsFunc(holdings, owns) {
			return false
		}
	}
	return len(keys) > 0
}

// note says that a step declares a thing, and returns its record in the holding that known indexes.
func (k *keeper) note(h *Holding, known map[string]*record.Thing, n name, st *steps.Step) *record.Thing {
	b, top := k.book, st.Top()
	rec := known[n.id]
	if rec == nil {
		rec = &record.Thing{Key: b.store.Codec.Encode(n.key), Secrets: b.store.Secrets.VariablesBehind(n.key)}
		h.Things = append(h.Things, rec)
		known[n.id], b.names[rec] = rec, n
	}
	rec.Steps = addOnce(rec.Steps, top.Digest)
	return rec
}

func operationOf(st *steps.Step) string {
	if st.Operation == nil {
		return ""
	}
	return st.Operation.Name
}

// noteRemoval records how an owned thing is removed, as its step says now.
func (b *Book) noteRemoval(h *Holding, rec *record.Thing, thing steps.Thing, st *steps.Step) (err error) {
	// A path that one kind of step made keeps its way of removal when another takes it over.
	if thing.Origin == program.Found && (len(thing.Undo) == 0) != (len(rec.Undo) == 0) {
		return nil
	}
	rec.Key = b.store.Codec.Encode(thing.Key)
	delete(b.names, rec)
	rec.Undone = false
	rec.Sudo = st.Sudo()
	rec.NestedNotify = nil
	rec.Undo, err = b.store.DestroyRecords(sealedSteps(thing.Undo), b.script)
	mentioned := []value.Value{thing.Key, thing.Path}
	for i, undo := range thing.Undo {
		mentioned = append(mentioned, b.store.Secrets.ClassifyAll(undo.Arguments))
		if i < len(rec.Undo) {
			rec.Undo[i].Endpoint = nil // it is the holding's, as that is by then
		}
	}
	rec.Secrets = b.store.Secrets.VariablesBehind(value.List(mentioned...))
	for ; st.Outer != nil; st = st.Outer {
		rec.NestedNotify = append(rec.NestedNotify, b.noteReactions(h, st)...)
	}
	rec.Notify = b.noteReactions(h, st)
	return err
}

// noteReactions records the steps that st notifies, and returns their keys.
func (b *Book) noteReactions(h *Holding, st *steps.Step) (keys []string) {
	for _, notified := range st.Notify {
		key := notified.Key(b.store.Secrets)
		keys = append(keys, key)
		if _, isKnown := h.Reactions[key]; isKnown {
			continue
		}
		reaction := record.RemovalReaction{Heading: notified.Heading(b.store.Secrets)}
		reaction.IsHere = notified.Endpoint != nil && b.machines.Locate(notified.Endpoint).Same(h.Machine)
		reaction.Step = b.store.NotifiedRecord(notified, b.script)
		if h.Reactions == nil {
			h.Reactions = map[string]record.RemovalReaction{}
		}
		h.Reactions[key] = reaction
	}
	return keys
}

func (b *Book) dropAll(holdings []*Holding, matches func(*record.Thing, name) bool) {
	for _, h := range holdings {
		before := len(h.Things)
		h.drop(func(thing *record.Thing) bool { return matches(thing, b.nameOf(h, thing)) })
		if len(h.Things) < before {
			b.save(h)
		}
	}
}

// adopt makes a step that is new or edited declare those of its machine's things that matches accepts.
func (k *keeper) adopt(st *steps.Step, matches func(*Holding, *record.Thing, name) bool) {
	b := k.book
	b.mu.Lock()
	defer b.mu.Unlock()
	own, all := k.connected(st)
	if slices.Contains(own.Heard, st.Top().Digest) {
		return
	}
	var known map[string]*record.Thing
	for _, h := range all {
		for _, thing := range h.Things {
			if n := b.nameOf(h, thing); thing.Made != 0 && !thing.Undone && !n.stale && matches(h, thing, n) {
				if known == nil {
					known, own.Windows = b.byID(own), h.Windows
				}
				k.note(own, known, n, st)
			}
		}
	}
	if known != nil {
		b.save(own)
	}
}

func (k *keeper) Call(st *steps.Step) {
	k.adopt(st, func(h *Holding, thing *record.Thing, n name) bool {
		if thing.Call == nil || !standsFor(st, thing.Call) && !k.book.isRenamed(st, h, thing) {
			return false
		}
		thing.Call = k.book.callOf(st, n.key.AsString())
		k.book.save(h)
		return true
	})
}

func (k *keeper) Mention(st *steps.Step, text string) {
	if st.Standard != "" {
		return // it says what it declares
	}
	k.adopt(st, func(h *Holding, _ *record.Thing, n name) bool {
		if n.path == "" {
			return false
		}
		fromHome, isInHome := strings.CutPrefix(n.path, h.Login().Absolute(".")+"/")
		return pathID(h.Login().Absolute(text), h.Windows) == n.id || holdsWord(text, n.path, isInPath) || isInHome && holdsWord(text, fromHome, isInPath)
	})
}

// Wrote forgets what other steps have put within the paths. To remove that now would spoil what the step wrote.
func (k *keeper) Wrote(st *steps.Step, paths []steps.Thing) {
	b := k.book
	b.mu.Lock()
	defer b.mu.Unlock()
	own, all := k.open(st)
	written := make(map[string]bool, len(paths))
	for _, path := range paths {
		written[nameOf(path.Key, own.Windows).id] = true
	}
	b.dropAll(all, func(thing *record.Thing, n name) bool {
		return n.within != "" && written[pathID(n.within, own.Windows)] && !slices.Contains(thing.Steps, st.Top().Digest)
	})
}

func (k *keeper) End(st *steps.Step, complete bool) {
	b, top := k.book, st.Top()
	b.mu.Lock()
	defer b.mu.Unlock()
	// What an operation names is removed before the files that it is made of, though it was named first.
	for _, thing := range k.made[st] {
		b.lastMade++
		thing.Made = b.lastMade
	}
	delete(k.made, st)
	if st != top {
		k.incomplete[top] = k.incomplete[top] || !complete
		return
	}
	if complete && !k.incomplete[top] {
		own, _ := k.connected(st)
		own.Heard = addOnce(own.Heard, st.Digest)
		b.save(own)
	}
	delete(k.incomplete, top)
}
