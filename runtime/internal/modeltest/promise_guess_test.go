package modeltest

import (
	"slices"

	"github.com/starprov/starprov/runtime"
)

// checkNoGuess is promise 2: nothing is deleted on a guess.
func (o *outcome) checkNoGuess() {
	for _, l := range o.endings() {
		o.checkGuard(l)
		if !o.isReplaced(l.life) || l.gone {
			continue
		}
		o.checkCause(l)
		if l.at >= 0 && o.deletesFirst().has(l.item) {
			o.checkSuccessorCanBeMade(l)
		}
	}
	for n, e := range o.journal {
		if e.op == remove {
			o.checkReferrersGoFirst(e)
			o.checkCreatedFirst(n)
		}
	}
	for _, b := range o.boxes {
		if !b.foreign && o.after.find(b.id) == nil {
			o.fail("guess/lost record", "%s exists, and state does not have it", b.id)
		}
	}
}

func (o *outcome) checkGuard(l ending) {
	it := o.layout.byID[l.item]
	guarded := it != nil && it.guarded || it == nil && o.history.guarded[l.id]
	if guarded && !l.gone && o.before.current(l.item) == l.life {
		o.fail("guess/prevent_destroy", "%s was removed", l.address)
	}
}

// checkCause asks, with hindsight, whether a replacement was needed.
func (o *outcome) checkCause(l ending) {
	it := o.layout.byID[l.item]
	switch {
	case o.forced().has(l.item), l.halfMade, it.image != l.image && !it.ignoresImage:
	case o.after.values(o.layout, it.forcing) != l.base:
		o.saw("checked: a replacement for a value that it reads")
	case o.err != nil && o.wouldHaveChanged(it.forcing):
		o.saw("checked: a replacement for a value that a failure kept from changing")
	case (l.isReal() || l.hasUndos()) && o.readsWhatIsDeletedFirst(it.forcing):
		o.excused("forced out by a real object that is deleted first")
	default:
		o.fail("guess/no cause", "%s (%s) was removed, and what forces its replacement is still %q", l.address, l.id, l.base)
	}
}

// wouldHaveChanged reports whether refs lead to a value that the script has changed, and the world has not yet.
func (o *outcome) wouldHaveChanged(refs []ref) bool {
	return slices.ContainsFunc(refs, func(read ref) bool {
		target, now := o.layout.byID[read.to], o.after.current(read.to)
		switch read.attribute {
		case links:
			return now != nil && now.links != o.after.values(o.layout, target.links) || o.wouldHaveChanged(target.links)
		case input:
			return o.wouldHaveChanged(target.links)
		case idAttribute:
			return slices.ContainsFunc(changesOf(o.rounds, read.to, runtime.Replace), func(change *runtime.Change) bool { return !uncertain(change) })
		}
		return false
	})
}

// readsWhatIsDeletedFirst reports whether refs lead, through no task, to a box that goes before its successor comes.
func (o *outcome) readsWhatIsDeletedFirst(refs []ref) bool {
	return slices.ContainsFunc(refs, func(read ref) bool {
		if read.attribute == links || read.attribute == value || read.attribute == input {
			return o.readsWhatIsDeletedFirst(o.layout.byID[read.to].links)
		}
		old := o.before.current(read.to)
		return old != nil && old.isReal() && slices.ContainsFunc(changesOf(o.rounds, read.to, runtime.Replace), func(change *runtime.Change) bool {
			return !change.CreateFirst && !uncertain(change)
		})
	})
}

// checkSuccessorCanBeMade wants all that a successor needs done before the old life goes.
func (o *outcome) checkSuccessorCanBeMade(l ending) {
	own := o.layout.covered(l.item)
	needed := o.waits.must.of(own&^o.hidden&o.chosen()&^o.excluded()&^o.passedOver()) &^ own &^ o.unforeseenRuns()
	for n, e := range o.journal {
		late := e.event == runtime.Started && n > l.at || e.event == runtime.Failed
		if !e.builds() || !needed.has(e.item) {
			continue
		}
		switch {
		case !late:
			o.saw("checked: a successor's input is made first")
		case o.cannotPrecede(e.item, l.life):
		case e.event == runtime.Failed:
			o.fail("guess/failed input", "%s (%s) was removed although %s, which its successor needs, failed", l.address, l.id, e.text)
		default:
			o.fail("guess/late input", "%s (%s) was removed before %s, which its successor needs, had started", l.address, l.id, e.text)
		}
	}
}

// cannotPrecede reports whether an item waits for the removal of a life, or of what must outlast that.
func (o *outcome) cannotPrecede(i id, old *life) bool {
	upstream := o.waits.may[i] | setOf(i)
	if upstream.has(old.item) {
		return o.excused("a successor's input waits for the successor")
	}
	for _, other := range o.before.lives {
		if other == old || !upstream.has(other.item) || !o.deletesFirst().has(other.item) {
			continue
		}
		if o.waits.may.of(o.layout.covered(other.item)).has(old.item) {
			return o.excused("the successors of two lives wait for each other")
		}
		readers := o.deferred() & o.history.everWaited.leadingTo(setOf(other.item))
		if o.waits.may.of(readers).has(old.item) {
			return o.excused("a successor's input waits for a reader whose fate only the successor can tell")
		}
	}
	for _, other := range o.before.lives {
		if other == old || !o.history.everWaited[old.item].has(other.item) {
			continue
		}
		switch replaced := upstream.has(other.item) && itemsIn(o.rounds, runtime.Replace, runtime.Create).has(other.item); {
		case replaced && other.isReal() && o.deletesFirst().has(other.item):
			return o.excused("a successor's input is deleted first, after the old life")
		case replaced && old.hasUndosOn(other):
			return o.excused("a successor's input is the machine of the old life's destroy steps")
		case other.hasUndos() && old.hasUndos() && (replaced || !o.isReplaced(other)):
			return o.excused("a successor's input waits for destroy steps that follow the old life's")
		}
	}
	return false
}

func (o *outcome) checkReferrersGoFirst(deletion entry) {
	round := o.rounds[deletion.round-1 : deletion.round]
	for _, referrer := range deletion.referrers {
		l := o.before.find(referrer)
		if l == nil {
			continue
		}
		action := runtime.Delete
		if o.isReplaced(l) {
			action = runtime.Replace
		}
		certain := slices.ContainsFunc(changesOf(round, l.item, action), func(change *runtime.Change) bool { return !uncertain(change) })
		if certain && o.isPlannedAfter(l.item, deletion.item) {
			o.excused("a referrer's provider or late module waits for the successor of what it refers to")
		} else if certain {
			o.fail("guess/referrer", "%s was deleted while %s, which the same plan deletes, referred to it", deletion.life, referrer)
		}
	}
}

// isPlannedAfter reports whether an item's provider, or a late module around it, waits for another item.
func (o *outcome) isPlannedAfter(i, other id) bool {
	it := o.layout.byID[i]
	return it != nil && o.layout.may.of(setOf(it.provider)|o.layout.around(i)&o.layout.where(isLate)).has(other)
}

// checkCreatedFirst keeps the old box of a create-first resource until its successor is provisioned.
func (o *outcome) checkCreatedFirst(at int) {
	deletion := o.journal[at]
	it, old := o.layout.byID[deletion.item], o.before.find(deletion.life)
	if it == nil || old == nil || !it.createFirst || !o.isReplaced(old) {
		return
	}
	o.saw("checked: a create-first replacement")
	done := o.layout.where(isWatcher) &^ itemsIn(o.rounds)
	for _, e := range o.journal[:at] {
		isSpared := e.event == runtime.Unchanged && o.layout.where(isWatcher).has(e.item)
		if (e.op == create || e.op == run) && !e.failed || isSpared {
			done |= setOf(e.item)
		}
	}
	for missing := range (o.layout.covered(it.id) &^ done &^ o.hidden).all() {
		o.fail("guess/create first", "%s was deleted before %s was done", deletion.life, o.layout.address(missing))
	}
}
