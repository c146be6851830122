package modeltest

import (
	"slices"
	"strings"

	"github.com/starprov/starprov/runtime"
)

// A firstRun is a task's first success in a life.
type firstRun struct {
	entry
	// predecessors holds the lives whose destroy steps were due by then. Of those in createdBeside, which
	// the task's life was created beside, only the steps that the task has too were due.
	predecessors, createdBeside []string
	undos                       []string
}

// checkDestroySteps is promise 8: destroy steps run once, in reverse order, and never over a successor.
func (o *outcome) checkDestroySteps() {
	for n, e := range o.journal {
		switch l := o.before.find(e.life); {
		case e.op == run && !e.failed && (l == nil || l.tasks[e.item].text == ""):
			o.noteFirstRun(e)
		case e.op == undo && l == nil:
			o.fail("destroy/new life", "%q ran for a life that the same command began", e.text)
		case e.op == undo:
			o.checkUndoneOnce(n, l)
			o.checkReverseOrder(n, l)
			o.checkNoSuccessorIsUndone(e, l)
		}
	}
	for _, l := range o.endings() {
		deleted := o.after.find(l.id) == nil || o.happened(func(e entry) bool { return e.op == remove && e.life == l.id })
		if deleted {
			o.checkNoneIsSkipped(l.life)
		}
	}
}

func (o *outcome) checkUndoneOnce(at int, l *life) {
	e := o.journal[at]
	again := slices.ContainsFunc(o.journal[:at], func(earlier entry) bool { return earlier.life == e.life && earlier.text == e.text })
	if again || slices.Contains(l.tasks[e.item].undone, e.text) {
		o.fail("destroy/again", "%q ran again for %s", e.text, l.id)
	}
}

// checkReverseOrder looks for a task that waited for this one, and whose destroy steps are still to succeed.
func (o *outcome) checkReverseOrder(at int, l *life) {
	e := o.journal[at]
	for n, other := range o.journal {
		reader := o.before.find(other.life)
		if other.op != undo || reader == nil || other.round != e.round || !o.history.alwaysWaited[other.item].has(e.item) {
			continue
		}
		switch {
		case n < at && !other.failed:
			o.saw("checked: destroy steps in reverse order")
		case reader != l && reader.item == l.item:
		case reader != l && o.history.everGrouped.has(reader.item) && o.history.everGrouped.has(l.item):
			o.excused("destroy steps of a group are out of order")
		case reader != l && o.outlastsWhatItReads(reader):
			o.excused("a create-first or undecided reader is undone late")
		default:
			o.fail("destroy/order", "%q ran before %q had succeeded, whose task waited for its task", e.text, other.text)
		}
	}
}

// outlastsWhatItReads reports whether a life can go only once the successor of what it reads is there.
func (o *outcome) outlastsWhatItReads(l *life) bool {
	if o.command.destroy {
		return false
	}
	if o.layout.declared.has(l.item) && !o.isReplaced(l) {
		return true // it was replaced create-first by an earlier command
	}
	return o.deferred().has(l.item) || slices.ContainsFunc(changesOf(o.rounds, l.item), func(change *runtime.Change) bool {
		return change.CreateFirst || uncertain(change)
	})
}

func (o *outcome) noteFirstRun(e entry) {
	it := o.layout.byID[e.item]
	first := firstRun{entry: e, undos: undoTexts(it)}
	neverSucceeded := o.before.stdout[e.item] == ""
	for _, l := range o.before.lives {
		replaced := l.item == it.owner && l.id != e.life
		dropped := !o.layout.declared.has(l.item) && neverSucceeded
		if replaced && (l.kind == box || o.history.everCreatedFirst.has(l.item)) {
			first.createdBeside = append(first.createdBeside, l.id)
		} else if replaced || dropped {
			first.predecessors = append(first.predecessors, l.id)
		}
	}
	o.history.firstRuns = append(o.history.firstRuns, first)
}

func (o *outcome) checkNoSuccessorIsUndone(e entry, l *life) {
	for _, first := range o.history.firstRuns {
		due := slices.Contains(first.predecessors, l.id) || slices.Contains(first.createdBeside, l.id) && slices.Contains(first.undos, e.text)
		if first.host != e.host || !due {
			continue
		}
		// Nothing is lost if the successor is on its way out too, or the resource has been wanted again since.
		successor := o.after.find(first.life)
		if successor != nil && !o.isReplaced(l) && !o.command.destroy {
			o.fail("destroy/successor", "%q ran on %s after its successor's %q", e.text, e.host, first.text)
		}
	}
}

func (o *outcome) checkNoneIsSkipped(l *life) {
	for i, t := range l.tasks {
		done := slices.Concat(t.undone, t.perhapsUndone)
		for _, e := range o.journal {
			if e.op == undo && e.life == l.id && e.item == i && !e.failed {
				done = append(done, e.text)
			}
		}
		steps := map[string]bool{}
		for _, text := range done {
			steps[strings.Fields(text)[2]] = true
		}
		if len(steps) >= t.undos {
			continue
		}
		if itemsIn(o.rounds, forget, runtime.Delete).has(i) {
			continue
		}
		if !slices.ContainsFunc(t.machines, func(machine string) bool { return o.machineWasGone(l, machine) }) {
			o.fail("destroy/skipped", "%s (%s) was removed without the destroy steps of t%d", l.address, l.id, i)
		}
	}
}

// machineWasGone reports whether a life's destroy steps could not be run on a machine, or on its own if that is "".
func (o *outcome) machineWasGone(l *life, machine string) bool {
	if machine == "" {
		return l.gone
	}
	if other := o.before.find(machine); other == nil || other.gone {
		return o.excused("destroy steps whose machine was gone are skipped")
	}
	return o.after.find(machine) == nil && o.outlastsWhatItReads(l) && o.excused("a create-first or undecided reader outlasts the machine of its destroy steps")
}
