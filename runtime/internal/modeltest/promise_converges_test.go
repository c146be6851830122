package modeltest

import (
	"context"
	"slices"

	"github.com/starprov/starprov/runtime"
)

// checkConverged is promise 9: after a whole apply the world is as the script says, and the plan is empty.
func (o *outcome) checkConverged() {
	if !o.isWhole() || o.command.destroy {
		return
	}
	// What was done before a task that it waits for ran unforeseen catches up in the next apply.
	behind := o.waits.may.leadingTo(o.unforeseenRuns())
	o.checkNextPlan(behind)
	for _, l := range o.after.lives {
		if !o.layout.declared.has(l.item) || l != o.after.current(l.item) || l.address != o.layout.address(l.item) {
			o.fail("converges/extra life", "state still has %s (%s)", l.address, l.id)
		}
	}
	for _, it := range o.layout.order {
		switch {
		case behind.has(it.id):
		case it.kind.hasLives():
			o.checkResourceIsAsDeclared(it)
		case it.kind == task && !isWatcher(it):
			o.checkTaskIsAsDeclared(it)
		}
	}
}

func (o *outcome) checkNextPlan(behind set) {
	always := o.layout.where(func(it *item) bool { return it.policy == "always" })
	if o.nextErr != nil {
		mayBeRefused := o.hasRollouts() || o.layout.where(func(it *item) bool { return it.guarded }) != 0
		if always == 0 || !mayBeRefused {
			o.fail("converges/plan fails", "%v", o.nextErr)
		} else {
			o.excused("what hangs on a task that always runs is guarded, or cannot roll")
		}
		return
	}
	restless := behind | always | o.waits.may.leadingTo(always)
	for _, change := range o.nextPlan.Changes {
		if !restless.has(idAt(change.Address)) {
			o.fail("converges/plan "+string(change.Action), "the next plan has %s %s: %s", change.Action, change.Address, change.Reason)
		}
	}
	if restless == 0 && len(o.nextPlan.Outputs) > 0 {
		o.fail("converges/plan output", "the next plan changes the output %s", o.nextPlan.Outputs[0].Path)
	}
}

func (o *outcome) checkResourceIsAsDeclared(it *item) {
	l := o.after.current(it.id)
	if l == nil || l.gone || l.halfMade {
		o.fail("converges/missing", "%s does not exist", o.layout.address(it.id))
		return
	}
	base, linked := o.after.values(o.layout, it.forcing), o.after.values(o.layout, it.links)
	if l.image != it.image && !it.ignoresImage || l.base != base || it.kind == box && (l.size != it.size || l.links != linked) {
		o.fail("converges/resource", "%s is %+v, and should have the base %q and the links %q", l.address, *l, base, linked)
	}
}

func (o *outcome) checkTaskIsAsDeclared(it *item) {
	address := o.layout.address(it.id)
	t, _ := o.after.task(it)
	if it.policy == "once" && t.retired {
		return
	}
	if !t.ok {
		o.fail("converges/task", "%s has not succeeded", address)
		return
	}
	text, host := commandText(it)+o.after.values(o.layout, it.links), o.after.hostOf(o.layout, it)
	if t.text != text || t.host != host {
		o.fail("converges/command", "%s last ran %q on %s, and should have run %q on %s", address, t.text, t.host, text, host)
	}
	if base := o.after.values(o.layout, it.forcing); t.image != it.image || t.base != base {
		o.fail("converges/triggers", "%s last ran for %d and %q, and its triggers are %d and %q", address, t.image, t.base, it.image, base)
	}
	// A task that downloads its own source is not run again for an edit that it would overwrite.
	ownFile := it.source == it.id && it.downloads
	if it.source != 0 && !ownFile && o.command.tamper == 0 && t.upload != o.files[it.source] {
		o.fail("converges/file", "%s last sent %q, and its file has %q", address, t.upload, o.files[it.source])
	}
	stale := slices.ContainsFunc(it.after, func(trigger id) bool {
		other, _ := o.after.task(o.layout.byID[trigger])
		return other.ok && other.at > t.at
	})
	if stale {
		o.fail("converges/after", "%s has not run since a task in its triggers did", address)
	}
	if it.policy == "always" && t.at <= o.before.clock {
		o.fail("converges/always", "%s did not run", address)
	}
}

func (o *outcome) checkNothingIsLeft(ctx context.Context) {
	o.saw("checked: nothing is left in the end")
	if o.err != nil {
		o.fail("converges/destroy", "with nothing failing, removing everything ends with: %v", o.err)
		return
	}
	for _, b := range o.boxes {
		if !b.foreign {
			o.fail("converges/box is left", "%s is left", b.id)
		}
	}
	stored, err := runtime.Inspect(ctx, o.store, nil)
	if err != nil || len(stored.Resources)+len(stored.Outputs) > 0 {
		o.fail("converges/record is left", "state has %+v (%v)", stored, err)
	}
}
