package modeltest

import (
	"errors"
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// checkWaits is the language's own promise: work waits for what it should, and for nothing else.
func (o *outcome) checkWaits() {
	var started, running, failed set
	unforeseen := o.unforeseenRuns()
	for _, e := range o.journal {
		if e.hostIsGone && (e.op == undo || o.command.limits()) && o.isLostAndLeftOut(e.host) {
			o.excused("a lost machine is left out, so a step is tried on it")
		} else if e.hostIsGone {
			o.fail("waits/host is gone", "the %s of item %d went to a box that does not exist", e.op, e.item)
		}
		if !e.builds() {
			continue
		}
		switch e.event {
		case runtime.Started:
			if unforeseen.has(e.item) {
				o.excused("a late module reads a result that was not kept, so its task runs late")
				started &^= o.waits.must.leadingTo(setOf(e.item))
			}
			for early := range (started & o.waits.must.leadingTo(setOf(e.item))).all() {
				o.fail("waits/order", "item %d started before %s, which it waits for", early, e.text)
			}
			for unfinished := range (o.waits.must[e.item] & (running | failed)).all() {
				o.fail("waits/order", "%s started although item %d had not succeeded", e.text, unfinished)
			}
			started |= setOf(e.item)
			running |= setOf(e.item)
		case runtime.Finished:
			running &^= setOf(e.item)
		case runtime.Failed:
			failed |= setOf(e.item)
		}
	}
	o.checkOnlyDependentsAreHeld(failed)
}

// unforeseenRuns returns the tasks that ran in a later round for a result that a late module turned out
// to read, and those that their triggers then ran. What waits for them may have been done by then.
func (o *outcome) unforeseenRuns() set {
	var found set
	for _, plan := range o.rounds[min(1, len(o.rounds)):] {
		for _, change := range plan.Changes {
			if strings.Contains(change.Reason, "was not kept") {
				found |= setOf(idAt(change.Address))
			}
		}
	}
	found &= o.history.everUnread & o.layout.tasksReadBy(o.deferred())
	return found | o.waits.may.leadingTo(found)&o.layout.ofKind(task)&^itemsIn(o.rounds[:min(1, len(o.rounds))])&^o.deferred()
}

func (o *outcome) isLostAndLeftOut(boxID string) bool {
	l := o.before.find(boxID)
	return l != nil && l.gone && o.command.selects() && !itemsIn(o.rounds).has(l.item)
}

// checkOnlyDependentsAreHeld applies where nothing is removed: removals tie unrelated work together.
func (o *outcome) checkOnlyDependentsAreHeld(failed set) {
	if !errors.Is(o.err, runtime.ErrIncomplete) || o.killed || failed == 0 || len(o.declined)+len(o.result.LeftOver) > 0 {
		return
	}
	stale := slices.ContainsFunc(o.before.lives, func(l *life) bool { return l.gone || !o.isReplaced(l) })
	if stale || itemsIn(o.rounds, runtime.Replace) != 0 {
		return
	}
	o.saw("checked: what a failure holds back")
	var listed set
	for _, failure := range o.result.Failed {
		for _, address := range failure.HeldBack {
			listed |= setOf(idAt(address))
		}
	}
	rolled := o.layout.where(func(it *item) bool { return it.rollout != 0 })
	inTurns := rolled | o.waits.may.of(rolled)&o.layout.ofKind(task)
	ended := o.reportedAs(runtime.Finished, runtime.Unchanged, runtime.Failed)
	for held := range (itemsIn(o.approved, runtime.Create, runtime.Update, runtime.Run, runtime.MayRun) &^ ended).all() {
		upstream := o.waits.may[held] | setOf(held)
		hasCause := upstream&(failed|inTurns) != 0
		switch {
		case !hasCause && upstream&o.tasksInReachOfLate() != 0:
			o.excused("a task waits for a late module that could have declared one before it")
		case !hasCause:
			o.fail("waits/held back", "item %d was not done, and waits for nothing that failed", held)
		case !listed.has(held):
			o.fail("waits/not listed", "item %d was not done, and no failure lists it", held)
		}
	}
	for done := range (listed & o.reportedAs(runtime.Started) &^ itemsIn(o.rounds, runtime.Rename)).all() {
		if o.happened(func(e entry) bool { return e.item == done && e.op != reported }) {
			o.fail("waits/listed", "item %d is listed as held back, and was worked on", done)
		}
	}
}

// tasksInReachOfLate returns the tasks of the resources that a module which was not called yet names.
func (o *outcome) tasksInReachOfLate() set {
	named := o.layout.readBy(o.deferred())
	return o.layout.where(func(it *item) bool { return it.kind == task && named.has(it.owner) })
}
