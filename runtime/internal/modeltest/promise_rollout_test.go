package modeltest

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// A member is a resource in a rollout.
type member struct {
	rolled *item
	// turn holds the tasks that take it out: the rolled one, and the earlier ones but for the exceptions.
	turn set
	// pending holds those of its tasks up to the rolled one that some round plans, and that have not ended.
	pending set
	// broken holds its failed tasks, if they all lie outside its turn. Their success alone ends its being out.
	broken  set
	up, out bool
	// wasOut is set while it is out since an earlier command.
	wasOut bool
	// renewed is set once it has a new life, after which the end of the old one no longer takes it out.
	renewed bool
}

// checkRollouts is promise 6: a rollout never has more than batch + max_failures members out.
func (o *outcome) checkRollouts() {
	if o.command.destroy && o.result != nil {
		o.history.wasUp = 0
		return
	}
	for n, limits := range o.layout.rollouts {
		o.checkRollout(n+1, limits)
	}
	o.history.wasUp &= o.layout.declared
	for _, it := range o.layout.order {
		if t, _ := o.after.task(it); t.ok && it.rollout != 0 {
			o.history.wasUp |= setOf(it.id)
		}
	}
}

func (o *outcome) membersOf(rollout int) map[id]*member {
	members := map[id]*member{}
	for _, it := range o.layout.order {
		if it.rollout == rollout {
			members[it.owner] = &member{rolled: it}
		}
	}
	rolled := o.layout.where(func(it *item) bool { return it.rollout != 0 })
	for owner, m := range members {
		tasks := o.layout.tasksBefore(m.rolled) | setOf(m.rolled.id)
		outside := rolled | o.waits.may.of(rolled&^o.layout.members[owner])
		m.turn = tasks&^outside | setOf(m.rolled.id)
		m.pending = tasks & itemsIn(o.rounds, runtime.Run, runtime.MayRun)
		var failed set
		isNew := false
		for i := range tasks.all() {
			t, ran := o.before.task(o.layout.byID[i])
			isNew = isNew || !ran && !isWatcher(o.layout.byID[i])
			if ran && !t.ok && (!t.retired || o.layout.byID[i].policy != "once") {
				failed |= setOf(i)
			}
		}
		l := o.before.current(owner)
		t, _ := o.before.task(m.rolled)
		needsNoRun := isWatcher(m.rolled) && !isNew && !o.history.troubled.has(owner) && !o.awaitsWatcher(m)
		m.up = l != nil && !l.gone && failed == 0 && (t.ok || t.retired || needsNoRun)
		m.out = !m.up && (failed != 0 || o.history.wasUp.has(m.rolled.id))
		if m.out && failed == 0 && o.onlySeemsOut(l, m.rolled) {
			m.out = false
		}
		// A member whose replacement has failed goes first, although its old life may still be up.
		m.up = m.up && !o.history.troubled.has(owner) && !o.isInDoubt(tasks)
		m.wasOut = m.out
		if (failed&m.turn == 0 && t.ok || !o.history.wasUp.has(m.rolled.id)) && l != nil && !l.gone && !o.history.troubled.has(owner) {
			m.broken = failed
		}
	}
	return members
}

// awaitsWatcher reports whether a member has served, and its rolled task is a watcher that is owed a run.
func (o *outcome) awaitsWatcher(m *member) bool {
	return isWatcher(m.rolled) && (o.history.wasUp & o.history.watching.perhaps).has(m.rolled.id)
}

// isInDoubt reports whether a kill may have left state with one of tasks as under way, although it had
// not started or had just ended. Its member then goes first, as one that is down.
func (o *outcome) isInDoubt(tasks set) bool {
	return tasks&o.history.nearKill != 0 && o.excused("a kill leaves a member in doubt")
}

// onlySeemsOut reports whether a member whose current life is not up does not count as out.
func (o *outcome) onlySeemsOut(current *life, rolled *item) bool {
	if current == nil {
		return false
	}
	if current.gone {
		return o.spared().has(current.item) && o.excused("a lost member is left out, and so not looked at")
	}
	serving := slices.ContainsFunc(o.before.lives, func(l *life) bool { return l.item == current.item && l.tasks[rolled.id].ok })
	return serving && !current.halfMade && o.excused("a member's earlier life is kept, and is up")
}

func (o *outcome) checkRollout(rollout int, limits rollout) {
	members := o.membersOf(rollout)
	var running set
	for _, e := range o.journal {
		m, takesOut := o.memberAt(members, e)
		if m == nil {
			continue
		}
		if takesOut && m.up {
			m.up, m.out = false, true
			o.checkFleet(members, limits, m)
		}
		if e.event == runtime.Finished && e.builds() && e.item == m.rolled.owner && isWatcher(m.rolled) && m.pending == 0 {
			m.up, m.out, m.wasOut = true, false, false // its new life needs no task
		}
		if e.op != reported || !e.builds() || e.item == m.rolled.owner {
			continue
		}
		switch e.event {
		case runtime.Started:
			if e.item == m.rolled.id && e.action == runtime.Run {
				running |= setOf(e.item)
			}
			if running.size() > limits.batch {
				o.fail("rollout/batch", "%d tasks run at once", running.size())
			}
		case runtime.Failed:
			running &^= setOf(e.item)
			m.up, m.out = false, true
		case runtime.Finished, runtime.Unchanged:
			running &^= setOf(e.item)
			m.pending &^= setOf(e.item)
			// Each of a member's tasks in the rollout has a turn of its own, unless the machine is new.
			turnEnds := m.pending == 0 || !m.renewed && o.endsATurn(m, e.item)
			if m.broken == setOf(e.item) && !m.renewed {
				m.out = false // it may still go first, as one that was down
			}
			m.broken &^= setOf(e.item)
			if turnEnds && e.action != runtime.Update {
				m.up, m.out, m.wasOut = true, false, false
			}
		case runtime.HeldBack:
			if e.item == m.rolled.id && m.up {
				o.saw("result: a rollout spares a member")
			}
		}
	}
}

// endsATurn reports whether nothing is pending between a member's task and its next one in the rollout.
func (o *outcome) endsATurn(m *member, done id) bool {
	for _, it := range o.layout.order[slices.Index(o.layout.order, o.layout.byID[done]):] {
		switch {
		case it.owner != m.rolled.owner:
		case m.pending.has(it.id):
			return false
		case it.rollout == m.rolled.rollout:
			return true
		}
	}
	return false
}

// memberAt returns the member that an entry is about, and whether it begins work that takes that out.
func (o *outcome) memberAt(members map[id]*member, e entry) (m *member, takesOut bool) {
	if e.ends() {
		if l := o.before.find(e.life); l != nil && o.isReplaced(l) && members[l.item] != nil {
			return members[l.item], !members[l.item].renewed
		}
		return nil, false
	}
	if m = members[e.item]; m != nil {
		renews := e.event == runtime.Started && (e.action == runtime.Replace || e.action == runtime.Create)
		m.renewed = m.renewed || renews
		if renews && !o.deletesFirst().has(e.item) && o.command.selects() && !itemsIn(o.rounds).has(m.rolled.id) {
			return m, !o.excused("a member's earlier life is kept, and is up")
		}
		return m, renews
	}
	if it := o.layout.byID[e.item]; it != nil && members[it.owner] != nil {
		m = members[it.owner]
		if it == m.rolled || o.layout.tasksBefore(m.rolled).has(it.id) {
			return m, e.isStep() && m.turn.has(it.id)
		}
	}
	return nil, false
}

// isUnheardOf reports whether neither state nor the part of the script that was called makes a resource a member.
func (o *outcome) isUnheardOf(m *member) bool {
	_, ran := o.before.task(m.rolled)
	return !ran && o.hidden.has(m.rolled.id) && o.excused("only a module that is not called yet would make it a member")
}

func (o *outcome) checkFleet(members map[id]*member, limits rollout, taken *member) {
	var out []id
	check := "rollout/too many out"
	for i := range o.layout.declared.all() {
		if m := members[i]; m != nil && m.out && !o.isUnheardOf(m) {
			out = append(out, i)
			if m.wasOut {
				check = "rollout/too many out in a retry"
			}
		}
	}
	o.saw("checked: a rollout takes a member out")
	if len(out) > limits.batch+limits.maxFailures {
		o.fail(check, "with %s, the members %v are out", o.layout.address(taken.rolled.owner), out)
	}
}

// rolloutIsStopped reports whether the result says that a rollout stopped, and too many members really were down.
func (o *outcome) rolloutIsStopped() bool {
	if !slices.ContainsFunc(o.result.LeftOver, func(change *runtime.Change) bool { return strings.Contains(change.Reason, "rollout") }) {
		return false
	}
	failed := o.reportedAs(runtime.Failed)
	for n, limits := range o.layout.rollouts {
		down := 0
		for owner, m := range o.membersOf(n + 1) {
			isOwed := isWatcher(m.rolled) && o.history.watching.perhaps.has(m.rolled.id)
			if !m.up || isOwed || o.layout.covered(owner)&(failed|o.history.troubled) != 0 {
				down++
			}
		}
		if down > limits.maxFailures {
			return o.excused("a rollout stops for members that are down and cannot go first")
		}
	}
	// State has a member as down, and only calling a late module would show that it is no longer one.
	mayHideMember := o.deferred()&o.layout.ofKind(module) != 0 && !o.history.wasWhole
	return mayHideMember && o.excused("a rollout stops for a member that a late module no longer declares")
}
