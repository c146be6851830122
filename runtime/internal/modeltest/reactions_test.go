package modeltest

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// debts holds the tasks that owe a reaction.
type debts struct {
	// surely holds those that must pay, and perhaps also those that may, since a kill or a failure left it open.
	surely, perhaps set
	// old holds those of surely that date from an earlier command, and killed those from one that was killed.
	old, killed set
}

func (d *debts) add(tasks set) {
	d.surely |= tasks
	d.perhaps |= tasks
}

// pay notes a reaction. A process that is killed may not get to record it.
func (d *debts) pay(task id, killed bool) {
	d.surely &^= setOf(task)
	d.old &= d.surely
	d.killed &= d.surely
	if !killed {
		d.perhaps &^= setOf(task)
	}
}

func (d *debts) endCommand(killed bool) {
	if killed {
		d.killed |= d.surely &^ d.old
	}
	d.old = d.surely
	d.killed &= d.surely
}

func (e entry) isReaction() bool { return e.op == react || e.op == rescue || e.op == cleanUp }

// failsLater reports whether the task whose own steps end at an entry fails in those that follow them.
func (p *process) failsLater(at int) bool {
	return slices.ContainsFunc(p.journal[at:], func(e entry) bool { return e.item == p.journal[at].item && e.isReaction() && e.failed })
}

// checkReactions is the promise of docs/reactions.md: a reaction is owed until it succeeds, and runs for no other cause.
func (o *outcome) checkReactions() {
	notified, watching := &o.history.notified, &o.history.watching
	// A debt goes with the line that it is owed to, and with what destroy removes.
	notified.surely &= o.layout.where(func(it *item) bool { return it.reaction != 0 })
	watching.surely &= o.layout.declared
	if o.command.destroy {
		notified.surely, watching.surely = 0, 0
	}
	for _, e := range o.journal {
		if it := o.layout.byID[e.item]; it != nil && it.kind == task && !o.command.destroy {
			o.followNotified(it, e)
			o.followWatchers(it, e)
		}
	}
	for _, it := range o.layout.order {
		if it.kind == task {
			o.checkStepsOf(it)
		}
	}
	if o.isWhole() && !o.command.destroy {
		behind := o.waits.may.leadingTo(o.unforeseenRuns())
		for i := range ((notified.surely | watching.surely) &^ behind).all() {
			o.failUnpaid(i)
		}
	}
	notified.endCommand(o.killed)
	watching.endCommand(o.killed)
}

func (o *outcome) failUnpaid(i id) {
	if o.history.everMoved.has(i) && o.history.watching.surely.has(i) && o.excused("a watcher leaves the late module that owes for it") {
		o.history.watching.pay(i, true)
		return
	}
	o.fail("reactions/unpaid", "t%d still owes a reaction after a whole apply", i)
}

func (o *outcome) followNotified(it *item, e entry) {
	owed := &o.history.notified
	switch {
	case it.reaction == 0:
	case e.event == runtime.Started && o.killed:
		owed.perhaps |= setOf(it.id)
	case e.op == configure && !e.needless && !e.failed:
		owed.add(setOf(it.id))
	case e.op == react && !owed.perhaps.has(it.id):
		o.fail("reactions/groundless", "the notified step of t%d ran, and nothing had changed", it.id)
	case e.op == react && !e.failed:
		if owed.old.has(it.id) {
			o.saw("checked: a notified step that an earlier command owed")
		}
		if owed.killed.has(it.id) {
			o.saw("checked: a notified step that a kill left owed")
		}
		owed.pay(it.id, o.killed)
	case e.event == runtime.Finished && e.action == runtime.Run && owed.surely.has(it.id):
		o.fail("reactions/skipped", "t%d succeeded without the notified step that it owed", it.id)
	}
}

func (o *outcome) followWatchers(it *item, e entry) {
	owed := &o.history.watching
	watchers := o.layout.where(func(other *item) bool { return slices.Contains(other.watch, it.id) })
	mayChange := e.op != reported && e.op != undo && e.op != cleanUp && !e.needless && (e.op != run || !it.readOnly)
	if mayChange && !e.failed {
		owed.add(watchers)
	} else if mayChange || e.event == runtime.Started && o.killed {
		owed.perhaps |= watchers
	}
	switch {
	case e.event == runtime.Unchanged && isWatcher(it):
		o.saw("checked: a watcher that is spared")
	case e.op == run && !e.failed && o.killed:
		owed.pay(it.id, true) // the commit that the kill fell in may have landed
	case e.action != runtime.Run:
	case e.event == runtime.Started && isWatcher(it) && !o.watcherHasCause(it):
		o.fail("reactions/groundless watcher", "t%d ran, and nothing that it watches had changed", it.id)
	case e.event == runtime.Finished:
		if owed.old.has(it.id) {
			o.saw("checked: a watcher that an earlier command owed")
		}
		owed.pay(it.id, o.killed)
	}
}

func (o *outcome) watcherHasCause(it *item) bool {
	h := o.history
	before, ran := o.before.task(it)
	if (h.watching.perhaps | h.notified.perhaps | h.troubled | o.forced()).has(it.id) || ran && !before.ok {
		return true
	}
	// A late module keeps the changes of all that it might watch, until it is called.
	return h.everInside[it.id]&o.layout.ofKind(module) != 0 && !h.wasWhole && o.excused("a late module's new watcher hears of an earlier change")
}

// checkStepsOf judges the order of a task's steps in this command, and that a plan showed those that react.
func (o *outcome) checkStepsOf(it *item) {
	var got, want []op
	failed := false
	for _, e := range o.journal {
		if e.item != it.id || !e.isStep() && !e.isReaction() {
			continue
		}
		got = append(got, e.op)
		if e.isReaction() {
			o.checkReactionWasShown(e)
		}
		if e.op != rescue && e.op != cleanUp && !failed && !slices.Contains(want, react) {
			want = append(want, e.op)
			failed = e.failed
		}
	}
	// A task that is done for good runs only what it owes, and one whose file is refused may fail with no step.
	if !slices.ContainsFunc(want, func(step op) bool { return step != react }) || o.command.tamper != 0 {
		return
	}
	if failed && it.rescues {
		want = append(want, rescue)
	}
	if it.cleansUp {
		want = append(want, cleanUp)
	}
	if o.killed {
		want = want[:min(len(want), len(got))]
	}
	if !slices.Equal(got, want) {
		o.fail("reactions/order", "the steps of t%d were %v, and should have been %v", it.id, got, want)
	}
}

func (o *outcome) checkReactionWasShown(e entry) {
	role := map[op]runtime.StepRole{react: runtime.RoleNotified, rescue: runtime.RoleRescue, cleanUp: runtime.RoleAlways}[e.op]
	for _, change := range changesOf(o.approved, e.item) {
		if slices.ContainsFunc(change.Steps, func(step runtime.StepChange) bool { return step.Role == role && strings.TrimSpace(step.Text) == e.text }) {
			return
		}
	}
	if !o.deferred().has(e.item) {
		o.fail("approved/reaction", "no approved plan showed the step %q", e.text)
	}
}
