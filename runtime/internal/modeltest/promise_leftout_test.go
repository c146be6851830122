package modeltest

import (
	"slices"

	"github.com/starprov/starprov/runtime"
)

const everything = ^set(0)

// excluded returns what --exclude is sure to leave out.
func (o *outcome) excluded() set {
	matched := o.layout.covered(o.command.exclude)
	if o.command.destroy {
		return matched
	}
	// A plain module is only its members, so an empty one leaves nothing out.
	work := matched &^ o.layout.where(func(it *item) bool { return it.kind == module && !it.late })
	return matched | o.waits.must.leadingTo(work)
}

// chosen returns all that --target may take in.
func (o *outcome) chosen() set {
	target := o.command.target
	if target == 0 {
		return everything
	}
	matched := o.layout.covered(target) | o.history.everInside.leadingTo(setOf(target))
	if o.command.destroy {
		return matched | o.history.everWaited.leadingTo(matched)
	}
	// A late module has to be called to learn that it no longer declares the target.
	matched |= o.history.everInside.of(matched&^o.layout.declared) & o.layout.where(isLate)
	// A late module that names the target's resource has to be called, to learn whether it declares a task on that.
	resources := matched | o.history.everInside.of(matched)&^o.layout.ofKind(module)
	matched |= o.layout.where(func(it *item) bool { return it.late && o.layout.namedBy(o.layout.members[it.id])&resources != 0 })
	chosen := matched | o.waits.may.of(matched)
	return chosen | o.history.everWaited.leadingTo(chosen)&^o.layout.declared
}

// spared returns all that the flags are sure to leave out.
func (o *outcome) spared() set { return o.excluded() | ^o.chosen() | o.passedOver() }

// perhapsUncalled returns the late modules that the flags may leave out.
func (o *outcome) perhapsUncalled() set {
	late, matched := o.layout.where(isLate), o.layout.covered(o.command.exclude)
	if target := o.command.target; target != 0 {
		return late &^ o.layout.must[target] &^ o.layout.covered(target)
	}
	matched |= o.passedOver()
	return late & (matched | o.layout.may.leadingTo(matched))
}

// checkLeftOut is promise 4: what is left out is not touched, nor is anything that it needs.
func (o *outcome) checkLeftOut() {
	o.checkLeftOutCount()
	if !o.command.selects() {
		return
	}
	spared := o.spared()
	for _, e := range o.journal {
		if e.op != reported && !e.ends() && spared.has(e.item) {
			o.fail("left out/touched", "item %d is left out, and there was a %s of it", e.item, e.op)
		}
	}
	for _, l := range o.after.lives {
		if spared.has(l.item) && o.before.find(l.id) == nil {
			o.fail("left out/touched", "%s is left out, and has a new life", l.address)
		}
	}
	for _, l := range o.endings() {
		if spared.has(l.item) {
			o.fail("left out/removed", "%s is left out, and was removed", l.address)
		} else if !l.gone {
			o.checkNotNeeded(l.life, spared)
		}
	}
}

func (o *outcome) checkNotNeeded(removed *life, spared set) {
	o.saw("checked: a removal beside what is left out")
	for i, t := range removed.tasks {
		switch {
		case !t.ok || o.before.current(removed.item) != removed:
		case o.hidden.has(i) && o.history.everMoved.has(i):
			o.excused("a task has moved into a late module that is left out")
		case o.hidden.has(i) && o.deferred().has(i) && !o.layout.covered(o.command.exclude).has(i):
			o.excused("only calling a late module shows that its task is left out")
		case o.excluded().has(i):
			o.fail("left out/excluded task's machine", "t%d is excluded, and %s was removed", i, removed.address)
		case spared.has(i) && o.isReplaced(removed):
			o.fail("left out/other task's machine", "t%d is no target, and %s was removed", i, removed.address)
		}
	}
	for _, l := range o.before.lives {
		if l == removed || o.after.find(l.id) == nil {
			continue
		}
		for i, t := range l.tasks {
			if spared.has(i) && spared.has(l.item) && t.undos > 0 && slices.Equal(t.machines, []string{removed.id}) {
				o.fail("left out/destroy steps", "the destroy steps of t%d, which is left out, run on %s, which was removed", i, removed.address)
			}
		}
		if b := o.boxes[l.id]; b != nil && o.excluded().has(l.item) && b.refersTo(removed.id) {
			if removed.isReal() || removed.hasUndos() || !o.isReplaced(removed) {
				o.fail("left out/needed", "%s is excluded, and refers to %s, which was removed", l.address, removed.id)
			} else {
				o.excused("what is excluded reads a mere record, which is replaced")
			}
		}
	}
}

func (o *outcome) checkLeftOutCount() {
	plan := o.firstPlan()
	if plan == nil {
		return
	}
	count, atLeast, stated := leftOut(plan)
	if stated != o.command.selects() {
		o.fail("left out/count", "the plan has a count of what is left out: %v", stated)
	}
	if !stated || o.fullPlan == nil || o.command.tamper != 0 { // the full plan was made before that edit
		return
	}
	// What is only moved needs no more, unless it is held back.
	onlyMoved := 0
	missing := only(o.fullPlan.Changes, func(change *runtime.Change) bool {
		return !slices.ContainsFunc(plan.Changes, func(kept *runtime.Change) bool {
			// What is passed over counts as recorded, which can make a chosen change more certain.
			isSurer := o.command.limits() && kept.Action != runtime.Rename && slices.Contains([]runtime.Action{runtime.Run, runtime.MayRun, runtime.Deferred}, change.Action)
			isOnlyMoved := o.command.limits() && kept.Action == runtime.Rename && change.Action == runtime.Deferred && !o.passedOver().has(idAt(change.Address))
			if kept.Address == change.Address && isOnlyMoved {
				onlyMoved++
			}
			return kept.Address == change.Address && (kept.Action == change.Action || isSurer || isOnlyMoved)
		})
	})
	if count < len(missing) && !atLeast || count > len(missing)+onlyMoved {
		o.fail("left out/count", "the plan counts %d changes as left out, and there are %d", count, len(missing))
	}
}
