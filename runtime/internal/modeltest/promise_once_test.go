package modeltest

import "slices"

// checkOnce is promise 7: the success of a once task lasts for its resource's life.
func (o *outcome) checkOnce() {
	type taskInLife struct {
		life string
		task id
	}
	ran, undoing := map[taskInLife]bool{}, map[string]bool{}
	for _, e := range o.journal {
		if e.op == undo {
			undoing[e.life] = true
		}
		if e.op != run {
			continue
		}
		if ran[taskInLife{e.life, e.item}] {
			o.fail("once/twice in one apply", "t%d ran twice on %s", e.item, e.life)
		}
		ran[taskInLife{e.life, e.item}] = true
		l := o.before.find(e.life)
		if l == nil || !l.tasks[e.item].retired || o.layout.byID[e.item].policy != "once" || undoing[e.life] {
			continue
		}
		if o.forced().has(e.item) {
			o.saw("checked: a forced rerun of a once task")
		} else {
			o.fail("once/again", "t%d had succeeded on %s, and ran again", e.item, e.life)
		}
	}
}

// checkRunsAreNeeded lets no other task run again either, if all that it depends on is as it was.
func (o *outcome) checkRunsAreNeeded() {
	for n, e := range o.journal {
		old, now := o.before.find(e.life), o.after.find(e.life)
		if e.op != run || e.failed || o.failsLater(n) || old == nil || now == nil {
			continue
		}
		it, before, after := o.layout.byID[e.item], old.tasks[e.item], now.tasks[e.item]
		same := before.text == after.text && before.host == after.host && before.upload == after.upload &&
			before.image == after.image && before.base == after.base && before.shape == after.shape && slices.Equal(before.machines, after.machines)
		triggered := slices.ContainsFunc(it.after, func(i id) bool {
			trigger, _ := o.after.task(o.layout.byID[i])
			return trigger.at > before.at
		})
		switch {
		case !before.ok || !same || triggered || it.policy == "always" || o.forced().has(it.id):
		case isWatcher(it), (o.history.notified.perhaps | o.history.watching.perhaps).has(it.id): // checkReactions judges these
		case slices.ContainsFunc(it.after, o.hasLostItsRun):
			o.excused("a task runs again for a watcher whose last run went with its resource")
		case (o.history.everUnread & o.layout.tasksReadBy(everything)).has(it.id):
			o.excused("a task runs again for a result that state may not have kept")
		case it.source == it.id && it.downloads && (o.reviewedFiles[it.id] != before.upload || o.command.tamper == it.id):
			o.excused("a task runs again and overwrites the edit that it ran for")
		default:
			o.fail("once/needless run", "t%d ran again on %s, with nothing changed", e.item, e.life)
		}
	}
}

func (o *outcome) hasLostItsRun(i id) bool {
	t, _ := o.after.task(o.layout.byID[i])
	return isWatcher(o.layout.byID[i]) && !t.ok
}
