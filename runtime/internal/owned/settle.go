package owned

import (
	"maps"
	"slices"

	"github.com/starprov/starprov/runtime/internal/record"
	"github.com/starprov/starprov/runtime/internal/steps"
)

// settlement is what is to change in one holding.
type settlement struct {
	holding *Holding
	// steps holds the fingerprints that its task still has there, and moved the steps that are now in another task.
	steps   map[string]bool
	moved   []*Source
	passed  []*Verdict
	dropped map[*record.Thing]bool
	orphans []*Verdict
}

// Settle brings holdings up to date with a script, once a round has acted. An owned thing that only another
// task declares passes to that, or ceases to be owned if that has no prune. One that nothing declares stays
// for a plan to show; Settle returns the verdicts on those.
func (b *Book) Settle(list []*Holding) (orphans []*Verdict) {
	b.mu.Lock()
	defer b.mu.Unlock()
	// All is judged before any of it changes, since the record of one task may speak for a step of another.
	var settlements []*settlement
	for _, h := range list {
		if !b.frozen[h] && !b.inDoubt(h) {
			settlements = append(settlements, b.settlementOf(h))
		}
	}
	changed := map[*Holding]bool{}
	for _, s := range settlements {
		for _, source := range s.moved {
			changed[b.copyStep(s.holding, source)] = true
		}
		for _, v := range s.passed {
			changed[b.handOver(v)] = true
		}
	}
	for _, s := range settlements {
		h := s.holding
		isGone := func(digest string) bool { return !s.steps[digest] }
		h.drop(func(thing *record.Thing) bool { return s.dropped[thing] })
		h.Heard = slices.DeleteFunc(h.Heard, isGone)
		for _, thing := range h.Things {
			thing.Steps = slices.DeleteFunc(thing.Steps, isGone)
		}
		changed[h] = true
		orphans = append(orphans, s.orphans...)
	}
	b.save(slices.Collect(maps.Keys(changed))...)
	return orphans
}

func (b *Book) settlementOf(h *Holding) *settlement {
	s := &settlement{holding: h, steps: map[string]bool{}, dropped: map[*record.Thing]bool{}}
	for _, source := range b.sourcesOn(h.Machine) {
		digest := source.Step.Digest
		switch {
		case source.Task.Address == h.Task && source.isPlaced():
			s.steps[digest] = true
			h.Module, h.Prunes = source.Task.Module, source.Task.Prunes || h.Owns()
			b.reroute(h, source.Step.Endpoint)
		case source.Task.Address == h.Task, !source.isPlaced():
			s.steps[digest] = true
		case slices.Contains(h.Heard, digest):
			s.moved = append(s.moved, source)
		}
	}
	c := b.censusOf(h)
	for _, thing := range h.Things {
		v, own := c.judge(h, thing)
		switch {
		case own != nil:
			b.renewReactions(h, thing, own)
		case thing.Made == 0:
			s.dropped[thing] = v.Heir != nil || len(v.Doubts) == 0
		case v.Heir == nil:
			s.orphans = append(s.orphans, v)
		case v.Heir.Step == nil:
		case !v.Heir.Task.Prunes:
			s.dropped[thing] = true
		case v.Heir.isPlaced():
			s.dropped[thing] = true
			s.passed = append(s.passed, v)
		}
	}
	return s
}

// isPlaced reports whether all that it takes to connect to the source's machine is known.
func (s *Source) isPlaced() bool { return !s.Anywhere && s.Step.Endpoint.Known() }

// renewReactions follows an edit of what a step notifies, which need not run it.
func (b *Book) renewReactions(h *Holding, thing *record.Thing, source *Source) {
	isUnknown := func(st *steps.Step) bool { return !st.Known() || st.Digest == "" }
	if thing.Made != 0 && slices.Contains(thing.Steps, source.Step.Digest) && !slices.ContainsFunc(source.Step.Notify, isUnknown) {
		thing.Notify = b.noteReactions(h, source.Step)
	}
}

func (b *Book) heirOf(from *Holding, source *Source) *Holding {
	to := b.holdingOf(source.Task, source.Machine, source.Step.Endpoint)
	to.Windows = from.Windows
	if to.HostKey == "" {
		to.HostKey = from.HostKey
	}
	return to
}

// copyStep gives another task's holding what a step was heard to declare, and returns that holding.
func (b *Book) copyStep(from *Holding, source *Source) *Holding {
	to, digest := b.heirOf(from, source), source.Step.Digest
	if slices.Contains(to.Heard, digest) {
		return to
	}
	to.Heard = append(to.Heard, digest)
	known := b.byID(to)
	for _, thing := range from.Things {
		if !slices.Contains(thing.Steps, digest) {
			continue
		}
		rec := known[b.nameOf(from, thing).id]
		if rec == nil {
			rec = new(*thing)
			disown(rec)
			rec.Steps = nil
			to.Things = append(to.Things, rec)
		}
		rec.Steps = addOnce(rec.Steps, digest)
	}
	return to
}

// handOver makes a verdict's heir own its thing, and returns the heir's holding.
func (b *Book) handOver(v *Verdict) *Holding {
	from, to := v.Holding, b.heirOf(v.Holding, v.Heir)
	to.Prunes = true
	passed := new(*v.Thing)
	passed.Steps, passed.Notify = nil, nil
	at := slices.IndexFunc(to.Things, func(thing *record.Thing) bool { return b.nameOf(to, thing).id == v.ID })
	switch {
	case at < 0:
		to.Things = append(to.Things, passed)
	case to.Things[at].Made != 0:
		return to
	default:
		own := to.Things[at]
		passed.Steps = own.Steps
		passed.By = own.By
		passed.ByItself = own.ByItself
		to.Things[at] = passed
	}
	for _, key := range passed.NestedNotify {
		if to.Reactions == nil {
			to.Reactions = map[string]record.RemovalReaction{}
		}
		to.Reactions[key] = from.Reactions[key]
	}
	b.renewReactions(to, passed, v.Heir)
	return to
}

// Release makes a task own nothing in a holding. What it made stays.
func (b *Book) Release(h *Holding) {
	b.mu.Lock()
	defer b.mu.Unlock()
	h.Prunes = false
	for _, thing := range h.Things {
		disown(thing)
	}
	b.save(h)
}

// Forget takes the things of verdicts out of their holding.
func (b *Book) Forget(h *Holding, verdicts ...*Verdict) {
	b.mu.Lock()
	defer b.mu.Unlock()
	dropped := map[*record.Thing]bool{}
	for _, v := range verdicts {
		dropped[v.Thing] = true
	}
	h.drop(func(thing *record.Thing) bool { return dropped[thing] })
	b.save(h)
}

// Advance notes that the next step of the removal of each verdict's thing has run. One that has none left
// is forgotten, unless it has steps to notify.
func (b *Book) Advance(h *Holding, verdicts ...*Verdict) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, v := range verdicts {
		v.Thing.Undo = v.Thing.Undo[min(1, len(v.Thing.Undo)):]
		v.Thing.Undone = len(v.Thing.Undo) == 0
		h.Heard = slices.DeleteFunc(h.Heard, func(digest string) bool { return slices.Contains(v.Thing.Steps, digest) })
		v.Thing.Steps = nil
	}
	b.dropFinished(h)
}

// Reacted notes that a step has run which removals notified.
func (b *Book) Reacted(h *Holding, key string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	isIt := func(other string) bool { return other == key }
	for _, thing := range h.Things {
		if thing.Undone {
			thing.Notify, thing.NestedNotify = slices.DeleteFunc(thing.Notify, isIt), slices.DeleteFunc(thing.NestedNotify, isIt)
		}
	}
	b.dropFinished(h)
}

func (b *Book) dropFinished(h *Holding) {
	h.Things = slices.DeleteFunc(h.Things, func(thing *record.Thing) bool {
		return thing.Undone && len(thing.Notify)+len(thing.NestedNotify) == 0
	})
	b.save(h)
}
