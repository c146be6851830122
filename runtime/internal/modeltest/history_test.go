package modeltest

import "github.com/starprov/starprov/runtime"

// history is what the scripts so far have said. State's records may date from any of them.
type history struct {
	// everWaited holds what an item, or one of its tasks, may have waited for in some script.
	everWaited relation
	// alwaysWaited holds what an item was sure to wait for in every script that declared it.
	alwaysWaited relation
	// everInside holds the modules that an item has been in, and a task's resource.
	everInside                                            relation
	everDeclared, everGrouped, everSafe, everCreatedFirst set
	// everDeferrable holds what has had a provider that may wait for other work.
	everDeferrable set
	// troubled holds what has failed, or was under way at a kill, since the last whole apply.
	troubled set
	// nearKill holds the tasks that state may have as under way after a kill, until they succeed.
	nearKill set
	// everMoved holds the items that have not always been in the same modules.
	everMoved set
	// everUnread holds the tasks whose stdout some script did not read, so that state may lack it.
	everUnread set
	// guarded holds the lives that a whole apply has left with prevent_destroy, and unguarded those that
	// it has left without. A life is in neither once another command may have changed that.
	guarded, unguarded map[string]bool
	// wasUp holds the rolled tasks that have succeeded since their resource was last removed on purpose.
	wasUp set
	// firstRuns lists the first successes of tasks, for the destroy steps that could undo them.
	firstRuns []firstRun
	// notified holds the tasks whose notified step is owed, and watching the watchers that owe a run.
	notified, watching debts
	// wasWhole says that the last command was a whole apply.
	wasWhole bool
}

// begin takes in a command's script, before its checks.
func (h *history) begin(o *outcome) {
	l := o.layout
	for _, it := range l.order {
		h.everWaited[it.id] |= l.may[it.id]
		if it.kind.hasLives() {
			h.everWaited[it.id] |= l.may.of(l.members[it.id])
		}
		if !h.everDeclared.has(it.id) {
			h.alwaysWaited[it.id] = o.waits.must[it.id]
		}
		h.alwaysWaited[it.id] &= o.waits.must[it.id]
		inside := l.around(it.id) | setOf(it.owner)
		if h.everDeclared.has(it.id) && h.everInside[it.id] != inside {
			h.everMoved |= setOf(it.id)
		}
		h.everInside[it.id] |= inside
	}
	h.everWaited = h.everWaited.closed()
	readers := l.declared
	if !o.isWhole() {
		readers &^= l.members.of(l.where(isLate))
	}
	h.everUnread |= (h.everDeclared | l.declared) &^ l.tasksReadBy(readers)
	h.everDeclared |= l.declared
	h.everGrouped |= l.inGroups()
	h.everCreatedFirst |= l.where(func(it *item) bool { return it.createFirst })
	h.everDeferrable |= l.where(hasOwnProvider)
	h.everSafe |= l.where(func(it *item) bool { return it.guarded })
}

// end takes in what a command did, after its checks.
func (h *history) end(o *outcome) {
	h.wasWhole = o.isWhole()
	h.troubled |= o.reportedAs(runtime.Failed)
	h.nearKill &^= o.reportedAs(runtime.Finished)
	if o.killed {
		h.nearKill |= o.nearTheKill()
		h.troubled |= o.reportedAs(runtime.Started) &^ o.reportedAs(runtime.Finished)
		if o.command.destroy {
			h.troubled |= itemsIn(o.approved) // state may have one as going before its start is reported
		}
	} else if o.isWhole() {
		h.troubled = 0
	}
	guarded, unguarded := map[string]bool{}, map[string]bool{}
	for _, l := range o.after.lives {
		it := o.layout.byID[l.item]
		switch {
		case it == nil || o.result == nil:
			guarded[l.id], unguarded[l.id] = h.guarded[l.id], h.unguarded[l.id]
		case it.guarded:
			guarded[l.id] = o.isWhole() || h.guarded[l.id]
		default:
			unguarded[l.id] = o.isWhole() || h.unguarded[l.id]
		}
	}
	h.guarded, h.unguarded = guarded, unguarded
}

// nearTheKill returns the last work that began, and the planned work that was free to begin.
func (o *outcome) nearTheKill() set {
	var last set
	for _, e := range o.journal {
		if e.event == runtime.Started {
			last = setOf(e.item)
		}
	}
	open := itemsIn(o.approved) &^ o.reportedAs(runtime.Finished, runtime.Unchanged)
	return last | open&^o.waits.must.leadingTo(open)
}
