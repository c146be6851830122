package modeltest

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// checkWords is promise 10: the words of a plan are true. checkDone sees to it that "run" runs.
func (o *outcome) checkWords() {
	plan := o.firstPlan()
	if plan == nil {
		return
	}
	for _, change := range plan.Changes {
		switch change.Action {
		case runtime.MayRun:
			o.checkMayRun(plan, change)
		case runtime.Replace:
			o.checkMayReplace(plan, change)
		case runtime.Delete, forget:
			o.checkRemovalWord(change)
		}
	}
	if !o.command.selects() && !o.command.destroy {
		o.checkGuardChanges(plan)
	}
}

func (o *outcome) checkMayRun(plan *runtime.Plan, change *runtime.Change) {
	plans := []*runtime.Plan{plan}
	it := o.layout.byID[idAt(change.Address)]
	isNew := slices.ContainsFunc(changesOf(plans, it.owner, runtime.Create, runtime.Replace), func(c *runtime.Change) bool { return !uncertain(c) })
	triggered := it.policy != "once" && setOf(it.after...)&itemsIn(plans, runtime.Run) != 0
	if isNew && !isWatcher(it) || triggered {
		o.fail("words/certain run", "%s is sure to run, and shown as one that may: %s", change.Address, change.Reason)
	}
	if o.waits.may[it.id]&o.changing(plan)&^setOf(it.id) == 0 {
		o.fail("words/may run", "%s may run, and nothing that it waits for changes: %s", change.Address, change.Reason)
	}
}

func (o *outcome) checkMayReplace(plan *runtime.Plan, change *runtime.Change) {
	it := o.layout.byID[idAt(change.Address)]
	l := o.before.current(idAt(change.Address))
	if !uncertain(change) || l == nil || it == nil {
		return
	}
	// Nothing is decided for what is deferred: by its provider, or by something else that it waits for.
	undecidable := it.provider != 0 || o.waits.may[it.id]&itemsIn([]*runtime.Plan{plan}, runtime.Deferred) != 0
	certain := o.forced().has(it.id) || l.image != it.image && !it.ignoresImage
	if certain && undecidable {
		o.excused("a deferred replacement is shown as one that may happen")
	} else if certain {
		o.fail("words/certain replacement", "%s is sure to be replaced, and shown as one that may be", change.Address)
	}
	if o.waits.may[it.id]&o.changing(plan)&^setOf(it.id) == 0 {
		o.fail("words/may replace", "%s may be replaced, and nothing that it waits for changes", change.Address)
	}
}

func (o *outcome) checkRemovalWord(change *runtime.Change) {
	fits := slices.ContainsFunc(o.before.lives, func(l *life) bool {
		onlyForgotten := l.gone || l.kind == instance
		return l.item == idAt(change.Address) && onlyForgotten == (change.Action == forget)
	})
	if strings.Contains(change.Address, ":") {
		fits = change.Action == forget
	}
	if !fits && change.Action == runtime.Delete && o.history.everDeferrable.has(idAt(change.Address)) {
		o.excused("a deferred provider cannot be asked whether an object is gone")
	} else if !fits {
		o.fail("words/delete or forget", "the plan says %s %s", change.Action, change.Address)
	}
}

func (o *outcome) checkGuardChanges(plan *runtime.Plan) {
	listed := itemsIn([]*runtime.Plan{plan}, runtime.Update, runtime.Replace, runtime.Create, runtime.Deferred)
	for _, it := range o.layout.order {
		l := o.before.current(it.id)
		changed := l != nil && (it.guarded && o.history.unguarded[l.id] || !it.guarded && o.history.guarded[l.id])
		if !changed {
			continue
		}
		o.saw("checked: a change of prevent_destroy")
		if (setOf(it.id)|o.layout.around(it.id))&listed == 0 {
			o.fail("words/prevent_destroy", "the plan does not show that the prevent_destroy of %s changes", l.address)
		}
	}
}
